"""ncu_kernels, kernel_key, and the query that joins them to an Nsight Systems profile."""

import os

import pytest
from support.host import ROOT, error, rows, shared, tuples, value
from support.ncu import SPEED_OF_LIGHT, Launch, details_csv, details_text, measured, raw_csv

ELAPSED, ACTIVE = ".avg.pct_of_peak_sustained_elapsed", ".avg.pct_of_peak_sustained_active"
MANGLED = ["_Z5SobelIdEvP6uchar4i"] * (os.name == "posix")  # Windows has no demangler to borrow
PERCENTAGES = ["compute_pct", "memory_pct", "dram_pct", "l1_pct", "l2_pct"]


def kernel(db, launch, columns="*", write=details_csv):
    [row] = rows(db, f"SELECT {columns} FROM ncu_kernels(?)", write(launch).encode())
    return row


def percentages(**named):
    return [(SPEED_OF_LIGHT, name, "%", str(figure)) for name, figure in named.items()]


@pytest.mark.parametrize(
    ("compute", "memory", "waves", "bound"),
    [
        (30.22, 88.35, 12, "memory"),
        (85.25, 1.97, 0.5, "compute"),
        (80, 80, 12, "compute"),
        (79, 80, 12, "memory"),
        (79.99, 79, 12, "balanced"),
        (59.99, 10, 1, "latency"),
        (59.99, 10, None, "latency"),
        (10, 59.99, 0.99, "small_grid"),
        (60, 10, 0.5, "compute"),
        (60, 50.01, 12, "balanced"),
        (70.1, 60.1, 12, "compute"),
        (54.1, 64.1, 12, "memory"),
        (None, 95, 12, None),
        (95, None, 12, None),
    ],
)
def test_the_speed_of_light_rule(db, compute, memory, waves, bound):
    assert kernel(db, measured(compute, memory, waves=waves))["bound"] == bound


@pytest.mark.parametrize(
    "names",
    [
        ["SM [%]", "Memory [%]", "SOL FB", "SOL TEX", "SOL L2"],
        ["Compute (SM) [%]", "Memory [%]", "SOL DRAM", "SOL L1/TEX Cache", "SOL L2 Cache"],
        [
            f"{unit} Throughput"
            for unit in ("Compute (SM)", "Memory", "DRAM", "L1/TEX Cache", "L2 Cache")
        ],
        [
            f"sm__throughput{ELAPSED}",
            f"gpu__compute_memory_throughput{ELAPSED}",
            f"Any (label) (gpu__dram_throughput{ELAPSED})",
            f"l1tex__throughput{ACTIVE}",
            f"lts__throughput{ELAPSED}",
        ],
    ],
)
def test_names_old_and_new(db, names):
    figures = [11.5, 66.5, 33.5, 44.5, 55.5]
    row = kernel(db, Launch(metrics=percentages(**dict(zip(names, figures, strict=True)))))
    assert [row[column] for column in PERCENTAGES] == figures


def test_single_counters(db):
    counters = {"sm__throughput": 20.5, "dram__throughput": 40.5, "l1tex__throughput": 85.5}
    metrics = percentages(**{name + ELAPSED: figure for name, figure in counters.items()})
    metrics += [("", "inst_executed", "inst", "9"), ("", "smsp__inst_executed.sum", "inst", "5000")]
    metrics += [("", "gpu__time_duration.sum", "us", "2.5")]
    metrics += [("", f"dram__bytes_{way}.sum", "Kbyte", "1.5") for way in ("read", "write")]
    row = kernel(db, Launch(metrics=metrics), "*, memory_unit", raw_csv)
    assert (row["memory_pct"], row["bound"], row["memory_unit"]) == (85.5, "memory", "L1")
    assert (row["instructions"], row["instructions_per_s"]) == (5000, 2e9)
    assert row["dram_gb_per_s"] == 3000 / 2500


@pytest.mark.parametrize("write", [details_csv, details_text])
def test_all_columns(db, write):
    more = percentages(**{"DRAM Throughput": 88.35, "SOL TEX": 90.5, "SOL L2": 56.77})
    more += percentages(**{"Achieved Occupancy": 70.5, "Theoretical Occupancy": 75})
    more += percentages(**{"L1/TEX Hit Rate": 63.5, "L2 Hit Rate": 66.5})
    more += [
        ("Other", "Memory Throughput", "Gbyte/s", "535.22"),
        ("Other", "Registers Per Thread", "register/thread", "16"),
        ("Other", "Executed Instructions", "inst", "898,600"),
        ("Other", "Executed Ipc Active", "inst/cycle", "0.13"),
        ("Other", "Avg. Active Threads Per Warp", "", "31.5"),
    ]
    hidden = {"memory_unit": "DRAM", "theoretical_occupancy_pct": 75, "ipc": 0.13, "waves": 12.19}
    hidden |= {"threads_per_warp": 31.5, "l1_hit_pct": 63.5, "l2_hit_pct": 66.5, "invocations": 1}
    hidden |= {"pid": 77, "device": 0, "stream": 7, "grid": "4096x1x1", "block": "256x1x1"}
    row = kernel(db, measured(name="void a::f(int)", more=more), f"*, {', '.join(hidden)}", write)
    assert row.pop("advice").startswith("DRAM runs at 88% of its peak (535 GB/s).")
    assert isinstance(row["duration_ns"], int)
    rules = "\n".join(["A simulated rule. (Est. speedup: 4 %)"] * 3)  # one in each section
    assert row.pop("findings") == (rules if write is details_text else None)
    for name in ("before_label", "before_ns", "change_pct", "before_bound", "moved"):
        assert row.pop(name) is None
    assert row == hidden | dict(
        zip(PERCENTAGES, [30.22, 88.35, 88.35, 90.5, 56.77], strict=True)
    ) | {
        "label": "f",
        "launch": 0,
        "duration_ns": 89860,
        "occupancy_pct": 70.5,
        "registers": 16,
        "instructions": 898600,
        "instructions_per_s": 1e10,
        "dram_gb_per_s": 535.22,
        "bound": "memory",
        "name": "void a::f(int)",
    }


STARVED = [
    *percentages(**{"Achieved Occupancy": 12.4}),
    ("S", "Registers Per Thread", "", "255"),
    ("S", "Avg. Active Threads Per Warp", "", "8.2"),
]


@pytest.mark.parametrize(
    ("launch", "phrases"),
    [
        (measured(90, 10), ["occupancy and divergence", "smsp__thread_inst_executed_per_inst"]),
        (measured(90, 10, more=STARVED), ["only 12%, with 255 registers", "Only 8 of a warp's"]),
        (measured(10, 90), ["Memory runs at 90%", "access pattern", "reuse", "sector_hit_rate"]),
        (measured(10, 90, more=percentages(**{"SOL L2": 90})), ["L2 runs at 90%"]),
        (measured(10, 90, more=percentages(**{"SOL TEX": 91})), ["L1 runs", "bank_conflicts"]),
        (measured(10, 10, more=STARVED), ["only 12%", "--section WarpStateStats"]),
        (measured(10, 10, waves=None), ["grid may also be too small", "--section LaunchStats"]),
        (measured(10, 10, waves=0.25), ["0.25 of a wave", "more blocks"]),
        (measured(65, 70), ["Compute (65%) and memory (70%)"]),
        (measured(None, None), ["--section SpeedOfLight"]),
    ],
)
def test_advice(db, launch, phrases):
    advice = kernel(db, launch)["advice"]
    assert [phrase for phrase in phrases if phrase not in advice] == []


def test_a_failed_launch_has_no_figures_and_says_why(db):
    text = "==ERROR== LaunchFailed\n" + details_text(measured("(!) nan", "(!) nan", us="(!) nan"))
    [row] = rows(db, "SELECT * FROM ncu_kernels(?)", text.encode())
    assert (row["duration_ns"], row["compute_pct"], row["bound"]) == (None, None, None)
    assert "LaunchFailed" in row["advice"]


@pytest.mark.parametrize(
    ("key", "names"),
    [
        (
            "fill<2,F<long>,array<char*,1>>(int,T2)",
            [
                "void a::b::fill<(int)2, a::F<long>, a::array<char *, (unsigned long)1>>(int, T2)",
                "void at::fill<2, F<long>, std::array<char *, 1>>(int, T2)",
                "void fill<2,F<long>,array<char*,1ul> >(int,T2)",
            ],
        ),
        (
            "k<1,0,-1,3>(float*)",
            [
                "void a::<unnamed>::k<(bool)1, (bool)0, (int)-1, (a::Mode)3>(const float *)",
                "void unnamed>::k<1, 0, -1, 3>(const float *)",
                "void (anonymous namespace)::k<true, false, -1, (a::Mode)3>(float const*)",
            ],
        ),
        ("Sobel<double>(uchar4*,int)", [*MANGLED, "Sobel<double>(uchar4 *, int)"]),
        ("constant_fill", ["constant_fill"]),
        ("核(int)", ["名前::核(int)"]),
        ("", ["", " "]),
        (None, [None]),
    ],
)
def test_kernel_key(db, key, names):
    assert {value(db, "SELECT kernel_key(?)", name) for name in names} == {key}


def test_kernel_key_keeps_kernels_apart(db):
    names = ["k<int>(T1)", "k<float>(T1)", "k<(int)1>(T1)", "k<(int)2>(T1)", "k(int)", "k(long)"]
    assert len({value(db, "SELECT kernel_key(?)", name) for name in names}) == len(names)
    assert {value(db, "SELECT kernel_key(?, 'bare')", f"void a::{name}") for name in names} == {"k"}


def test_kernel_key_refuses_bad_arguments(db):
    assert "'signature' or 'bare'" in error(db, "SELECT kernel_key('k', 'short')")
    assert "join StringIds" in error(db, "SELECT kernel_key(42)")


@pytest.fixture
def joined(profile, tmp_path, monkeypatch):
    """The query's rows, for nsys kernels of {name: grid}, hottest first, and ncu's text."""

    def join(kernels, text):
        for rank, (name, grid) in enumerate(kernels.items()):
            profile.kernels(name, [1000 - 100 * rank] * 2, grid=(grid, 1, 1), block=(256, 1, 1))
        monkeypatch.chdir(tmp_path)
        (tmp_path / "ncu.csv").write_text(text)
        return tuples(profile.connect(), (ROOT / "sql" / "hot_kernels_bound.sql").read_text())

    return join


def test_the_join_says_how_names_matched(joined):
    kernels = {"gemm": 1, "void a::f<(int)4>(T1)": 2, "void g<int>()": 3, "void g<long>()": 4}
    launches = [
        measured(90, 10, name="gemm", us=9),
        measured(10, 10, name="gemm", us=1),
        measured(10, 90, name="void f<4>(T1)"),
        measured(65, 70, name="g", grid=(3, 1, 1)),
    ]
    assert joined(kernels, details_csv(*launches)) == [
        ("gemm", pytest.approx(1000 / 34), 1000, "compute", 90, 10, "exact name", 2, 1),
        ("f<4>", pytest.approx(900 / 34), 900, "memory", 10, 90, "signature", 1, 0),
        ("g<int>", pytest.approx(800 / 34), 800, "balanced", 65, 70, "bare name and shape", 1, 0),
        ("g<long>", pytest.approx(700 / 34), 700, *[None] * 3, "not in the ncu file", None, None),
    ]


@pytest.mark.parametrize(
    ("nsys_names", "ncu_names", "expected"),
    [
        (["k<A>()", "k<B>()"], ["k"], [(None, "ambiguous: bare name and shape")] * 2),
        (["a::k()", "b::k()"], ["k()"], [(None, "ambiguous: signature")] * 2),
        (["k()"], ["a::k()", "b::k()"], [(None, "ambiguous: signature")]),
        (
            ["k<A>()", "k<B>()"],
            ["k<B>()"],
            [(None, "not in the ncu file"), ("memory", "exact name")],
        ),
    ],
)
def test_the_join_never_guesses(joined, nsys_names, ncu_names, expected):
    text = details_csv(*(measured(name=name) for name in ncu_names))
    assert [(row[3], row[6]) for row in joined(dict.fromkeys(nsys_names, 4096), text)] == expected


def test_the_join_with_an_ncu_that_prints_no_shape(joined):
    text = details_text(measured(name="k")).replace(" (4096, 1, 1)x(256, 1, 1)", "")
    assert [(row[3], row[6]) for row in joined({"void k<A>()": 8}, text)] == [
        ("memory", "bare name")
    ]


@pytest.mark.parametrize("write", [details_csv, details_text, raw_csv])
@pytest.mark.parametrize(
    ("compute", "memory"), [("nan", "nan"), ("(!) nan", 50), (50, "n/a"), ("(!) n/a", "(!) n/a")]
)
def test_a_launch_that_ncu_could_not_measure(db, write, compute, memory):
    launch = measured(compute, memory, waves="n/a", grid=(0, 0, 0))
    row = kernel(db, launch, "bound, advice, grid", write)
    assert (row["bound"], row["grid"]) == (None, None)
    assert "ncu could not measure this launch" in row["advice"]
    assert "SpeedOfLight" not in row["advice"]


def test_a_real_launch_that_ncu_could_not_measure(db):
    sql = "SELECT launch FROM ncu_kernels(?) WHERE advice LIKE 'ncu could not measure%'"
    assert tuples(db, sql, str(shared("recordings/ncu-nan-launch.csv"))) == [(4,)]
