"""Takes out of an Nsight Systems export what a program was given and what it printed.

Any of that may hold an access token, and no table of kstats reads it.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

# What TARGET_INFO_SYSTEM_ENV says of the machine. It has the environment too.
_MACHINE = """name IN ('Hostname', 'CpuCores', 'CpuSpeedMhz', 'CpuArchitecture', 'CpuDescription',
    'CpuInfo', 'GpuInfo', 'NicInfo', 'NvDriverVersion', 'CudaDriverVersion', 'HardwarePlatform',
    'SoftwarePlatform', 'OsDescription', 'KernelVersion')"""
_LAUNCH = """name LIKE '%ENV%' OR name LIKE '%ARGUMENT%'
    OR (name LIKE '%COMMAND%' AND value GLOB '*[ =]*')"""
# An environment is one string of NAME=VALUE, with NULs between. C++ has operator=.
_VARIABLES = """instr(CAST(value AS BLOB), x'00') OR (instr(value, '=') > 1
    AND substr(value, 1, instr(value, '=') - 1) NOT GLOB '*[^A-Za-z0-9_]*'
    AND value NOT GLOB 'operator=*')"""


def copy_without_secrets(export: Path, copy: Path) -> None:
    """Changes `export`. Only a fresh copy is sure to have none of the old bytes in spare room."""
    with closing(sqlite3.connect(export, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        sql = """SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
                 WHERE t.type = 'table'"""
        columns = set(db.execute(sql))
        for statement in _deletions(columns):
            db.execute(statement)
        db.execute("VACUUM INTO ?", [str(copy)])


def _deletions(columns: set[tuple[str, str]]) -> list[str]:
    statements = []
    if ("StringIds", "value") in columns:
        blank = "UPDATE StringIds SET value = '' WHERE"
        statements.append(f"{blank} ({_VARIABLES})")
        if ("NVTX_EVENTS", "textId") in columns:  # a range may be called batch=8
            statements[0] += " AND id NOT IN (SELECT textId FROM NVTX_EVENTS WHERE textId NOT NULL)"
        for table in ("ProcessStreams", "ANALYSIS_FILE"):
            if (table, "contentId") in columns:
                statements.append(f"{blank} id IN (SELECT contentId FROM {table})")
    for table in {table for table, _ in columns}:
        named = {(table, "name"), (table, "value")} <= columns
        quoted = '"' + table.replace('"', '""') + '"'
        if "ENV" in table.upper().split("_") or "ENVIRONMENT" in table.upper():
            statements.append(
                f"DELETE FROM {quoted} WHERE {f'({_MACHINE}) IS NOT 1' if named else 1}"
            )
        elif "META_DATA" in table.upper() and named:
            statements.append(f"DELETE FROM {quoted} WHERE {_LAUNCH}")
    return statements
