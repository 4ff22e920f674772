"""An ncu report beside a profile, and two reports beside each other."""

import csv
import io

import pytest
from support import ncu
from support.host import error, rows, shared, tuples, value

NAME = "void at::native::scale<(int)4, at::native::Mul<float>>(T2 *)"
SHAPE = {"grid": (4096, 1, 1), "block": (256, 1, 1)}
UNCOALESCED = "This kernel has uncoalesced global accesses (50% of the total)."


def report(*launches, rules=()):
    """Each rule is of the first launch: its kind, text, scope and speedup."""
    lines = list(ncu.details_rows(launches))
    lines[0] += ["Estimated Speedup Type", "Estimated Speedup"]
    first = [[*launches[0].cells(0), "Section", "", "", "", "Rule", *rule] for rule in rules]
    return ncu.write_csv([lines[0], *first, *lines[1:]]).encode()


def answer(db, **given):
    sql = f"SELECT answer FROM kstats_answer WHERE {' AND '.join(f'{key} = ?' for key in given)}"
    return " ".join(value(db, sql, *given.values()).split())


@pytest.mark.parametrize(
    ("measured", "source"),
    [
        ({"name": NAME}, "ncu"),
        ({"name": "void at::scale<4, at::Mul<float>>(T2 *)"}, "ncu"),
        ({"name": "scale"}, "ncu"),
        ({"name": "void at::scale<4, at::Fill<float>>(T2 *)"}, "launch"),
        ({"name": NAME, "grid": (2048, 2, 1)}, "launch"),
        ({"name": NAME, "block": (128, 1, 1)}, "launch"),
    ],
)
def test_only_a_launch_of_the_same_kernel_and_shape_is_evidence(profile, measured, source):
    db = profile.kernel(NAME, 1000, 11000, **SHAPE).connect()
    sql = "SELECT source, bound, pct_of_peak, floor_ns FROM speed_of_light WHERE ncu = ?"
    expected = ("ncu", "memory", 88, 8800) if source == "ncu" else ("launch", None, None, None)
    assert tuples(db, sql, report(ncu.measured(30, 88, **measured))) == [expected]


def test_a_bare_name_that_two_kernels_share_is_none(profile):
    profile.kernel(NAME, 1000, 2000, **SHAPE).kernel(
        NAME.replace("Mul", "Add"), 3000, 4000, **SHAPE
    )
    sql = "SELECT DISTINCT source FROM speed_of_light WHERE ncu = ?"
    assert tuples(profile.connect(), sql, report(ncu.measured(name="scale"))) == [("launch",)]


@pytest.mark.parametrize(
    ("compute", "memory", "waves", "bound"),
    [(90, 20, 9, "compute"), (65, 70, 9, "memory"), (20, 30, 9, "latency"), (20, 30, 0.5, "grid")],
)
def test_its_verdicts(profile, compute, memory, waves, bound):
    db = profile.kernel(NAME, 1000, 11000, **SHAPE).connect()
    given = report(ncu.measured(compute, memory, waves=waves, name=NAME))
    assert value(db, "SELECT bound FROM speed_of_light WHERE ncu = ?", given) == bound


RULES = [
    ("INF", "It is utilizing much.", "", ""),
    ("WRN", "The optional metric x could not be found.", "", ""),
    ("OPT", "All compute pipelines are under-utilized.", "local", "95"),
    ("OPT", "Occupancy is low. It is limited by registers. A third sentence.", "local", "75"),
    ("OPT", f"{UNCOALESCED} Check the table (https://example.com).", "global", "44.3"),
]


def test_the_rules_findings_come_most_promising_first(db):
    assert value(
        db, "SELECT findings FROM ncu_kernels(?)", report(ncu.measured(), rules=RULES)
    ).split("\n") == [
        f"{UNCOALESCED} (Est. speedup: 44 %)",
        "Occupancy is low. It is limited by registers. (Est. local speedup: 75 %)",
        "All compute pipelines are under-utilized. (Est. local speedup: 95 %)",
    ]


def test_a_spreadsheet_may_move_their_columns_and_write_decimal_commas(db):
    clean = report(ncu.measured(), rules=RULES)
    table = list(csv.reader(clean.decode().replace("44.3", "44,3").splitlines()))
    width = max(map(len, table))
    saved = io.StringIO()
    csv.writer(saved).writerows(reversed(row + [""] * (width - len(row))) for row in table)
    sql = "SELECT findings FROM ncu_kernels(?)"
    assert value(db, sql, saved.getvalue().encode()) == value(db, sql, clean)


def test_they_are_read_from_text_too(db):
    prose = "\n    OPT   Est. Speedup: 31.07%\n"
    prose += "          It is wrapped\n          over lines. See more.\n"
    text = ncu.details_text(ncu.measured()) + prose
    assert value(db, "SELECT findings FROM ncu_kernels(?)", text.encode()) == (
        "It is wrapped over lines. (Est. speedup: 31 %)"
        + 2 * "\nA simulated rule. (Est. speedup: 4 %)"
    )


@pytest.mark.once
def test_real_text_and_csv_give_the_same_findings(db):
    sql = "SELECT findings FROM ncu_kernels(?)"
    found = [
        value(db, sql, str(shared(f"samples/ncu/gen_details.{kind}"))) for kind in ("txt", "csv")
    ]
    assert "uncoalesced" in found[0]
    assert found[0].split() == found[1].split()


def test_the_first_screen_has_the_verdict_and_the_findings(profile):
    db = profile.kernels(NAME, [10**6] * 4, **SHAPE).connect()
    given = report(ncu.measured(30, 88, name=NAME), rules=RULES)
    text = answer(db, ncu=given)
    assert "is bound by memory, at 88 %" in text
    assert text.count(UNCOALESCED) == 1
    assert "limited by registers" in text
    [found] = rows(
        db, "SELECT * FROM profile_findings WHERE ncu = ? AND kind = 'hot_kernel'", given
    )
    assert (found["how"], found["next_command"]) == (UNCOALESCED, None)


@pytest.mark.parametrize(
    ("measured", "said"),
    [
        (
            ncu.measured(name=NAME, grid=(8, 1, 1)),
            "with grid 8x1x1, block 256x1x1, and here it has grid 4096x1x1",
        ),
        (ncu.measured(name="other"), "the report has none of these kernels"),
        (ncu.measured(None, name=NAME), "the report lacks its throughputs"),
    ],
)
def test_the_first_screen_says_why_there_is_no_verdict(profile, measured, said):
    text = answer(profile.kernels(NAME, [10**6] * 4, **SHAPE).connect(), ncu=report(measured))
    assert said in text
    assert "bound by" not in text


@pytest.mark.once
def test_real_reports_beside_their_runs(db):
    def top(run, name):
        sql = "SELECT source, bound FROM speed_of_light(?) WHERE ncu = ? LIMIT 1"
        return tuples(
            db, sql, str(shared(f"runs/{run}.sqlite")), str(shared(f"runs/ncu/{name}.csv"))
        )

    assert top("matmul-slabs", "matmul-slabs") == [("ncu", "grid")]
    assert top("matmul-one-block", "matmul-other-shape") == [("launch", "grid")]


def tuning(name, us, hits, compute=30):
    more = [
        ("Memory", "L2 Hit Rate", "%", hits),
        ("Memory", "Elapsed Cycles", "cycle", 1000.0 * us),
    ]
    return ncu.measured(
        compute, 50, us=us, name=name, more=[*more, ("Other", "Tiny", "%", hits / 900)]
    )


@pytest.mark.parametrize(
    ("before", "after", "pairs"),
    [
        (["add", "scale"], ["scale", "add"], ["scale", "add"]),
        (["naive"], ["tiled"], ["naive"]),
        (
            ["copy_1d", "gemm_naive"],
            ["gemm_tiled", "copy_2d", "new"],
            ["gemm_naive", "copy_1d", None],
        ),
        (["add", "one", "two"], ["add", "three"], ["add", None]),
    ],
)
def test_kernels_pair_even_when_renamed(db, before, after, pairs):
    given = (report(*(ncu.measured(name=name) for name in names)) for names in (after, before))
    assert tuples(db, "SELECT before_label FROM ncu_kernels(?, ?)", *given) == [
        (name,) for name in pairs
    ]


def test_a_baseline_in_sql(db):
    before = report(tuning("k", 80, 20), tuning("k", 10, 20))
    after = report(tuning("k", 60, 80, compute=90), tuning("k", 11, 20), tuning("k", 12, 20))
    sql = "SELECT before_ns, change_pct, before_bound, bound, moved FROM ncu_kernels(?, ?)"
    moved = "L2 Hit Rate: 20 % to 80 %; Compute (SM) Throughput: 30 % to 90 %"
    assert tuples(db, sql, after, before) == [
        (80000, -25, "latency", "compute", moved),
        (10000, 10, "latency", "latency", None),
        (10000, 20, "latency", "latency", None),
    ]
    sql = "SELECT before_value, change_pct FROM ncu_metrics(?, ?) WHERE metric = 'L2 Hit Rate'"
    assert tuples(db, sql, after, before) == [(20, 300), (20, 0), (20, 0)]


@pytest.fixture
def two(tmp_path):
    paths = {"before_profile": tmp_path / "a.csv", "after_profile": tmp_path / "b.csv"}
    paths["before_profile"].write_bytes(report(tuning("naive", 80, 20), rules=RULES))
    paths["after_profile"].write_bytes(report(tuning("tiled", 60, 80, 90), rules=RULES[:4]))
    return {key: str(path) for key, path in paths.items()}


def test_the_diff(db, two):
    text = answer(db, **two)
    assert text.startswith("tiled takes 60.0 us, 25 % less than before (80.0 us, as naive).")
    assert "Before Bound by latency" in text
    assert "After Bound by compute, at 90 %" in text
    assert "L2 Hit Rate 20 % 80 % +300.0%" in text
    assert f"no longer finds - {UNCOALESCED}" in text


@pytest.mark.parametrize(("limit", "status"), [(30, 1), (35, 0)])
def test_its_gate(db, two, limit, status):
    sql = """SELECT exit_status FROM kstats_answer
             WHERE after_profile = ? AND before_profile = ? AND fail_if_slower = ?"""
    assert value(db, sql, *two.values(), limit) == status
    assert "no steps" in error(db, sql.replace("if_slower", "if_step_slower"), *two.values(), 5)


def test_the_tables_of_runs_point_to_the_baseline(db, two):
    assert "ncu_kernels(AFTER, BEFORE)" in error(db, "SELECT * FROM run_diff(?, ?)", *two.values())


@pytest.mark.once
def test_a_real_tuning(db):
    paths = [str(shared(f"runs/ncu/tuning-{side}.csv")) for side in ("after", "before")]
    [row] = rows(db, "SELECT * FROM ncu_kernels(?, ?)", *paths)
    assert (row["before_label"], row["before_ns"], row["bound"]) == (
        "matrix_addition2D",
        67456,
        "memory",
    )
    assert row["change_pct"] == pytest.approx(100 * (row["duration_ns"] / 67456 - 1))
    assert "L1/TEX Hit Rate: 23.3 % to 0 %" in row["moved"]
