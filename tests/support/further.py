"""The closing queries of a screen that is made of plain tables."""

import re

import pytest

from support.host import rows

# A table, as queried, and the key under which the screen shows its first rows.
SHOWN = {
    "api_stats.*'os'": "os_calls",
    "api_stats": "calls",
    "memcpy_stats": "copies",
    "nvtx_stats": "ranges",
    "cpu_hotspots": "host_code",
    "perf_stat|perf_hotspots|line_profile": "rows",
}


def check_further(db, answer):
    """There are two or three, each has rows, and a whole table has those of the JSON `answer`.

    Returns their tables.
    """
    queries = [query["sql"] for query in answer["further"]]
    assert 2 <= len(set(queries)) == len(queries) <= 3
    for sql in queries:
        found = rows(db, sql)
        assert found, sql
        for pattern, key in SHOWN.items():
            if re.match(rf"SELECT \* FROM ({pattern})", sql):
                for shown in answer[key]:
                    same = ({name: row[name] for name in shown} for row in found)
                    assert pytest.approx(shown) in same, sql
                break
    return [re.search(r"FROM (\w+)", sql)[1] for sql in queries]
