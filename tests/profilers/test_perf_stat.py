"""perf_stat on simulated output."""

import csv
import io
import json

import pytest
from support.host import error, tuples, value
from support.perf import (
    LOCALES,
    SAVED,
    STAT_FORMS,
    Reading,
    random_samples,
    report,
    script,
    stat_csv,
    stat_json,
    stat_text,
    text_line,
    typical_readings,
)

ALL = "SELECT * FROM perf_stat(?)"
# pmu, event, modifier, value, unit, running_pct
TYPICAL = [
    (None, "task-clock", None, 1234.56, "msec", 100),
    (None, "page-faults", "u", 6207, None, 100),
    ("cpu_core", "cycles", None, 4963414681, None, 78.79),
    ("cpu_atom", "cycles", None, None, None, None),
    ("cpu", "event=0x3c,umask=0", "k", 12, None, 100),
    (None, "LLC-loads", None, None, None, None),
    ("power", "energy-pkg", None, 1.78, "Joules", 100),
    (None, "sched:sched_switch", None, 0, None, 100),
]
forms = pytest.mark.parametrize("form", STAT_FORMS.values(), ids=STAT_FORMS)


def typical(run=1, time_ns=None, cpu=None, variance=None):
    status = {"cpu_atom": "not counted", "LLC-loads": "not supported"}
    return [
        (
            run,
            time_ns,
            cpu,
            *row[:5],
            row[5] and variance,
            row[5],
            status.get(row[0] or row[1], "counted"),
        )
        for row in TYPICAL
    ]


def read(db, text, columns="*"):
    return tuples(db, f"SELECT {columns} FROM perf_stat(?)", text.encode())


def block(*lines):
    return " Performance counter stats for './app':\n\n" + "".join(f"{x}\n" for x in lines)


@forms
@pytest.mark.parametrize("locale", LOCALES)
def test_every_form_and_locale_with_every_option(db, form, locale):
    for cpu in (None, "CPU12", "S0-D0-C1", "N0", "io worker 1-4242"):
        for time, time_ns in ((None, None), (1.000354321, 1000354321)):
            for variance in (None, 12.05):
                text = form(typical_readings(cpu=cpu, time=time, variance=variance), locale)
                assert read(db, text) == typical(1, time_ns, cpu, variance), text


@forms
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_as_people_save_it(db, tmp_path, form, save):
    path = tmp_path / "計測 結果.txt"
    path.write_bytes(save(form(typical_readings(), "de_DE")))
    assert tuples(db, ALL, str(path)) == typical()


@forms
@pytest.mark.parametrize("between", ["", "# started on Mon Jan  5 10:00:00 2026\n\n", "done\n"])
@pytest.mark.parametrize("time", [None, 2.0])
def test_several_runs(db, form, between, time):
    later = typical_readings(time=time + 1) if time else []
    found = read(db, (between + form(typical_readings(time=time) + later)) * 3, "run")
    assert found == [(run,) for run in (1, 2, 3) for _ in range(16 if time else 8)]


def test_runs_in_different_forms(db):
    text = "".join(f"# started on Mon\n{form(typical_readings())}" for form in STAT_FORMS.values())
    assert read(db, text) == [row for run in range(1, 6) for row in typical(run)]


@forms
def test_an_event_in_two_groups_starts_no_run(db, form):
    events = ["cycles", "instructions", "cycles", "cache-misses"]
    assert read(db, form([Reading(e, 5) for e in events]), "run, event") == [(1, e) for e in events]


def test_the_totals_of_summary_are_a_run_of_their_own(db):
    text = stat_csv([Reading("cs", 2, time=1.0), Reading("cs", 3, time=2.0)])
    text += "         summary,5,,cs,100,100.00,,\n"
    assert read(db, text, "run, time_ns, value") == [(1, 10**9, 2), (1, 2 * 10**9, 3), (2, None, 5)]


@forms
def test_hidden_columns(db, form):
    text = form(typical_readings(cgroup="docker/web"))
    assert read(db, text, "status, cgroup, name")[2:6] == [
        ("counted", "docker/web", "cpu_core/cycles/"),
        ("not counted", "docker/web", "cpu_atom/cycles/"),
        ("counted", "docker/web", "cpu/event=0x3c,umask=0/k"),
        ("not supported", "docker/web", "LLC-loads"),
    ]


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("cpu_core/cycles/P", ("cpu_core", "cycles", "P")),
        ("cpu_core/cycles:u/", ("cpu_core", "cycles", "u")),
        ("cpu_core/cycles/:u", ("cpu_core", "cycles", "u")),
        ("cpu-clock:pppH", (None, "cpu-clock", "pppH")),
        ("syscalls:sys_enter_read:k", (None, "syscalls:sys_enter_read", "k")),
        ("unc_m_cas_count.rd [uncore_imc_0]", ("uncore_imc_0", "unc_m_cas_count.rd", None)),
        ("r01c2", (None, "r01c2", None)),
    ],
)
@forms
def test_event_names(db, form, name, parts):
    assert read(db, form([Reading(name, 1)]), "pmu, event, modifier") == [parts]


def test_a_second_metric_carries_the_percentages_but_a_topdown_line_does_not(db):
    text = block(
        "         4,299,124      instructions   #    1.12  insn per cycle",
        "                                       #    0.27  stalled cycles  ( +-  0.45% )  (61.20%)",
        "           843,665      branches       #  804.664 M/sec",
        "                                       #      8.5 %  tma_retiring       (50.17%)",
        "             TopdownL1 (cpu_core)      #     20.1 %  tma_backend_bound",
        "                                       #     30.4 %  tma_retiring       (12.50%)",
    )
    assert read(db, text, "value, variance_pct, running_pct") == [
        (4299124, 0.45, 61.2),
        (843665, None, 100),
    ]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (block("       3059.219862 task-clock    #    0.999 CPUs"), (3059.219862, "msec", 100)),
        (block("       3059.219862      task-clock (msec)   # 0.9"), (3059.219862, "msec", 100)),
        (block("     1,234,567,890 cycles    # 3.3 GHz    [83.33%]"), (1234567890, None, 83.33)),
        ("3059.219862,task-clock\n", (3059.219862, "msec", 100)),
        (block("        54,193,400      task-clock   # 0.5 CPUs"), (54193400, "ns", 100)),
        ("1234,,cycles\n", (1234, None, 100)),
        ("3059219862,,task-clock,3059219862,100.00,,\n", (3059219862, "ns", 100)),
    ],
)
def test_other_versions_of_perf(db, text, row):
    assert read(db, text, "value, unit, running_pct") == [row]


def test_rows_with_only_a_metric_are_no_counters(db):
    one = [Reading("instructions", 7)]
    metrics = ",,,,0.32,stalled cycles per insn\n,,,TopdownL1 (cpu_core),99,100.00,2.5,%  tma_x\n"
    assert read(
        db,
        stat_csv(one) + metrics,
        "value",
    ) == [(7,)]
    metric = '{"metric-value" : "0.32", "metric-unit" : "stalled cycles per insn"}\n'
    assert read(db, stat_json(one) + metric, "value") == [(7,)]


def test_output_after_a_block_with_no_elapsed_time(db):
    text = stat_text(typical_readings(), elapsed=None) + "42 widgets\n3 errors found\n"
    assert read(db, text) == typical()


def test_lines_copied_without_their_banner(db):
    assert read(db, text_line(Reading("cycles", 1234567), "en_US"), "value") == [(1234567,)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ";,")
def test_saved_again_by_a_german_spreadsheet(db, quoting, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows(
        [
            ["# started on Mon", *[""] * 9],
            ["0,25", "CPU0", "1.234,5", "msec", "task-clock", "5,1%", 99, "100", "0,3", "CPUs"],
            ["0,25", "CPU0", "6.207", "", "cpu/a=1,b=2/", "0%", 99, "78,5", 13, "K/sec"],
        ]
    )
    assert read(db, out.getvalue(), "time_ns, cpu, value, variance_pct, running_pct") == [
        (250000000, "CPU0", 1234.5, 5.1, 100),
        (250000000, "CPU0", 6207, 0, 78.5),
    ]


@pytest.mark.parametrize("row", ["6;;cpu/a=1;b=2/;99;100", '"6","","cpu/a=1","b=2/","99","100"'])
def test_an_event_that_a_spreadsheet_cut_at_its_commas(db, row):
    assert read(db, row + "\n", "name, value") == [("cpu/a=1,b=2/", 6)]


def test_json_written_again_by_another_program(db):
    objects = [json.loads(line) for line in stat_json(typical_readings()).splitlines()]
    compact = "".join(json.dumps(o, sort_keys=True, separators=",:") + "\n" for o in objects)
    assert read(db, compact) == read(db, json.dumps(objects)) == typical()
    assert "one whole JSON object a line" in error(db, ALL, json.dumps(objects, indent=1).encode())


def test_an_ambiguous_number_needs_decimal_mark(db):
    text = b"1.234;msec;task-clock;99;100\n"
    assert "line 1: '1.234' could hold" in error(db, ALL, text)
    sql = "SELECT value FROM perf_stat(?) WHERE decimal_mark = ?"
    assert (value(db, sql, text, "point"), value(db, sql, text, "comma")) == (1.234, 1234)


@forms
def test_a_cut_file_never_gives_another_value(db, form):
    text = form([Reading("task-clock", 1234.56, "msec"), Reading("dTLB-loads", 4963414681)])
    whole, refused = read(db, text, "event, value"), 0
    for size in range(len(text)):
        try:
            found = read(db, text[:size], "event, value")
        except db.Error:
            refused += 1
        else:
            assert found == whole[: len(found)], text[:size]
    assert refused > len(text) / 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (block(), "line 2: expected counters; the file seems cut short"),
        (block("                 1      cs") + "          4,96", "line 4: expected a count"),
        (block("             1,2x4      cycles   # 3 GHz"), "line 3: expected a count"),
        (block("             1,234      cycles   # 3 GHz  (78.7"), "line 3: expected a percentage"),
        ("1,,cs,9,100.00,,\nabc,,cycles,9,100.00,,\n", "line 2: expected a row of perf stat -x"),
        ("1,,cs,9,100.00,,\n12,,cycles,9", "line 2: expected a run time and a percentage"),
        ("1.5;msec;task-clock;9;100.00\n2,5;msec;task-clock;9;100\n", "line 2: expected a number"),
        ("1,,cs,9,100.00,,\nn/a,,r01c2,9,100.00,,\n", "line 2: expected a row of perf stat -x"),
        ("#N/A,,cpu/a=1,b=2/,9,100.00,,\n", "line 1: expected a row of perf stat -x"),
        ("115.480.173;5;;cs;9;100\n", "line 1: expected a time in seconds"),
        ('{"counter-value" : "12", "unit" : "", "ev', "line 1: expected one whole JSON object"),
        (block("       0.5 seconds time elapsed"), "it holds no counters"),
    ],
)
def test_damage_names_the_file_and_line(db, tmp_path, text, message):
    path = tmp_path / "stat.txt"
    path.write_text(text)
    found = error(db, ALL, str(path))
    assert f"stat.txt: {message}" in found
    assert "wrong kind of file" not in found


def test_a_long_script_is_refused_before_its_end(db):
    counters = stat_csv([Reading("cs", 1)])
    assert read(db, script(random_samples(10)) + counters, "value") == [(1,)]
    assert "wrong kind of file" in error(
        db, ALL, (script(random_samples(1000)) + counters).encode()
    )


@pytest.mark.parametrize("table", ["perf_stat", "perf_summary"])
def test_other_kinds_of_file(db, table):
    samples = random_samples(20)
    for text in ("", "10 cycles\n", "id,name,x,y\n1,a,b,5,6\n", script(samples), report(samples)):
        assert "wrong kind of file" in error(db, f"SELECT * FROM {table}(?)", text.encode())
