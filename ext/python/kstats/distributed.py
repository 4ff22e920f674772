"""kernel_stats over more profiles than one machine should read, on a Dask cluster.

Each worker reduces a file to one `dist` BLOB a kernel. These merge without loss, so the answer is
exactly that of `kernel_stats('rank*.sqlite')`.
"""

from __future__ import annotations

import os
import sqlite3
import warnings
from contextlib import closing
from numbers import Integral
from typing import TYPE_CHECKING, Any

from kstats import _partial
from kstats._files import each_once, is_several, listed, matches
from kstats._printable import printable
from kstats._progress import Progress

if TYPE_CHECKING:
    from kstats._files import AnyPaths

try:
    import pandas as pd
    from distributed import Client, as_completed
except ImportError as error:
    raise ImportError(
        f"{error}; kstats.distributed needs: pip install pandas distributed"
    ) from error

__all__ = ["kernel_stats"]

_FAN_IN = 8


def kernel_stats(
    paths: AnyPaths,
    client: Client,
    *,
    progress: bool = True,
    **arguments: str | float,
) -> pd.DataFrame:
    """The rows of `kernel_stats` over all the files, which the workers must be able to read.

    `paths` is a folder, a pattern, or a list of those and files. `arguments` are the table's, such
    as `warmup=5`, but for `file` and `split_by`. A file that adds no launch gets a warning.
    """
    _partial.check_arguments(arguments)
    # sqlite3 would bind a NumPy integer as a BLOB.
    arguments = {
        name: int(value) if isinstance(value, Integral) else value
        for name, value in arguments.items()
    }
    files = _list_files(paths)
    with Progress(f"reading {len(files)} profiles", shown=progress) as note:
        whole = _compute(client, files, arguments, note)
    if not whole.dists:
        raise sqlite3.OperationalError(whole.empty[files[0]])
    if whole.empty:
        path, why = next(iter(whole.empty.items()))
        message = f"{len(whole.empty)} of {len(files)} files add no launch; in {path}, {why}"
        warnings.warn(printable(message), stacklevel=2)
    with closing(_partial.ready_to_finish(whole)) as db:
        parameters = {"method": arguments.get("method", "linear"), "split": whole.splits.pop()}
        return pd.read_sql(_partial.FINISH, db, params=parameters)


def _list_files(paths: AnyPaths) -> list[str]:
    """Absolute, as a worker has its own current folder, and each file once."""
    given = listed(paths)
    files = [file for path in given for file in (matches(path) if is_several(path) else [path])]
    return each_once(map(os.path.abspath, files))


def _compute(
    client: Any, files: list[str], arguments: _partial.Arguments, note: Progress
) -> _partial.Partial:
    # Not pure, so that Dask keeps no answer for a file that is later recorded again.
    leaves = client.map(_partial.reduce_file, files, arguments=arguments, pure=False)
    root = _merge_in_a_tree(client, leaves)
    # Only this holds the leaves now, so the cluster can forget each once it is merged.
    arrivals = as_completed(leaves, loop=client.loop)  # type: ignore[no-untyped-call, unused-ignore]
    del leaves
    try:
        for count, leaf in enumerate(arrivals, 1):
            if leaf.status == "error":
                leaf.result()
            note.update(f"{count} of {len(files)}")
        whole: _partial.Partial = root.result()
        return whole
    finally:
        # Dask drops the tasks that nobody waits for. A traceback would keep these waiting.
        for future in [root, *arrivals.futures]:
            future.release()


def _merge_in_a_tree(client: Any, level: list[Any]) -> Any:
    while len(level) > 1:
        groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
        level = [client.submit(_partial.merge, *group, pure=False) for group in groups]
    return level[0]
