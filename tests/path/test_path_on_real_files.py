"""On every real file the path tiles the span, and a factor of 1 gives the recording back."""

import pytest
from support.host import rows, shared, tuples, value
from support.real_files import FILES, GLOBS

TILING = """
    SELECT min(start_ns), max(end_ns), min(duration_ns), total(start_ns != previous)
    FROM (SELECT *, lag(end_ns) OVER () AS previous FROM critical_segments(?) WHERE steps = ?)
"""


@pytest.mark.parametrize("name", FILES + GLOBS)
def test_the_path_tiles_the_span(db, name):
    path = str(shared(name))
    target = "kernel:" + value(db, "SELECT name FROM kernel_share(?) LIMIT 1", path)
    [(start, end, shortest, breaks)] = tuples(db, TILING, path, "all")
    assert shortest > 0
    assert breaks == 0
    sql = "SELECT sum(on_path_ns) FROM critical_path(?) WHERE steps = 'all'"
    assert value(db, sql, path) == end - start
    if name not in GLOBS:  # whose files are on several clocks
        sql = "SELECT min(start_ns), max(end_ns) FROM gpu_usage(?)"
        assert tuples(db, sql, path) == [(start, end)]

    for where in ("steps = 'all'", "1"):
        [same] = rows(db, f"SELECT * FROM what_if(?, 1, ?) WHERE {where}", target, path)
        assert same["predicted_ns"] == same["span_ns"]
        assert same["predicted_step_ns"] == same["step_ns"]
    assert same["span_ns"] == value(db, "SELECT sum(on_path_ns) FROM critical_path(?)", path)
