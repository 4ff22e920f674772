"""The page scan, the SQL scan and plain SQL agree on every way that SQLite can store a table."""

import random
import shutil
import sqlite3
import subprocess
import sys

import pytest
from support.host import connect, edit, error, load, tuples, value
from support.profiles import KERNELS, Profile

OURS = "SELECT name, calls, total_ns, min_ns, max_ns FROM kernel_stats('main') ORDER BY name"
DETAILED = """SELECT *, dist FROM kernel_stats('main')
              WHERE warmup = 5 AND split_by = 'pid,device,stream,shape'"""
PLAIN = f"""SELECT value, count(*), sum(end - start), min(end - start), max(end - start)
            FROM main.{KERNELS} JOIN StringIds ON id = demangledName GROUP BY 1 ORDER BY 1"""
CORE = "start INTEGER, end INTEGER, demangledName INTEGER"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    chance = random.Random(1)
    profile = Profile(tmp_path_factory.mktemp("forms") / "original.sqlite")
    for _ in range(8000):
        # Integers of every stored width, both signs, and the constants 0 and 1.
        start = chance.choice([-1, 1]) * chance.randrange(
            2 ** chance.choice([1, 7, 15, 23, 31, 47, 60])
        )
        profile.kernel(
            f"k{chance.randrange(200)}",
            start,
            start + 1 + chance.randrange(10**6),
            device=chance.randrange(3),
        )
    return profile.save()


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "copy.sqlite")


def check(db, scan, reason=""):
    info = dict(tuples(db, "SELECT key, value FROM profile_info('main')"))
    assert info["scan"] == scan, info["scan_reason"]
    assert reason in info["scan_reason"]
    value(db, "SELECT kstats_config('scan', 'sql')")
    detailed = tuples(db, DETAILED)
    assert tuples(db, OURS) == tuples(db, PLAIN)
    value(db, "SELECT kstats_config('scan', 'auto')")
    for threads in (1, 2, 3, 8):
        value(db, "SELECT kstats_config('threads', ?)", threads)
        assert tuples(db, DETAILED) == detailed


def rebuilt(columns, values="start, end, demangledName", options="", where="1"):
    return f"""ALTER TABLE {KERNELS} RENAME TO old; CREATE TABLE {KERNELS} ({columns}) {options};
               INSERT INTO {KERNELS} SELECT {values} FROM old WHERE {where};"""


FORMS = {
    "plain": ("", "pages"),
    **{
        f"page size {size}": (f"PRAGMA page_size = {size}; VACUUM", "pages")
        for size in (512, 1024, 32768, 65536)
    },
    "pointer maps": ("PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL; VACUUM", "pages"),
    "deleted and grown rows": (
        f"DELETE FROM {KERNELS} WHERE rowid % 3 = 0; UPDATE {KERNELS} SET contextId = 1 << 60",
        "pages",
    ),
    "extreme rowids": (
        f"UPDATE {KERNELS} SET rowid = -rowid * 1000000000000000 WHERE rowid % 2",
        "pages",
    ),
    "one page": (f"DELETE FROM {KERNELS} WHERE rowid > 9", "pages"),
    "covering index": (f"CREATE INDEX i ON {KERNELS} (end, start, demangledName)", "pages"),
    "newer exporter": (f"ALTER TABLE {KERNELS} ADD COLUMN more TEXT", "pages"),
    "moved columns": (
        rebuilt(
            "note TEXT, demangledName INT, r REAL, end INT, start INT",
            "hex(zeroblob(rowid % 90)), demangledName, 0.5, end, start",
        ),
        "pages",
    ),
    "long header": (
        rebuilt(
            "".join(f"c{i} INT, " for i in range(140)) + CORE,
            "1, " * 140 + "start, end, demangledName",
        ),
        "pages",
    ),
    "overflow after": (
        rebuilt(
            CORE + ", b BLOB", "start, end, demangledName, zeroblob(rowid % 100 / 99 * rowid * 3)"
        ),
        "pages",
    ),
    "overflow before": (
        rebuilt("b BLOB, " + CORE, "zeroblob(rowid / 7990 * 9000), start, end, demangledName"),
        "sql",
    ),
    "short records": (
        rebuilt(CORE) + f"ALTER TABLE {KERNELS} ADD COLUMN deviceId INTEGER DEFAULT 4",
        "sql",
    ),
    "unread rowid alias": (
        rebuilt("n INTEGER PRIMARY KEY, " + CORE, "rowid, start, end, demangledName"),
        "pages",
    ),
    "rowid alias": (
        rebuilt(
            "start INTEGER PRIMARY KEY, end INTEGER, demangledName INTEGER",
            "rowid, rowid + end - start, demangledName",
        ),
        "pages",
    ),
    "descending key, which is no alias": (
        rebuilt(
            "start INTEGER PRIMARY KEY DESC, end INTEGER, demangledName INTEGER",
            "3 * rowid, 3 * rowid + end - start, demangledName",
        ),
        "pages",
    ),
    "key of two columns": (
        rebuilt(
            CORE + ", PRIMARY KEY (start, demangledName)",
            "3 * rowid, 3 * rowid + end - start, demangledName",
        ),
        "pages",
    ),
    "without rowid": (
        rebuilt(
            CORE + ", n INTEGER PRIMARY KEY", "start, end, demangledName, rowid", "WITHOUT ROWID"
        ),
        "sql",
    ),
    "generated column": (
        rebuilt(
            "start INTEGER, end INTEGER AS (start + d), d INTEGER, demangledName INTEGER",
            "start, end - start, demangledName",
        ),
        "sql",
    ),
    "real columns": (
        rebuilt("start REAL, end REAL, demangledName REAL", where="abs(start) < 1e15"),
        "sql",
    ),
    "wal": ("PRAGMA journal_mode = WAL", "sql"),
}


# Each shares the pages among threads in its own way, or makes one of them give up.
THREADED = {"plain", "page size 512", "page size 65536", "pointer maps", "one page", "wal"}
THREADED |= {"overflow after", "overflow before", "short records"}


@pytest.mark.parametrize(
    "form", [pytest.param(form, marks=[pytest.mark.threads] * (form in THREADED)) for form in FORMS]
)
def test_form(path, form):
    script, scan = FORMS[form]
    edit(path, script)
    check(connect(path), scan)


def test_utf16(profile):
    check(connect(profile.kernels("ядро", range(1, 900)).save("encoding = 'UTF-16be'")), "pages")


def test_reserved_bytes(path, tmp_path):
    # An empty database's header is edited, and SQLite then keeps its reserve.
    target = tmp_path / "reserved.sqlite"
    edit(target, "PRAGMA page_size = 4096; PRAGMA user_version = 1")
    header = bytearray(target.read_bytes())
    header[20] = 32
    header[105:107] = (4096 - 32).to_bytes(2, "big")
    target.write_bytes(header)
    edit(
        target,
        f"ATTACH '{path}' AS s;"
        + "".join(f"CREATE TABLE {t} AS SELECT * FROM s.{t};" for t in (KERNELS, "StringIds")),
    )
    check(connect(target), "sql", "reserved")


def test_commits_that_are_only_in_the_wal(path):
    writer = sqlite3.connect(path)
    writer.executescript(f"PRAGMA journal_mode = WAL; UPDATE {KERNELS} SET end = end + 5")
    check(connect(path), "sql", "WAL")
    assert tuples(connect(), OURS.replace("'main'", "?"), str(path)) == tuples(writer, PLAIN)


@pytest.mark.parametrize("options", ["", "?nolock=1", "?vfs=unix-none"])
def test_own_uncommitted_writes(path, options):
    if "unix" in options and sys.platform == "win32":
        pytest.skip("a Unix VFS")
    db = load(sqlite3.connect(path.as_uri() + options, uri=True))
    db.execute(f"UPDATE {KERNELS} SET end = end + 5 WHERE rowid < 50")
    check(db, "sql", "uncommitted")


def test_inside_a_savepoint(path):
    db = load(sqlite3.connect(path))
    db.execute("SAVEPOINT browser")
    check(db, "pages")


def test_a_temp_table_of_the_same_name_is_not_the_profile(path):
    db = connect(path)
    db.execute(f"CREATE TEMP TABLE {KERNELS} AS SELECT * FROM main.{KERNELS} LIMIT 3")
    check(db, "pages")


@pytest.mark.threads
def test_immutable(path):
    check(load(sqlite3.connect(path.as_uri() + "?immutable=1", uri=True)), "pages")


def test_in_memory(path):
    db = connect()
    sqlite3.connect(path).backup(db)
    check(db, "sql", "memory")


@pytest.mark.skipif(
    sqlite3.sqlite_version_info < (3, 36) or sys.version_info < (3, 11), reason="no deserialize"
)
@pytest.mark.threads
def test_deserialized(path):
    db = connect()
    db.deserialize(path.read_bytes())
    check(db, "pages")


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
@pytest.mark.threads
def test_a_file_replaced_while_open(path, profile):
    db = connect(path)
    before = tuples(db, PLAIN)
    profile.kernels("other", range(1, 9000)).save().replace(path)
    assert tuples(db, OURS) == before


@pytest.mark.parametrize(
    ("stored", "shown"), [("1.5", "the REAL 1.5"), ("'soon'", "the text soon"), ("x'00'", "a BLOB")]
)
@pytest.mark.threads
def test_other_values_in_an_integer_column(path, stored, shown):
    edit(path, f"UPDATE {KERNELS} SET end = {stored} WHERE rowid = 7000")
    assert f"{KERNELS}.end holds {shown} where an integer belongs" in error(connect(path), OURS)


@pytest.mark.parametrize(
    ("verdict", "message"),
    [(sqlite3.SQLITE_DENY, "prohibited"), (sqlite3.SQLITE_IGNORE, "impossible timestamps")],
)
def test_an_authorizer_is_obeyed(path, verdict, message):
    db = connect(path)
    db.set_authorizer(
        lambda action, table, column, *_: (
            verdict
            if (action, table, column) == (sqlite3.SQLITE_READ, KERNELS, "end")
            else sqlite3.SQLITE_OK
        )
    )
    assert message in error(db, OURS)


def test_the_hosts_lock_survives_a_scan(path):
    db = connect(path)
    db.execute("BEGIN")
    assert tuples(db, OURS) == tuples(db, OURS.replace("'main'", "?"), str(path))
    write = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN EXCLUSIVE')"
    )
    writer = subprocess.run(
        [sys.executable, "-c", write, str(path)], capture_output=True, text=True
    )
    assert "database is locked" in writer.stderr


@pytest.mark.parametrize("script", ["", "PRAGMA journal_mode = WAL"])
def test_reading_a_path_leaves_no_trace(path, script):
    edit(path, script)
    before = path.read_bytes()
    assert value(connect(), "SELECT sum(calls) FROM kernel_stats(?)", str(path)) == 8000
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("missing", [1, 4096, 100_000])
@pytest.mark.threads
def test_a_truncated_file(path, missing):
    path.write_bytes(path.read_bytes()[:-missing])
    assert "copy.sqlite: the file is damaged or cut short" in error(
        connect(), "SELECT * FROM kernel_stats(?)", str(path)
    )


def test_a_wiped_page(path):
    content = bytearray(path.read_bytes())
    content[40 * 4096 : 41 * 4096] = bytes(4096)
    path.write_bytes(content)
    assert "damaged" in error(connect(path), OURS)
