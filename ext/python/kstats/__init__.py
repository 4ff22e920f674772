"""GPU profile statistics in SQL.

import kstats

print(kstats.summary("report.nsys-rep"))
db = kstats.connect("report.nsys-rep")
print(db.execute("SELECT label, share_pct FROM kernel_share").fetchall())
"""

from kstats._connect import connect, export
from kstats._library import load, loadable_path, queries

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "connect",
    "diff",
    "export",
    "load",
    "loadable_path",
    "on_trace_ready",
    "queries",
    "summary",
    "what_if",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kstats._answers import Answer, diff, on_trace_ready, summary, what_if
else:
    # Imported at first use, since the command has no need of them and must start quickly.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'kstats' has no attribute {name!r}")
        from kstats import _answers

        return getattr(_answers, name)

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})
