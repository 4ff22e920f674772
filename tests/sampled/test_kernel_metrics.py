"""kernel_metrics against a sample-by-sample count in Python, and on a real recording."""

import random
from collections import defaultdict
from statistics import mean

import pytest
from support.host import connect, error, shared, tuples, value
from support.loops import training
from support.profiles import KERNELS, Profile
from support.sampled import add_metric, order_metrics
from support.writers import save

PERIOD = 100
SMS, CLOCK = "SMs Active [Throughput %]", "GPC Clock Frequency [MHz]"
FIGURES = "samples, mean, max, pure_samples, pure_mean"
IDLE = "[idle]"


def figures(samples):
    values, pure = [x for x, _ in samples], [x for x, is_pure in samples if is_pure]
    return pytest.approx(
        (len(values), mean(values), max(values), len(pure), mean(pure) if pure else None)
    )


def random_recording(profile, seed):
    choose = random.Random(seed)
    work, series = [], {}
    for device in (0, 1):
        for _ in range(60):
            start = choose.randrange(1, 2000) * 10
            end = start + choose.choice([0, 10, 50, 100, 300, 500, 1500])
            name, place = (
                choose.choice(["a", "b", "c", None]),
                {"device": device, "stream": choose.choice([7, 8])},
            )
            profile.kernel(name, start, end, **place) if name else profile.copy(start, end, **place)
            work.append({"name": name, "start": start, "end": end, **place})
    for gpu in (0, 1, 2):  # the last runs nothing
        for metric in ("One", "Two"):
            series[gpu, metric] = {time: choose.randrange(101) for time in range(0, 22_000, PERIOD)}
            add_metric(profile, f"{metric} [%]", series[gpu, metric], gpu=gpu)
    order_metrics(profile)
    if seed % 2:
        choose.shuffle(profile.tables["GPU_METRICS"])
    return work, series


def count(work, series, keeps, keeps_idle, part):
    found = defaultdict(list)
    for (gpu, metric), values in series.items():
        own = [w for w in work if w["device"] == gpu]
        for time, level in values.items() if own else ():
            running = [w for w in own if w["start"] <= time < w["end"] and w["name"]]
            touching = [w for w in own if w["start"] < time + PERIOD and w["end"] > time]
            pure = (
                touching == running
                and len(running) <= 1
                and all(w["end"] >= time + PERIOD for w in running)
            )
            subjects = {(w["name"], w.get(part)) for w in running if keeps(w)}
            if not running and keeps_idle(gpu, time):
                subjects = {(IDLE, gpu if part == "device" else None)}
            for subject in subjects:
                found[(*subject, metric)].append((level, pure))
    return {key: figures(samples) for key, samples in found.items()}


@pytest.mark.parametrize("seed", range(4))
def test_against_python(profile, seed):
    work, series = random_recording(profile, seed)
    db = profile.connect()
    cases = {
        "1": (lambda w: True, lambda gpu, time: True, "NULL"),
        "split_by = 'device'": (lambda w: True, lambda gpu, time: True, "device"),
        "split_by = 'stream'": (lambda w: True, lambda gpu, time: True, "stream"),
        "device = 1": (lambda w: w["device"] == 1, lambda gpu, time: gpu == 1, "device"),
        "stream = 8": (lambda w: w["stream"] == 8, lambda gpu, time: False, "stream"),
        "from_time = 5000 AND to_time = 15000": (
            lambda w: 5000 <= w["start"] < 15000,
            lambda gpu, time: 5000 <= time < 15000,
            "NULL",
        ),
    }
    for condition, (keeps, keeps_idle, part) in cases.items():
        found = tuples(
            db, f"SELECT label, {part}, metric, {FIGURES} FROM kernel_metrics WHERE {condition}"
        )
        assert {row[:3]: row[3:] for row in found} == count(
            work, series, keeps, keeps_idle, part
        ), condition
        order = [(row[0] == IDLE, -row[3]) for row in found]
        assert order == sorted(order)


def test_wrong_units_and_overflowed_values_are_not_passed_on(profile):
    profile.kernel("k", 0, 300)
    add_metric(profile, CLOCK, {0: 1_500_000_000, 100: 2_500_000_000 - 2**32, 200: 2_000_000_000})
    add_metric(profile, SMS, {0: 40, 100: 6000, 200: 103})
    add_metric(profile, "Compute Warps in Flight [Avg]", {0: 8_000_000, 100: 8_100_000})
    add_metric(profile, "Reads [Requests]", {0: 5, 100: 7, 900: -3})
    add_metric(profile, "Writes [Requests]", {0: 5, 100: 7})
    sql = "SELECT metric, unit, samples, mean, max FROM kernel_metrics"
    assert tuples(profile.connect(), sql) == [
        ("GPC Clock Frequency", "MHz", 3, 2000, 2500),
        ("SMs Active", "%", 2, 70, 100),
        ("Writes", "Requests", 2, 6, 7),
    ]


def test_samples_follow_the_physical_gpu(profile):
    """As under CUDA_VISIBLE_DEVICES=2."""
    profile.kernel("k", 0, 200).add("TARGET_INFO_CUDA_DEVICE", pid=100, cudaId=0, gpuId=2)
    add_metric(profile, SMS, {0: 1, 100: 1}, gpu=0)
    assert "GPUs that ran no recorded work" in error(
        profile.connect(), "SELECT * FROM kernel_metrics"
    )
    add_metric(profile, SMS, {0: 90, 100: 80}, gpu=2)
    assert tuples(profile.connect(), "SELECT label, mean FROM kernel_metrics") == [("k", 85)]


def test_a_graph_that_is_left_out_is_not_idle_time(profile):
    profile.kernel("k", 0, 100).graph(100, 300)
    add_metric(profile, SMS, {0: 10, 100: 90, 200: 90, 300: 0})
    db, sql = profile.connect(), "SELECT label, samples FROM kernel_metrics WHERE graphs = ?"
    assert tuples(db, sql, 1) == [("[CUDA graph 1]", 2), ("k", 1), (IDLE, 1)]
    assert tuples(db, sql, 0) == [("k", 1), (IDLE, 1)]


def test_files_pool_by_name(db, tmp_path):
    for rank, names in enumerate(["ab", "ba"]):
        profile = (
            Profile(tmp_path / f"rank{rank}.sqlite")
            .kernel(names[0], 0, 100)
            .kernel(names[1], 100, 200)
        )
        add_metric(profile, SMS, {0: 10 + rank, 100: 50})
        profile.save()
    sql = "SELECT label, samples, mean FROM kernel_metrics(?)"
    assert tuples(db, sql, str(tmp_path / "rank*.sqlite")) == [("a", 2, 30), ("b", 2, 30.5)]
    assert len(tuples(db, f"{sql} WHERE split_by = 'file'", str(tmp_path / "rank*.sqlite"))) == 4


def test_steps_against_plain_sql(simulated_db):
    during = "m.timestamp >= k.start_ns AND m.timestamp < k.start_ns + k.duration_ns"
    samples = "(SELECT * FROM GPU_METRICS WHERE metricId = 3) AS m"
    launches = "(SELECT * FROM kernel_launches WHERE steps = '3-9') AS k"
    expected = tuples(
        simulated_db,
        f"SELECT label, count(*), avg(value) FROM {launches} JOIN {samples} ON {during} GROUP BY 1",
    )
    idle = f"""SELECT '{IDLE}', count(*), avg(value) FROM {samples}
               WHERE timestamp >= (SELECT start_ns FROM gpu_steps WHERE step = 3)
                 AND timestamp < (SELECT end_ns FROM gpu_steps WHERE step = 9)
                 AND NOT EXISTS (SELECT 1 FROM {KERNELS}
                                 WHERE timestamp >= start AND timestamp < end)"""
    source = "kernel_metrics WHERE metric = 'DRAM Read Bandwidth'"
    found = tuples(simulated_db, f"SELECT label, samples, mean FROM {source} AND steps = '3-9'")
    assert sorted(found) == sorted(expected + tuples(simulated_db, idle))
    by_step = f"""SELECT label, sum(samples) FROM {source}
                  AND split_by = 'step' AND step_number BETWEEN 3 AND 9 GROUP BY 1"""
    assert sorted(tuples(simulated_db, by_step)) == sorted(row[:2] for row in found)


def test_it_says_what_is_lacking(db, profile, tmp_path):
    profile.kernel("short", 10, 20, stream=8)
    assert "--gpu-metrics-devices" in error(profile.connect(), "SELECT * FROM kernel_metrics")
    trace, _ = save(training(3).run, "kineto", tmp_path / "trace")
    assert "none from this one" in error(db, "SELECT * FROM kernel_metrics(?)", str(trace))
    add_metric(profile, SMS, {0: 0, 100: 0})
    assert "one is taken every 100 ns" in error(
        profile.connect(), "SELECT * FROM kernel_metrics WHERE stream = 8"
    )


def test_a_real_recording():
    db = connect(shared("recordings/gpu-metrics-rtx3070ti.sqlite"))
    plain = f"""SELECT s.value, metricName, count(*), avg(m.value), max(m.value)
                FROM GPU_METRICS AS m JOIN TARGET_INFO_GPU_METRICS USING (typeId, metricId)
                JOIN {KERNELS} ON timestamp >= start AND timestamp < end
                JOIN StringIds AS s ON s.id = shortName
                WHERE metricName LIKE '%[Throughput %' GROUP BY 1, 2"""
    sql = """SELECT label, metric || ' [Throughput %]', samples, mean, max FROM kernel_metrics
             WHERE unit = '%' AND label <> '[idle]' ORDER BY 1, 2"""
    assert tuples(db, sql) == tuples(db, plain)
    sql = "SELECT samples, round(mean, 2) FROM kernel_metrics WHERE label = 'render' AND metric = ?"
    assert tuples(db, sql, "DRAM Write Bandwidth") == [(10_461, 58.89)]
    assert tuples(db, sql, "GPC Clock Frequency") == [(10_461, 1971.78)]
    assert value(db, "SELECT min(mean) FROM kernel_metrics") == 0
