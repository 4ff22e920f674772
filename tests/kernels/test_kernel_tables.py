import json
import random
from collections import defaultdict

import numpy as np
import pytest
from support.host import ROOT, connect, count_runs, edit, error, rows, tuples, value
from support.profiles import KERNELS

METHODS = ["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"]


def random_launches(seed, count):
    """Out of order, with tied starts, and with durations on both sides of 32 bits."""
    chance = random.Random(seed)
    return [
        {
            "name": f"kernel_{chance.randrange(4)}",
            "start": chance.randrange(1, count // 2 + 2),
            "duration": chance.randrange(2 ** chance.choice([3, 12, 20, 36])),
            "pid": chance.choice([100, 200]),
            "device": chance.randrange(2),
            "stream": chance.choice([7, 13]),
            "grid": (chance.choice([1, 4096]), 1, 2),
        }
        for _ in range(count)
    ]


def fill(profile, launches):
    for launch in launches:
        where = {key: launch[key] for key in ("pid", "device", "stream", "grid")}
        profile.kernel(
            launch["name"], launch["start"], launch["start"] + launch["duration"], **where
        )
    return profile.connect()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 7, 150, 2500])
def test_statistics_equal_numpy(profile, method, count):
    launches = random_launches(count, count)
    result = rows(fill(profile, launches), "SELECT * FROM kernel_stats WHERE method = ?", method)
    assert {row["name"] for row in result} == {launch["name"] for launch in launches}
    everything = sum(launch["duration"] for launch in launches)
    for row in result:
        x = np.array([launch["duration"] for launch in launches if launch["name"] == row["name"]])
        assert (row["calls"], row["total_ns"], row["min_ns"], row["max_ns"]) == (
            len(x),
            x.sum(),
            x.min(),
            x.max(),
        )
        assert row["share_pct"] == pytest.approx(100 * x.sum() / everything, rel=1e-14)
        assert row["mean_ns"] == pytest.approx(x.mean(), rel=1e-14)
        assert row["stddev_ns"] == pytest.approx(x.std(ddof=1) if len(x) > 1 else 0, rel=1e-12)
        for p in (50, 90, 95, 99):
            assert row[f"p{p}_ns"] == pytest.approx(np.percentile(x, p, method=method), rel=1e-14)


@pytest.mark.parametrize("spread", [0, 1, 4999, 5000, 5001, 20_000, 2**32 - 701])
def test_many_close_durations_and_their_tail_are_in_order(profile, spread):
    chance = np.random.default_rng(spread)
    x = 700 + np.append(chance.integers(0, spread + 1, 4998), [spread, 0])
    db = profile.kernels("k", x).connect()
    sql = """SELECT dist_percentile(dist, p.value) FROM kernel_stats, json_each(?) AS p
             ORDER BY p.key"""
    points = np.linspace(0, 100, 401).tolist()
    found = [duration for (duration,) in tuples(db, sql, str(points))]
    assert found == pytest.approx(np.percentile(x, points), rel=1e-12)


@pytest.mark.threads
@pytest.mark.parametrize("seed", range(4))
def test_arguments_equal_a_plain_implementation(profile, seed):
    launches = random_launches(seed, 12000)
    db = fill(profile, launches)
    value(db, "SELECT kstats_config('threads', ?)", seed + 1)
    for warmup, low, high, stream in [
        (0, 500, 4000, 7),
        (3, 0, 9000, 13),
        (400, 2000, 5000, 7),
        (760, 0, 9000, 7),
    ]:
        seen, expected = defaultdict(int), {}
        for launch in sorted(launches, key=lambda launch: launch["start"]):
            series = (launch["name"], launch["pid"], launch["device"])
            seen[series] += 1
            if low <= launch["start"] < high and launch["stream"] == stream:
                kept = expected.setdefault(
                    (launch["name"], launch["device"], f"{launch['grid'][0]}x1x2"), []
                )
                kept += [launch["duration"]] * (seen[series] > warmup)
        found = tuples(
            db,
            """SELECT name, device, grid, calls, total_ns FROM kernel_stats WHERE warmup = ?
               AND from_time = ? AND to_time = ? AND stream = ? AND split_by = 'device, shape'""",
            warmup,
            low,
            high,
            stream,
        )
        assert {row[:3]: row[3:] for row in found} == {
            key: (len(x), sum(x) if x else None) for key, x in expected.items()
        }


def test_row_number_method_equals_the_hand_written_query(profile):
    db = fill(profile, random_launches(5, 997))
    ranked = f"""SELECT end - start AS d, row_number() OVER (ORDER BY end - start) AS r,
                 count(*) OVER () AS n
                 FROM {KERNELS} JOIN StringIds ON id = demangledName WHERE value = 'kernel_2'"""
    found = tuples(
        db, "SELECT p, duration_ns FROM kernel_percentiles('kernel_2') WHERE method = 'row_number'"
    )
    assert [p for p, _ in found] == [10, 30, 50, 70, 80, 90, 95, 98, 99, 100]
    for p, duration in found:
        assert duration == value(
            db, f"SELECT d FROM ({ranked}) WHERE r = CAST(n * (? / 100.0) AS INTEGER)", p
        )


def test_share_is_cumulative_and_ties_go_by_name(profile):
    db = profile.kernels("b", [25]).kernels("big", [20, 30]).kernels("a", [25]).connect()
    assert tuples(db, "SELECT * FROM kernel_share") == [
        ("big", 50, 50, 50, 2, "█" * 10, None),
        ("a", 25, 75, 25, 1, "█" * 5, None),
        ("b", 25, 100, 25, 1, "█" * 5, None),
    ]
    assert value(db, "SELECT share_pct FROM kernel_share WHERE name LIKE 'bi%'") == 50


def test_choosing_a_part_equals_splitting_by_it(profile):
    db = fill(profile, random_launches(1, 300))
    for part, chosen in [("pid", 200), ("device", 1), ("stream", 13), ("file", "profile.sqlite")]:
        split = tuples(db, f"SELECT *, {part} FROM kernel_share WHERE split_by = '{part}'")
        one = tuples(db, f"SELECT *, {part} FROM kernel_share WHERE {part} = ?", chosen)
        assert one == [row for row in split if row[-1] == chosen]
        assert sum(row[1] for row in one) == pytest.approx(100)
    assert value(
        db, "SELECT sum(share_pct) FROM kernel_share WHERE split_by = 'shape'"
    ) == pytest.approx(100)


def test_a_kernel_that_warmup_empties_stays(profile):
    db = profile.kernels("once", [1000]).kernels("often", [9, 1, 2]).connect()
    found = tuples(
        db, "SELECT label, calls, total_ns, share_pct, p50_ns FROM kernel_stats WHERE warmup = 1"
    )
    assert found == [("often", 2, 3, 100, 1.5), ("once", 0, None, None, None)]
    assert "lower it" in error(db, "SELECT * FROM kernel_percentiles('once') WHERE warmup = 1")


def test_two_ids_of_one_name_are_one_kernel(profile):
    profile.kernel("k", 10, 110).kernel("twin", 5, 12).kernel("twin", 20, 23)
    path = profile.save()
    edit(path, "UPDATE StringIds SET value = 'k'")
    assert tuples(
        connect(path), "SELECT name, calls, total_ns FROM kernel_stats WHERE warmup = 1"
    ) == [("k", 2, 103)]


def test_impossible_timestamps_are_left_out_and_counted(profile):
    profile.kernel("k", 0, 0).kernel("k", 9, 5).kernel("k", None, 5).kernel(
        "k", -(2**63) + 1, 2**63 - 1
    )
    db = profile.kernel("k", 5, 5).kernel("k", 0, 8).connect()
    assert tuples(db, "SELECT calls, total_ns FROM kernel_stats") == [(2, 8)]
    assert value(db, "SELECT count FROM profile_warnings WHERE kind = 'bad_timestamps'") == 4


def test_a_sum_beyond_64_bits_is_an_error(profile):
    for _ in range(5):
        profile.kernel("k", 1, 2**61)
    assert "64 bits" in error(profile.connect(), "SELECT * FROM kernel_stats")


def test_a_whole_graph_counts_as_a_kernel(profile):
    db = profile.kernel("k", 1, 2).kernel("k", 100, 101).graph(2, 100, graph=3).connect()
    assert tuples(db, "SELECT label, share_pct FROM kernel_share") == [
        ("[CUDA graph 3]", 98),
        ("k", 2),
    ]
    assert tuples(db, "SELECT label, share_pct FROM kernel_share WHERE graphs = 0") == [("k", 100)]
    assert (
        value(db, "SELECT split FROM kernel_share WHERE split_by = 'shape' LIMIT 1")
        == "grid=none block=none"
    )
    assert "--cuda-graph-trace=node" in value(
        db, "SELECT message FROM profile_warnings WHERE kind = 'whole_graphs'"
    )


def test_how_a_kernel_is_named(profile):
    profile.kernels("void add<int>()", [30], short="add").kernels(
        "void add<float>()", [20], short="add"
    )
    db = (
        profile.kernels("gemm", [10])
        .kernels("gemm_128", [5], mangledName=profile.string("_Z8gemm_128"))
        .connect()
    )

    def matches(kernel):
        return [
            name
            for (name,) in tuples(
                db, "SELECT name FROM kernel_percentiles(?) WHERE points = 50", kernel
            )
        ]

    assert matches("gemm") == ["gemm"]
    assert matches("GEM") == ["gemm", "gemm_128"]
    assert matches("128") == matches(profile.string("_Z8gemm_128")) == ["gemm_128"]
    assert (
        matches("add<float>")
        == matches(profile.string("void add<float>()"))
        == ["void add<float>()"]
    )
    assert matches(profile.string("add")) == ["void add<int>()", "void add<float>()"]
    assert "no kernel's name or label contains '%'" in error(
        db, "SELECT * FROM kernel_percentiles('%')"
    )
    assert "has that id" in error(db, "SELECT * FROM kernel_percentiles(128)")
    assert tuples(
        db, "SELECT name FROM kernel_stats WHERE name_kind = 'mangled' LIMIT 2 OFFSET 2"
    ) == [("gemm",), ("_Z8gemm_128",)]


@pytest.mark.parametrize(
    ("time", "calls"),
    [
        (1500, 2),
        (1500.5, 1),
        ("1500", 2),
        ("1.5us", 2),
        ("1.5 µs", 2),
        ("0.0015001 ms", 1),
        ("0.000001501s", 1),
        ("-1 s", 3),
    ],
)
def test_times_are_read_exactly(profile, time, calls):
    db = profile.kernel("k", 1499, 2000).kernel("k", 1500, 2000).kernel("k", 1501, 2000).connect()
    assert value(db, "SELECT calls FROM kernel_stats WHERE from_time = ?", time) == calls


def test_share_function(profile):
    profile.kernels('a "quoted"\\\tname', [10, 20]).kernels("b", [70]).kernel("b", 9, 1).graph(
        5000, 5100
    )
    db = profile.connect()
    assert tuples(db, f"SELECT kernel_share(end - start) FROM {KERNELS} GROUP BY shortName") == [
        (30,),
        (70,),
    ]
    assert (
        value(db, f"SELECT kernel_share(end - start, 'main') FROM {KERNELS} WHERE rowid = 1") == 10
    )
    assert value(db, f"SELECT kernel_share(end - start) FROM {KERNELS} WHERE 0") is None
    window = (
        f"SELECT kernel_share(end - start) OVER (ORDER BY rowid ROWS 1 PRECEDING) FROM {KERNELS}"
    )
    assert tuples(db, window) == [(10,), (30,), (90,), (70,)]
    shares = json.loads(value(db, f"SELECT DISTINCT kernel_share() FROM {KERNELS}"))
    assert list(shares.items()) == tuples(db, "SELECT label, share_pct FROM kernel_share")
    assert list(shares.values()) == [50, 35, 15]
    assert "whole nanoseconds" in error(db, "SELECT kernel_share(1.5)")
    assert "whole nanoseconds" in error(db, "SELECT kernel_share('12')")


def test_share_function_looks_its_total_up_once_a_statement(profile):
    for index in range(20):
        profile.kernels(f"k{index}", [5])
    db, sql = (
        profile.connect(),
        f"SELECT kernel_share(end - start) FROM {KERNELS} GROUP BY shortName",
    )
    assert count_runs(db, sql) == count_runs(db, sql) == ([(5,)] * 20, 1)


def test_share_of_no_time_is_an_error(profile):
    assert "no time" in error(profile.kernel("k", 5, 5).connect(), "SELECT kernel_share(0)")


def test_labels_of_names_pooled_elsewhere(profile):
    db = profile.kernels("void a::f<int>(int)", [2]).kernels("void b::f<int>(int)", [1]).connect()
    labels = json.loads(value(db, "SELECT kernel_labels(name) FROM kernel_stats"))
    assert labels == dict(tuples(db, "SELECT name, label FROM kernel_stats"))
    assert len(set(labels.values())) == 2


def test_the_ready_made_call_replaces_the_long_way(simulated_db):
    long_way, one_call = (
        tuples(simulated_db, (ROOT / "sql" / f"percentiles_{name}.sql").read_text())
        for name in ("the_long_way", "in_one_call")
    )
    assert len(long_way) == 10
    assert one_call == long_way
