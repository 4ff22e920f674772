"""GPU profile statistics in SQL.

import kstats

db = kstats.connect("report.nsys-rep")
print(db.execute("SELECT label, share_pct FROM kernel_share").fetchall())
"""

from kstats._connect import connect, export
from kstats._library import load, loadable_path, queries

__version__ = "0.3.0"
__all__ = ["connect", "export", "load", "loadable_path", "queries"]
