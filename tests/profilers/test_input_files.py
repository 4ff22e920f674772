"""What all readers share: paths and BLOBs, encodings, limits and the decimal mark."""

import gzip
import os
import sqlite3
import subprocess
import sys

import pytest
from support.host import connect, error, tuples, value
from support.lprof import listing, lprof
from support.ncu import Launch, details_csv, details_text, measured, raw_csv, raw_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
WRONG_KIND = "wrong kind of file"
NAME = "核<😀>(é)"
LAUNCHES = [measured(name=NAME), measured(85.25, 1.97, us=628.03)]
TIMINGS = {("単語.py", 1, "数"): [(2, 3, 4500)]}
KERNELS = "SELECT name, duration_ns, bound FROM ncu_kernels(?)"
KERNEL_ROWS = [(NAME, 89860, "memory"), (LAUNCHES[1].name, 628030, "compute")]
CASES = {
    **{
        write.__name__: (write(*LAUNCHES), KERNELS, KERNEL_ROWS)
        for write in (details_csv, raw_csv, details_text)
    },
    "listing": (
        listing(TIMINGS, "def 数():\n    x = '😀'\n"),
        "SELECT file, function, hits, time_ns, source FROM line_profile(?)",
        [("単語.py", "数", 3, 4500, "    x = '😀'")],
    ),
}
NOISE = '出力: 1,234\n 50%|##\r100%|####\n"an open quote\nTotal time: 3 s\n'
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "crcrlf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16_be_bom": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "colours": lambda text: text.replace("\n", "\x1b(B\x1b[m\n\x1b[1;36m").encode(),
    "links": lambda text: text.replace("\n", "\x1b]8;;a\x1b\\\x1b]8;;\x07\n").encode(),
    "web_page": lambda text: text.replace(" ", "\xa0").encode(),
    "noise": lambda text: (NOISE + text + NOISE).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip_members": lambda text: b"".join(
        gzip.compress(half.encode("utf-16-le")) for half in ("\ufeff" + text[:99], "", text[99:])
    ),
    "shift_jis_noise": lambda text: NOISE.encode("shift_jis") + text.encode(),
}


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("case", CASES)
def test_a_file_as_saved_gives_the_same_rows(db, tmp_path, case, save):
    text, sql, expected = CASES[case]
    path = tmp_path / "プロファイル 结果.txt"
    path.write_bytes(SAVED[save](text))
    assert tuples(db, sql, str(path)) == expected
    assert tuples(db, sql, path.read_bytes()) == expected


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("case", CASES)
def test_utf16_needs_its_mark(db, case, encoding):
    text, sql, _ = CASES[case]
    assert "UTF-16 with no byte order mark" in error(db, sql, text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_and_line_ends_may_straddle_the_read_buffer(db, encoding):
    text = details_csv(*LAUNCHES).replace("\n", "\r\n") + '"0","77"\r\n'
    chunk = 65536 // len("x".encode(encoding.replace("16", "16-le")))
    for padding in range(chunk - text.index(NAME) - 12, chunk - text.index("\r") + 2):
        padded = "x" * padding + "\r\n" + text
        assert tuples(db, KERNELS, padded[:-10].encode(encoding)) == KERNEL_ROWS
        assert "line 13: " in error(db, KERNELS, padded.encode(encoding))


@pytest.mark.parametrize(
    "bad",
    [b"\xff", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe0\x80\x80", b"\xe6\xa0"],
)
def test_bytes_that_are_not_utf8_never_reach_sql(db, bad):
    content = details_csv(measured(name="a?b")).encode().replace(b"?", bad)
    assert value(db, "SELECT name FROM ncu_kernels(?)", content) == "a" + "\ufffd" * len(bad) + "b"


def test_half_a_utf16_pair_is_replaced(db):
    content = details_csv(measured(name="a\ud83db")).encode("utf-16", "surrogatepass")
    assert value(db, "SELECT name FROM ncu_kernels(?)", content) == "a\ufffdb"


def values(db, *cells, condition="1"):
    launch = Launch(metrics=[("S", f"m{n}", "cycle", cell) for n, cell in enumerate(cells)])
    sql = f"SELECT value FROM ncu_metrics(?) WHERE {condition}"
    return [found for [found] in tuples(db, sql, details_csv(launch).encode())]


@pytest.mark.parametrize(
    "cells",
    [
        ("628032", "12345678.46", "0.125", "-7.5"),
        ("628,032", "12,345,678.46", "0.125", "-7.5"),
        ("628.032", "12.345.678,46", "0,125", "-7,5"),
        ("6,28,032", "1,23,45,678.46", "0.125", "-7.5"),
        ("6.28032e+05", "1.234567846E7", "125e-3", "\u22127.5"),
        *[(f"628{c}032", f"12{c}345{c}678,46", "0,125", "-7,5") for c in " \xa0\u202f"],
        *[(f"628{c}032", f"12{c}345{c}678.46", "0.125", "-7.5") for c in "'\u2019"],
    ],
)
def test_numbers_in_every_locale(db, cells):
    assert values(db, *cells) == [628032, 12345678.46, 0.125, -7.5]


@pytest.mark.parametrize(
    ("later", "first"),
    [
        ("0.5", 1.234),
        ("1,234,567", 1.234),
        ("1234.567", 1.234),
        ("0,500", 1234),
        ("1.234.567", 1234),
    ],
)
def test_a_later_number_settles_an_earlier_one(db, later, first):
    assert values(db, "1.234", later)[0] == first


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("89.856000", "8.754", "12,19"), [89.856, 8754, 12.19]),
        (("89.856000", "8.754"), [89.856, 8754]),
        (("30.217957", "8,754"), [30.217957, 8754]),
        (("30.217957", "8.754", "12.19"), [30.217957, 8.754, 12.19]),
    ],
)
def test_ncus_six_decimals_ignore_the_locale(db, cells, expected):
    assert values(db, *cells) == expected


def test_an_ambiguous_file_needs_the_argument(db):
    with pytest.raises(sqlite3.Error, match=r"line 3: '8\.754' could hold"):
        values(db, "30.217957", "8.754")
    with pytest.raises(sqlite3.Error, match=r"line 3: '628\.032' .* decimal_mark = 'point'"):
        values(db, "12", "628.032", "1 000")
    assert values(db, "628.032", condition="decimal_mark = 'point'") == [628.032]
    assert values(db, "628.032", condition="decimal_mark = 'comma'") == [628032]


def test_two_decimal_marks_are_an_error(db):
    with pytest.raises(sqlite3.Error, match=r"line 3: .* decimal point, as on line 2, found '2,5'"):
        values(db, "1.5", "2,5")
    with pytest.raises(sqlite3.Error, match=r"line 2: .* decimal comma, as decimal_mark says"):
        values(db, "1.5", condition="decimal_mark = 'comma'")


@pytest.mark.parametrize("cell", ["1.2.3", "1,23,4", "12 34", "1,234 567", "5x", "1e999", "Jul 57"])
def test_a_spoilt_number_is_an_error(db, cell):
    with pytest.raises(sqlite3.Error, match=f"line 2: expected a number, found '{cell}'"):
        values(db, cell)


def test_more_digits_than_64_bits_hold(db):
    cells = ["18446744073709551616000", "1844674407370955161600.123456", "0." + "3" * 40]
    assert values(db, *cells) == pytest.approx([float(cell) for cell in cells], rel=1e-15)


@pytest.mark.parametrize("table", ["ncu_metrics", "ncu_kernels", "line_profile"])
@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (b"", "it is empty"),
        (b"just some\ntext\n", "expected "),
        (b"Time,Kernel Name\n1,k\n", "expected "),
        (b"\x7fELF\2\1\1\0\0\0\0\0\0", "binary data"),
        (b"SQLite format 3\0", "kernel_stats"),
        (b"PERFILE2h\0", "perf script -i FILE"),
        (b"NVR\0\2\0", "ncu --import FILE --csv"),
        (gzip.compress(b""), "it is empty"),
        (gzip.compress(b"PERFILE2h\0"), "unpack it"),
        (b"\x28\xb5\x2f\xfd\0", "unpack it"),
    ],
)
def test_another_kind_of_file(db, table, content, hint):
    message = error(db, f"SELECT * FROM {table}(?)", content)
    assert message.startswith(f"{table}: the BLOB: {WRONG_KIND}: ")
    assert hint in message


def test_gzip_reaches_every_reader(db):
    assert tuples(db, "SELECT hits FROM line_profile(?)", gzip.compress(lprof(TIMINGS))) == [(3,)]
    folded = "".join(f"main;work{n % 7};leaf{n} 2\n" for n in range(20000)).encode()
    assert value(db, "SELECT sum(samples) FROM perf_hotspots(?)", gzip.compress(folded)) == 40000


def test_damaged_gzip(db):
    whole = gzip.compress(details_csv(*LAUNCHES).encode())
    for size in (2, 11, len(whole) // 2, len(whole) - 1):
        assert "cut short" in error(db, KERNELS, whole[:size])
    assert "incorrect data check" in error(db, KERNELS, whole[:-8] + bytes(4) + whole[-4:])
    assert "two processes" in error(db, KERNELS, whole + whole[20:])


def test_readers_refuse_each_others_files(db):
    for content in (lprof(TIMINGS), CASES["listing"][0].encode()):
        assert WRONG_KIND in error(db, KERNELS, content)
    for write in (details_csv, raw_text):
        assert WRONG_KIND in error(db, "SELECT * FROM line_profile(?)", write(*LAUNCHES).encode())


def test_the_command_for_a_report_quotes_its_path(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-a $b.ncu-rep").write_bytes(b"NVR\0")
    assert "ncu --import ./'-a $b.ncu-rep' --csv" in error(db, KERNELS, "-a $b.ncu-rep")


@pytest.mark.once
def test_limits(db):
    long_line = b"x" * (16 * 2**20 + 1) + b"\n"
    content = details_csv(*LAUNCHES).encode()
    assert tuples(db, KERNELS, long_line[1:] + content) == KERNEL_ROWS
    assert "line 12: longer than the limit of 16 MiB" in error(db, KERNELS, content + long_line)
    assert WRONG_KIND in error(db, KERNELS, long_line + content)
    assert "none in the first 64 MiB" in error(db, KERNELS, long_line[2**20 :] * 5 + content)


def test_nul_bytes_in_a_known_file_are_damage(db):
    message = error(db, KERNELS, details_csv(*LAUNCHES).encode() + b"\0" * 9)
    assert "line 12: expected text, found NUL bytes" in message


def test_paths_that_are_no_files(db, tmp_path):
    assert error(db, KERNELS, "absent.csv") == "ncu_kernels: absent.csv: no such file"
    assert "path is empty" in error(db, KERNELS, "")
    assert "CAST(content AS BLOB)" in error(db, KERNELS, details_csv(*LAUNCHES))
    assert "it is a folder, a pipe or a device" in error(db, KERNELS, str(tmp_path))


@posix_only
def test_a_fifo_does_not_hang(db, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "a pipe" in error(db, KERNELS, str(tmp_path / "pipe"))


@posix_only
def test_a_link_is_followed_and_the_file_closed(db, tmp_path):
    (tmp_path / "real.csv").write_text(details_csv(*LAUNCHES))
    (tmp_path / "link.csv").symlink_to("real.csv")
    before = len(os.listdir("/dev/fd"))
    assert tuples(db, KERNELS, str(tmp_path / "link.csv")) == KERNEL_ROWS
    assert len(os.listdir("/dev/fd")) <= before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.csv", "real.csv"]


@posix_only
def test_naming_an_open_database_keeps_its_lock(profile):
    path = profile.kernel("k", 1, 2).save()
    db = connect(path)
    db.execute("BEGIN")
    tuples(db, "SELECT * FROM StringIds")
    assert "SQLite database" in error(db, KERNELS, str(path))
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN EXCLUSIVE')"
    other = subprocess.run([sys.executable, "-c", write, path], capture_output=True, text=True)
    assert "database is locked" in other.stderr


def test_a_stored_view_cannot_read_files(db):
    db.execute("CREATE VIEW leak AS SELECT * FROM line_profile('x')")
    assert "unsafe use" in error(db, "SELECT * FROM leak")


def test_reading_notices_an_interrupt(db, tmp_path):
    # Were the interrupt missed, reading would reach the NUL and report that instead.
    path = tmp_path / "long.csv"
    path.write_bytes(details_csv(*LAUNCHES).encode() + b"x\n" * 1_000_000 + b"\0")
    started = []  # kstats asks by running a statement of its own
    db.set_trace_callback(started.append)
    db.set_progress_handler(lambda: len(started) > 1, 1)
    assert "interrupted" in error(db, KERNELS, str(path))
