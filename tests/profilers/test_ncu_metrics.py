"""ncu_metrics on simulated output of every shape."""

import csv
import random
import sqlite3

import pytest
from support import ncu
from support.host import error, rows, tuples
from support.ncu import Launch, measured

LAUNCHES = [measured(), measured(85.25, 1.97, us=628.03, name='k<"q", a;b>(int)')]
EXPECTED = [
    (number, launch.name, metric, pytest.approx(float(cell) * (1000 if unit == "us" else 1)))
    for number, launch in enumerate(LAUNCHES)
    for _, metric, unit, cell in launch.metrics
]
SUMMARY = ["Metric Name", "Metric Unit", "Minimum", "Maximum", "Average"]


def read(db, text, columns="launch, name, metric, value"):
    """With labels in place of the raw page's counters."""
    labels = {counter: label for label, counter in ncu.COUNTERS.items()}
    found = tuples(db, f"SELECT {columns} FROM ncu_metrics(?)", text.encode())
    return [tuple(labels.get(cell, cell) for cell in row) for row in found]


def refusal(db, text):
    message = error(db, "SELECT * FROM ncu_metrics(?)", text.encode())
    assert "wrong kind" not in message
    return message


@pytest.mark.parametrize("write", [ncu.details_csv, ncu.raw_csv, ncu.details_text, ncu.raw_text])
def test_every_shape(db, write):
    assert read(db, write(*LAUNCHES)) == EXPECTED


@pytest.mark.parametrize("write", [ncu.details_csv, ncu.details_text])
def test_all_columns(db, write):
    sql = "SELECT *, printed, printed_unit, invocations FROM ncu_metrics(?) WHERE unit = 'ns'"
    assert rows(db, sql, write(measured(name="k")).encode()) == [
        {"launch": 0, "name": "k", "section": ncu.SPEED_OF_LIGHT, "metric": "Duration"}
        | {"value": 89860, "unit": "ns", "text": None, "before_value": None, "change_pct": None}
        | {"printed": "89.86", "printed_unit": "us", "invocations": 1}
    ]


@pytest.mark.parametrize(
    ("printed", "unit", "value"),
    [
        *[(name, "ns", 1.42) for name in ("ns", "nsecond")],
        *[(name, "ns", 1420) for name in ("us", "usecond")],
        *[(name, "ns", 1420000) for name in ("ms", "msecond")],
        *[(name, "ns", 1.42e9) for name in ("s", "second")],
        *[(name, "hz", 1.42e9) for name in ("Ghz", "GHz", "cycle/nsecond")],
        *[(name, "hz", 1.42e6) for name in ("Mhz", "cycle/usecond")],
        *[(name, "byte/s", 1.42e9) for name in ("Gbyte/s", "Gbyte/second", "Kbyte/us")],
        ("Kbyte/block", "byte/block", 1420),
        ("Tbyte", "byte", 1.42e12),
        ("sector/ns", "sector/s", 1.42e9),
        *[(name, name, 1.42) for name in ("%", "inst/cycle", "SM", "TPC")],
        ("", None, 1.42),
    ],
)
def test_base_units(db, printed, unit, value):
    text = ncu.details_csv(Launch(metrics=[("S", "m", printed, "1.42")]))
    assert read(db, text, "value, unit") == [(value, unit)]


@pytest.mark.parametrize("write", [ncu.details_csv, ncu.raw_csv, ncu.details_text, ncu.raw_text])
def test_words_and_missing_values(db, write):
    cells = {"(!) n/a": None, "(!) nan": None, "n/a": None, "CachePreferNone": None, "": None}
    cells |= {"6 (2; 4)": 6, "(0; 0)": None, "(!) 101.5": 101.5}
    metrics = [("S", f"m_{n}", "%", cell) for n, cell in enumerate(cells)]
    metrics += [("S", "gpu_name", "", "RTX A4500"), ("S", "launch__tpc_enabled", "", "0,1")]
    expected = [(value, cell or None) for cell, value in cells.items()]
    expected += [(None, "RTX A4500"), (None, "0,1")]
    assert read(db, write(Launch(metrics=metrics)), "value, text") == expected


@pytest.mark.parametrize("write", [ncu.details_csv, ncu.raw_csv])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_saved_again_by_a_spreadsheet(db, write, delimiter):
    german = [
        Launch(launch.name, [(*names, cell.replace(".", ",")) for *names, cell in launch.metrics])
        for launch in LAUNCHES
    ]
    text = write(*german, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL, lineterminator="\r\n")
    empty_row = delimiter * 20 + "\r\n"
    text = f"sep={delimiter}\r\n" + text.replace("\r\n", "\r\n" + empty_row)
    assert read(db, text) == EXPECTED


def test_rows_and_columns_in_any_order(db):
    header, *body = ([*row, "", ""][:18] for row in ncu.details_rows(LAUNCHES))
    random.Random(1).shuffle(body)
    header = [name.upper() for name in header]
    found = read(db, ncu.write_csv(row[::-1] for row in [header, *body]))
    assert sorted(found) == sorted(EXPECTED, key=lambda row: row[:3])


def test_other_lines_among_the_rows(db):
    noise = "==PROF== Disconnected\n" + ",".join(map(str, range(30))) + '\n"0","GPU","0"\n"oh\n'
    header, *body = ncu.details_csv(*LAUNCHES).splitlines(keepends=True)
    body[0] += noise
    assert read(db, "no line end" + header + "".join(body) + noise) == EXPECTED
    text = ncu.details_text(*LAUNCHES).replace("89.86\n", "89.86\n==PROF== x\nepoch 3 done\n")
    assert read(db, text) == EXPECTED


def test_line_ends_inside_quotes(db):
    text = ncu.details_csv(*LAUNCHES).replace('"app"', '"two\nlines"').replace("rule, ", "rule,\n")
    assert read(db, text) == EXPECTED


def test_runs_in_one_file_keep_their_launches_apart(db):
    text = ncu.details_csv(*LAUNCHES) * 2 + ncu.raw_csv(*LAUNCHES) + ncu.details_text(*LAUNCHES)
    shifted = [(launch + 2 * run, *rest) for run in range(4) for launch, *rest in EXPECTED]
    assert read(db, text) == shifted


def test_another_table_of_kernels_is_passed_over(db):
    other = [[*ncu.LAUNCH_COLUMNS, *"abcd"], [*LAUNCHES[0].cells(0), 1, 2, 3, 4]]
    assert read(db, ncu.details_csv(*LAUNCHES) + ncu.write_csv(other)) == EXPECTED


def test_ids_are_kept(db):
    text = ncu.details_csv(*LAUNCHES).replace('\n"1",', '\n"1,204",')
    assert read(db, text, "DISTINCT launch") == [(0,), (1204,)]


def test_summaries(db):
    columns = "launch, invocations, min_value, max_value, value"
    cells = ["Duration", "us", "1\u202f001,95", "2\u202f002,27", "1\u202f500,07"]
    expected = [(launch, 4, 1001950, 2002270, 1500070) for launch in (0, 1)]
    header = ["Process ID", "Kernel Name", "Grid Size", "Invocations", *SUMMARY]
    table = [header, *([77, "k", (grid, 1, 1), 4, *cells] for grid in (8, 16))]
    assert read(db, ncu.write_csv(table), columns) == expected
    headings = [
        ncu.heading(Launch(), "Device 0, CC 8.6, Invocations 4"),
        "  k, Block Size 256, Grid Size 8, Device 0, 4 invocations\n",
    ]
    text = "".join(heading + ncu.text_table([cells], SUMMARY) for heading in headings)
    assert read(db, text, columns) == expected


@pytest.mark.parametrize("between", ["", "\n"])
def test_a_summary_of_2022(db, between):
    table = (
        "    Metric Name Metric Unit Minimum  Maximum  Average \n"
        "    ----------- ----------- -------- -------- --------\n"
        "    gpu__time   msecond     1.500000 9.989888 4.250000\n"
    )
    text = "  k(int), Block Size 256, Grid Size 32, Device 0, 3 invocations \n"
    text += between.join(f"    Section: {title}\n{table}" for title in "AB")
    assert read(db, text, "name, section, value") == [("k(int)", title, 4250000) for title in "AB"]


def test_text_of_2020(db):
    rule = "    ---------- ------- ------------\n"
    text = (
        f"  k, 2020-Nov-02 19:24:33, Context 1, Stream 7\n    Section: GPU Speed Of Light\n{rule}"
        "    Duration   msecond        19,38\n"
        "    a_very_lon   cycle   23 982 976\n"
        f"    g_name.sum\n{rule}"
    )
    assert read(db, text, "name, metric, value") == [
        ("k", "Duration", 19380000),
        ("k", "a_very_long_name.sum", 23982976),
    ]


def test_a_sections_other_tables(db):
    text = ncu.heading(Launch()) + "    Section: S\n    OPT   Advice.\n"
    text += ncu.text_table([["x_y", "3.5", "Lower"]], ["Metric Name", "Value", "Guidance"])
    text += "    Table Name : Mix\n" + ncu.text_table([["Mix", "", "6 (1;"], ["", "", "2; 3)"]])
    assert read(db, text, "item, metric, value, text") == [("Mix", "Mix", 6, "6 (1; 2; 3)")]


@pytest.mark.parametrize("write", [ncu.details_csv, ncu.raw_csv, ncu.details_text, ncu.raw_text])
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_file_cut_anywhere_never_gives_a_wrong_value(db, write, quoting):
    text = write(*LAUNCHES, **{"quoting": quoting} if "csv" in write.__name__ else {})
    refused = 0
    for size in range(len(text)):
        try:
            found = read(db, text[:size])
        except sqlite3.Error:
            refused += 1
        else:
            assert found == EXPECTED[: len(found)], text[:size]
    assert refused > len(text) / 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"us","89.86",""', '"us"', "line 3: expected a launch's row of at least 15 fields"),
        ('\n"1",', '\nstep 5"1",', "line 7: expected a launch's row"),
        ('"89.86"', "89,86", "line 3: expected no further figure; quote numbers"),
        ('"Duration"', '""', "line 3: expected a metric's name"),
        ("Metric Unit", "Unit", "line 1: expected a 'Metric Unit' column"),
    ],
)
def test_damaged_csv(db, old, new, message):
    assert message in refusal(db, ncu.details_csv(*LAUNCHES).replace(old, new, 1))


def test_cut_short(db):
    text = ncu.details_csv(*LAUNCHES)
    assert refusal(db, text[: text.index("628.03") + 3]).endswith(
        "line 8: expected a closing quote; the file seems cut short"
    )
    text = ncu.details_text(*LAUNCHES)
    assert refusal(db, text[: text.index("89.86") + 6]).endswith(
        "line 8: expected the rest of a table, found the end; the file seems cut short"
    )


def test_a_raw_page_needs_its_units(db):
    header, _, *body = ncu.raw_csv(*LAUNCHES).splitlines(keepends=True)
    assert "line 2: expected the row of units" in refusal(db, header + "".join(body))


@pytest.mark.parametrize("write", [ncu.details_text, ncu.raw_text])
@pytest.mark.parametrize("lost", LAUNCHES)
def test_tables_are_never_given_to_another_kernel(db, write, lost):
    text = write(*LAUNCHES).replace(ncu.heading(lost), "")
    assert "expected a kernel's name" in refusal(db, text)


def test_text_that_lost_its_columns(db):
    text = ncu.details_text(*LAUNCHES).replace("Duration       ", "Duration\t")
    assert "line 8: expected a metric's name, unit and value" in refusal(db, text)


def test_a_run_that_measured_nothing(db):
    text = "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM - no permission\n==ERROR== Later\n"
    assert refusal(db, text).endswith("it said: ==ERROR== ERR_NVGPUCTRPERM - no permission")
    assert "ncu --import" in refusal(db, "==PROF== Report: /home/a.ncu-rep\n")
