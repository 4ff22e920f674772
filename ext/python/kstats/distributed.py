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
from kstats._files import as_profile, each_once, is_pattern, listed, matches, passed_over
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
    as `warmup=5`, but for `file` and `split_by`. Warnings list the files that are passed
    over, and those that add no launch.
    """
    _partial.check_arguments(arguments)
    # sqlite3 would bind a NumPy integer as a BLOB.
    arguments = {
        name: int(value) if isinstance(value, Integral) else value
        for name, value in arguments.items()
    }
    given = listed(paths)
    files, passed = _list_files(given)
    mixed = len(given) > 1 or os.path.isdir(given[0])
    with Progress(f"reading {len(files)} profiles", shown=progress) as note:
        whole = _compute(client, files, arguments, mixed, note)
    if not whole.dists:
        reasons = [whole.empty[file] for file in files if file not in whole.passed]
        raise sqlite3.OperationalError([*reasons, whole.empty[files[0]]][0])
    if passed := passed | whole.passed:
        items = "; ".join(f"{path} is {reason}" for path, reason in passed.items())
        warnings.warn(printable(f"passed over: {items}"), stacklevel=2)
    if empty := [item for item in whole.empty.items() if item[0] not in whole.passed]:
        path, why = empty[0]
        message = f"{len(empty)} of {len(files)} files add no launch; in {path}, {why}"
        warnings.warn(printable(message), stacklevel=2)
    with closing(_partial.ready_to_finish(whole)) as db:
        parameters = {"method": arguments.get("method", "linear"), "split": whole.splits.pop()}
        return pd.read_sql(_partial.FINISH, db, params=parameters)


def _list_files(given: list[str]) -> tuple[list[str], dict[str, str]]:
    """Each file once, and those that are passed over. Absolute, as a worker has its own folder."""
    here = [path for path in given if is_pattern(path) or os.path.exists(path)]
    files = matches(as_profile(here)) if here else []
    passed = passed_over(as_profile(here)) if here else {}
    # The others may exist only where they will be read.
    files += sorted(set(given) - set(here))
    absolute = {os.path.abspath(path): reason for path, reason in passed.items()}
    return each_once(map(os.path.abspath, files)), absolute


def _compute(
    client: Any, files: list[str], arguments: _partial.Arguments, mixed: bool, note: Progress
) -> _partial.Partial:
    # Not pure, so that Dask keeps no answer for a file that is later recorded again.
    leaves = client.map(_partial.reduce_file, files, arguments=arguments, mixed=mixed, pure=False)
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
