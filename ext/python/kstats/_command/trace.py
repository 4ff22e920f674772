"""kstats trace"""

from __future__ import annotations

import os
import sqlite3
import zlib
from contextlib import suppress

from kstats._command import files
from kstats._command.session import CommandError, open_session, readable
from kstats._files import files_matching

_MARK = b'{"generator":"kstats '
_GZIP = 31
_TAKES = (
    "--where takes the arguments of profile_trace, each as `name = value`, such as steps = 7 or "
    "steps = '3-9'"
)


def run(profile: list[str], where: str | None, output: str | None) -> int:
    name = output or files.default_name(profile, "trace", ".perfetto.json.gz")
    files.check_replaceable(name, "trace", _is_ours)
    file = readable(profile)
    _check_not_read(name, file)
    sql = f"SELECT CAST(json AS BLOB) FROM profile_trace(:file) WHERE ({where or 1}\n)"
    try:
        traces = open_session(file)[0].execute(sql, {"file": file}).fetchmany(2)
    except sqlite3.OperationalError as error:
        if "no such column" not in str(error) and "is an argument" not in str(error):
            raise
        traces = []
    if len(traces) != 1:
        raise CommandError(f"a trace cannot take {where}; {_TAKES}")
    [[content]] = traces
    if name.endswith(".gz"):
        packer = zlib.compressobj(wbits=_GZIP)
        content = packer.compress(content) + packer.flush()
    files.write(name, [content], announce=True)
    return 0


def _is_ours(head: bytes) -> bool:
    with suppress(zlib.error):
        head = zlib.decompressobj(wbits=_GZIP).decompress(head, len(_MARK))
    return head.startswith(_MARK)


def _check_not_read(name: str, profile: str | bytes) -> None:
    """A trace that kstats wrote can be the profile too."""
    if name == files.STDOUT or not os.path.exists(name) or isinstance(profile, bytes):
        return
    for path in files_matching(profile):
        if os.path.samefile(name, path):
            raise CommandError(f"{name} is the profile itself; name another file with -o")
