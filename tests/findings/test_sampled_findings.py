"""What the findings, the first screen and the page conclude from GPU metrics and CPU samples."""

from xml.etree import ElementTree

import pytest
from planted import MS, US, Run, findings, only_fault
from support.host import connect, shared, tuples, value
from support.profiles import KERNELS
from support.sampled import PERCENT_METRICS, add_metric, add_sample, order_metrics

BUSY = {"sms": 98, "issue": 10, "tensor": 0, "read": 5, "write": 5}


def sampled(
    profile, *, name="stencil", period=100 * US, launches=(5 * MS, 5 * MS), idle_sms=0, **levels
):
    """One kernel, with 3 ms of idle time before it. A level of None is not sampled."""
    run = Run(profile)
    for duration in launches:
        run.kernel(name, duration)
    for key, level in (BUSY | levels).items():
        quiet = idle_sms if key == "sms" else 0
        if level is not None:
            times = range(7 * MS, run.now, period)
            add_metric(
                profile, PERCENT_METRICS[key], {t: level if t >= 10 * MS else quiet for t in times}
            )
    order_metrics(profile)
    return profile.connect()


def hot_kernel(db):
    return next(row for row in findings(db) if row["kind"] == "hot_kernel")


def section(db, name):
    """The cells of its table, or None without it."""
    body = value(db, "SELECT kstats_report()").partition("</head>")[2].removesuffix("</html>\n")
    found = ElementTree.fromstring(body.strip()).find(f".//*[@id='{name}']")
    return (
        None
        if found is None
        else [[cell.text for cell in row] for row in found.iterfind(".//tbody/tr")]
    )


def remarks(db):
    texts = [
        text
        for (text,) in tuples(db, "SELECT value FROM profile_summary WHERE section = 'remarks'")
    ]
    return dict(zip(texts[::2], texts[1::2], strict=True))


@pytest.mark.parametrize(
    ("levels", "verdict", "advice"),
    [
        (
            {"read": 50, "write": 35},
            "it is bound by DRAM bandwidth, at 85 % of the peak in 100 samples.",
            "fewer bytes",
        ),
        ({"read": 55}, "it is most likely bound by DRAM bandwidth, at 60 %", "fewer bytes"),
        ({"tensor": 90, "read": 60}, "it is bound by tensor cores, at 90 %", "narrower"),
        (
            {"issue": 82, "tensor": None},
            "it is bound by instruction issue, at 82 %",
            "fewer instructions",
        ),
        ({"issue": 70, "read": 60}, "both DRAM and compute, at 65 % and 70 %", "less of both"),
        ({"sms": 20}, "only 20 % of the SMs active", "more blocks"),
        ({"read": 54}, "neither DRAM (59 %) nor compute (10 %)", "with ncu"),
    ],
)
def test_a_hot_kernel_says_what_bounds_it(profile, levels, verdict, advice):
    finding = hot_kernel(sampled(profile, **levels))
    assert verdict in finding["seen"]
    assert advice in finding["advice"]


@pytest.mark.parametrize(
    "doubt",
    [
        {"launches": [1900 * US]},
        {"launches": [140 * US] * 200},
        {"idle_sms": 30},
        {"sms": 0},
        {"write": None},
        {"issue": None},
    ],
    ids=[
        "few samples",
        "mostly mixed samples",
        "a shared GPU",
        "another GPU",
        "no writes",
        "no issue",
    ],
)
def test_no_verdict_where_the_samples_do_not_support_one(profile, doubt):
    finding = hot_kernel(sampled(profile, read=85, **doubt))
    assert "samples" not in finding["seen"]
    assert "with ncu" in finding["advice"]


def test_no_verdict_on_a_kernel_that_never_runs_alone(profile):
    profile.kernel("beside", 10 * MS, 19 * MS, stream=9)
    db = sampled(profile, read=85)
    assert not any("samples" in row["summary"] for row in findings(db))
    assert section(db, "metrics") is None


@pytest.mark.parametrize(
    ("levels", "advice"), [({"read": 85}, "Fuse the chains"), ({"issue": 85}, "fewer instructions")]
)
def test_advice_from_the_name_stays_only_if_the_samples_agree(profile, levels, advice):
    assert advice in hot_kernel(sampled(profile, name="elementwise_kernel", **levels))["advice"]


def test_the_page_shows_the_metrics(profile):
    db = sampled(profile, read=80)
    [[*words, sms, issue, _, dram, samples]] = section(db, "metrics")
    assert words == ["stencil", "DRAM bandwidth"]
    assert [float(x.split()[0]) for x in (sms, issue, dram, samples)] == [98, 10, 85, 100]
    assert "Bound" not in remarks(db)  # its mend says it


def test_the_first_screen_says_the_bound_where_no_mend_does(profile):
    profile.kernel("late", 900 * MS, 900 * MS + US)
    assert (
        "stencil is the biggest kernel; it is bound by DRAM"
        in remarks(sampled(profile, read=80))["Bound"]
    )


def starved(profile, stacks, *, every=20 * US, awake=400 * US):
    """The host keeps the GPU waiting 400 us a step, and runs something else while it works."""
    run = Run(profile)
    for _ in range(20):
        for n, time in enumerate(range(run.now + 1, run.now + awake, every)):
            add_sample(profile, time, *stacks[n % len(stacks)])
        run.idle(400 * US)
        add_sample(profile, run.now + 100 * US, "while_busy")
        run.step(late=True)
    return profile.connect()


def test_idle_host_names_the_functions(profile):
    callers = [
        "void std::sort<int*>(int*, int*)",
        "Loader<float>::collate(int) const",
        "Loader<float>::next()",
        "main",
    ]
    stacks = [["decode", *callers]] * 2 + [[("0x7f", "/lib/libjpeg.so"), *callers], ["log", "main"]]
    db = starved(profile, stacks)
    finding = only_fault(db, "idle_host")
    assert finding["seen"].endswith(
        "CPU samples in such gaps, 50 % are in decode, 25 % in unnamed code of libjpeg.so "
        "and 25 % in log, with 75 % under Loader::collate."
    )
    count = value(
        db, "SELECT sum(samples) FROM cpu_hotspots WHERE idle_cause = 'host' AND steps = 'steady'"
    )
    assert f"; of {count} CPU" in finding["seen"]
    assert "cpu_hotspots" in finding["advice"]
    assert finding["next_command"] is None
    assert [row[:2] for row in section(db, "cpu")] == [
        ["decode", "app"],
        ["[unknown]", "libjpeg.so"],
        ["log", "app"],
    ]
    assert "25 % in log" in remarks(db)["CPU"]


def test_the_interpreter_is_no_function_to_tune(profile):
    finding = only_fault(
        starved(profile, [[("_PyEval_EvalFrameDefault", "/bin/python3.12")]]), "idle_host"
    )
    assert "line_profile" in finding["advice"]


def test_a_thread_that_mostly_sleeps_is_not_blamed_on_its_few_samples(profile):
    finding = only_fault(starved(profile, [["wake"]], awake=100 * US), "idle_host")
    assert "stand for only about 25 % of their time" in finding["seen"]
    assert "osrt" in finding["next_command"]


@pytest.mark.parametrize("awake", [0, 2], ids=["none", "too few"])
def test_without_enough_samples_nothing_is_named(profile, awake):
    starved(profile, [["f"]], awake=awake)
    if not awake:
        del profile.tables["COMPOSITE_EVENTS"]
    db = profile.connect()
    finding = only_fault(db, "idle_host")
    assert "samples in" not in finding["seen"]
    assert "--sample=process-tree" in finding["next_command"]
    assert ("cpu_hotspots" in finding["advice"]) == (not awake)
    assert (section(db, "cpu"), section(db, "metrics")) == (None, None)
    assert not {"CPU", "Bound"} & set(remarks(db))


def test_the_functions_of_one_slow_step_are_named(profile):
    run = Run(profile)
    for step in range(20):
        for _ in range(30 * (step == 10)):
            add_sample(profile, run.now + 1, "checkpoint")
            run.idle(MS)
        run.step(late=step == 10)
    first = findings(profile.connect())[0]
    assert first["fix"] == "host_code"
    assert first["summary"].endswith("most of all in checkpoint.")


def test_real_recordings():
    db = connect(shared("recordings/gpu-metrics-rtx3070ti.sqlite"))
    plain = f"""SELECT count(*) / 2, 2 * avg(value) FROM GPU_METRICS, {KERNELS}
                WHERE end - start > 1e9 AND timestamp BETWEEN start AND end - 100001
                  AND metricId IN (SELECT metricId FROM TARGET_INFO_GPU_METRICS
                                   WHERE metricName LIKE 'DRAM%')"""
    [(samples, dram)] = tuples(db, plain)
    assert (
        f"DRAM bandwidth, at {dram:.0f} % of the peak in {samples} samples"
        in hot_kernel(db)["summary"]
    )
    db = connect(shared("recordings/unified-memory-t4.sqlite"))
    assert "in Points::clear." in value(
        db, "SELECT summary FROM profile_findings WHERE kind = 'idle_host'"
    )


@pytest.mark.parametrize("recorded", [False, True])
def test_a_wait_in_the_system_points_to_the_other_threads(profile, recorded):
    run = Run(profile)
    for _ in range(20):
        if recorded:
            add_sample(profile, run.now + US, "decode", tid=7)
        run.idle(400 * US, "poll", table="OSRT_API").step(late=True)
    finding = only_fault(profile.connect(), "idle_os")
    assert "cpu_hotspots shows what the other threads run." in finding["advice"]
    assert (finding["next_command"] is None) == recorded
