"""cpu_hotspots against Python, plain SQL and perf_hotspots."""

import random
from collections import Counter

import pytest
from support.host import connect, error, rows, shared, tuples
from support.loops import training
from support.profiles import PID, Profile
from support.sampled import add_sample
from support.writers import save

SHARES = "symbol, self_pct, total_pct, cum_share_pct, samples, bar"
WORKER, OTHER_LAUNCHER = PID + 1, PID + 2


def leaves(db, condition="1"):
    return dict(
        tuples(db, f"SELECT symbol, samples FROM cpu_hotspots WHERE samples AND {condition}")
    )


@pytest.mark.parametrize("shuffled", [False, True])
def test_it_equals_perf_hotspots_on_the_same_stacks(profile, shuffled):
    choose = random.Random(1)
    stacks = [choose.choices("abcdefg", k=choose.randint(1, 9)) for _ in range(3000)]
    for time, stack in enumerate(stacks, 1):
        add_sample(profile, time, *stack)
    if shuffled:
        choose.shuffle(profile.tables["SAMPLING_CALLCHAINS"])
    db = profile.connect()
    folded = "".join(f"{';'.join(reversed(stack))} 1\n" for stack in stacks).encode()
    found = rows(db, f"SELECT {SHARES} FROM cpu_hotspots")
    assert found == rows(db, f"SELECT {SHARES} FROM perf_hotspots(?)", folded)
    assert leaves(db) == Counter(stack[0] for stack in stacks)
    for row in found:
        assert row["total_pct"] == pytest.approx(sum(row["symbol"] in s for s in stacks) / 30)


def test_frames_that_name_no_function(profile):
    add_sample(
        profile, 1, ("0x7f01", "/lib/libcuda.so"), ("0x7f02", "/lib/libcuda.so"), "[Max depth]"
    )
    add_sample(
        profile,
        2,
        ("0x7f03", "/usr/libcuda.so"),
        ("main", "C:\\bin\\app.exe"),
        "[Broken backtraces]",
    )
    add_sample(profile, 3)
    add_sample(profile, 4, ("main", "C:\\bin\\app.exe"))
    add_sample(profile, 5, "descheduled", cycles=0)
    assert tuples(
        profile.connect(), "SELECT symbol, module, self_pct, total_pct FROM cpu_hotspots"
    ) == [
        ("[unknown]", "libcuda.so", 50, 50),
        ("main", "app.exe", 25, 50),
        ("[unknown]", None, 25, 25),
    ]


def test_without_stacks_there_are_no_totals(profile):
    add_sample(profile, 1, "f")
    assert tuples(profile.connect(), "SELECT self_pct, total_pct FROM cpu_hotspots") == [
        (100, None)
    ]


@pytest.fixture
def waiting(profile):
    """GPU 0 idles from 200 to 500 for the host and from 600 to 900 for cudaMalloc."""
    for n, (start, end) in enumerate([(100, 200), (500, 600), (900, 1000)], 1):
        profile.call("cudaLaunchKernel", start - 10, start - 5, correlation=n).kernel(
            "k", start, end, correlation=n
        )
    profile.call("cudaMalloc", 600, 880, correlation=4).range("load", 250, 350)
    profile.call("cudaLaunchKernel", 1, 5, correlation=5, tid=OTHER_LAUNCHER)
    profile.kernel("k", 10, 2000, correlation=5, device=1)
    moments = {
        50: "before",
        199: "busy",
        200: "gap_start",
        300: "load",
        499: "gap_end",
        500: "busy",
        700: "malloc",
        1500: "after",
    }
    for time, symbol in moments.items():
        add_sample(profile, time, symbol)
    add_sample(profile, 300, "worker", tid=WORKER)
    add_sample(profile, 300, "other_gpu", tid=OTHER_LAUNCHER)
    return profile


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("while_idle = 1", "gap_start load gap_end malloc"),
        ("idle_cause = 'host'", "gap_start load"),
        ("idle_cause = 'queued'", "gap_end"),
        ("idle_cause = 'alloc'", "malloc"),
        ("while_idle = 1 AND from_time = 300 AND to_time = 700", "load gap_end"),
        ("while_idle = 1 AND in_range = 'load'", "load"),
        ("in_range = 'load'", "load worker other_gpu"),
        ("in_range = 'load' AND nvtx_scope = 'thread'", "load"),
        ("device = 1", "other_gpu"),
    ],
)
def test_arguments_choose_samples(waiting, condition, kept):
    assert leaves(waiting.connect(), condition) == dict.fromkeys(kept.split(), 1)


def test_a_thread_that_launches_but_does_not_end_the_gap(waiting):
    waiting.call("cudaMemcpyAsync", 20, 30, correlation=6, tid=WORKER).copy(100, 150, correlation=6)
    assert "worker" in leaves(waiting.connect(), "while_idle = 1")
    assert "worker" not in leaves(waiting.connect(), "idle_cause = 'host'")


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("idle_cause = 'sync'", "a gap whose cause is sync"),
        ("idle_cause = 'host' AND while_idle = 0", "leave one out"),
        ("while_idle = 1 AND device = 1", "falls in a gap"),
        ("while_idle = 1 AND device = 5", "the devices are: 0, 1"),
        ("while_idle = 1 AND in_range = 'lod'", "the ranges are: load"),
        ("while_idle = 1 AND pid = 5", "has pid 5"),
    ],
)
def test_an_empty_choice_is_explained(waiting, condition, words):
    assert words in error(waiting.connect(), f"SELECT * FROM cpu_hotspots WHERE {condition}")


def test_it_says_how_to_record(db, profile, tmp_path):
    profile.kernel("k", 1, 2).kernel("k", 8, 9)
    assert "--sample=process-tree" in error(profile.connect(), "SELECT * FROM cpu_hotspots")
    trace, _ = save(training(3).run, "kineto", tmp_path / "trace")
    assert "perf record" in error(db, "SELECT * FROM cpu_hotspots(?)", str(trace))
    add_sample(profile, 5, "f")
    assert "no CUDA calls were recorded" in error(
        profile.connect(), "SELECT * FROM cpu_hotspots WHERE while_idle = 1"
    )


def test_a_process_without_gpu_work_goes_by_the_steps_of_the_one_with(profile):
    for n in range(1, 5):
        profile.range("step", 1000 * n, 1000 * n + 900).call(
            "cudaLaunchKernel", 1000 * n + 10, 1000 * n + 20, correlation=n
        )
        profile.kernel("k", 1000 * n + 30, 1000 * n + 800, correlation=n)
        add_sample(profile, 1000 * n + 500, f"train_{n}")
        add_sample(profile, 1000 * n + 500, f"decode_{n}", pid=200)
        add_sample(profile, 1000 * n + 850, f"log_{n}")
    db = profile.connect()
    assert leaves(db, "steps = 2") == {"train_2": 1, "decode_2": 1, "log_2": 1}
    # A gap belongs to the step that waited.
    assert leaves(db, "steps = 2 AND while_idle = 1") == {"log_1": 1}
    sql = """SELECT step_number, symbol, self_pct FROM cpu_hotspots
             WHERE while_idle = 1 AND split_by = 'step'"""
    assert tuples(db, sql) == [(2, "log_1", 100), (3, "log_2", 100), (4, "log_3", 100)]
    sql = """SELECT pid, count(*), max(cum_share_pct) FROM cpu_hotspots
             WHERE split_by = 'pid' GROUP BY 1"""
    assert tuples(db, sql) == [(PID, 8, 100), (200, 4, 100)]


def test_files_pool_by_name(db, tmp_path):
    for rank, symbols in enumerate(["aab", "b"]):
        profile = Profile(tmp_path / f"rank{rank}.sqlite")
        for time, symbol in enumerate(symbols, 1):
            add_sample(profile, time, symbol, "main")
        profile.save()
    sql, pattern = "SELECT symbol, samples, total_pct FROM cpu_hotspots(?)", str(tmp_path / "rank*")
    assert tuples(db, sql, pattern) == [("a", 2, 50), ("b", 2, 50), ("main", 0, 100)]
    assert tuples(db, f"{sql} WHERE split_by = 'file'", pattern)[3:] == [
        ("b", 1, 100),
        ("main", 0, 100),
    ]


@pytest.mark.parametrize("name", ["video-decode-cpu-samples", "unified-memory-t4"])
@pytest.mark.parametrize("idle", [0, 1])
def test_real_recordings_against_plain_sql(name, idle):
    db = connect(shared(f"recordings/{name}.sqlite"))
    gaps = tuples(db, "SELECT start_ns, start_ns + duration_ns FROM gpu_gaps")
    db.execute("CREATE TEMP TABLE gaps (start INTEGER PRIMARY KEY, end)")
    db.executemany("INSERT INTO gaps VALUES (?, ?)", gaps)
    work = " UNION ".join(
        f"SELECT correlationId FROM CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY")
    )
    in_gap = f"""e.start < (SELECT end FROM gaps WHERE start <= e.start ORDER BY start DESC LIMIT 1)
                 AND globalTid IN (SELECT globalTid FROM CUPTI_ACTIVITY_KIND_RUNTIME
                                   WHERE correlationId IN ({work}))"""
    plain = f"""SELECT iif(unresolved OR s.value = '', '[unknown]', s.value),
                       m.value, stackDepth, e.id
                FROM COMPOSITE_EVENTS AS e CROSS JOIN SAMPLING_CALLCHAINS AS c ON c.id = e.id
                JOIN StringIds AS s ON s.id = symbol JOIN StringIds AS m ON m.id = module
                WHERE cpuCycles AND s.value NOT IN ('[Max depth]', '[Broken backtraces]')
                  AND {in_gap if idle else 1}"""
    frames = [(s, m.rpartition("/")[2], depth, n) for s, m, depth, n in tuples(db, plain)]
    own = Counter((s, m) for s, m, depth, _ in frames if depth == 0)
    under = Counter((s, m) for s, m, _ in {(s, m, n) for s, m, _, n in frames})
    found = tuples(
        db, "SELECT symbol, module, samples, total_pct FROM cpu_hotspots WHERE while_idle = ?", idle
    )
    assert {row[:2]: row[2:] for row in found} == {
        key: (own[key], pytest.approx(100 * count / own.total())) for key, count in under.items()
    }
    if name.startswith("video") and not idle:
        assert (own.total(), leaves(db)["gc_collect_main"]) == (11_598, 525)
