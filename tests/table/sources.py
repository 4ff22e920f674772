"""Tables of the catalogue with random arguments, each beside a stored copy of its rows."""

import re
import sqlite3
from dataclasses import dataclass, field

from support.host import tuples

# Values to try, beside the choices that kstats_help lists and the catalogue's valid call.
VALUES = {
    "after_profile": ["'after.sqlite'", "'rank0.sqlite'"],
    "factor": ["0", "0.5", "0.8"],
    "from_time": ["0", "'1ms'", "'20ms'"],
    "in_range": ["'forward'", "'*ward'"],
    "kernel": ["'softmax'", "'gemm'"],
    "profile": ["'main'", "'after.sqlite'", "'rank[01].sqlite'", "'rank[12].sqlite'"],
    "steps": ["'all'", "2"],
    "warmup": ["0", "1"],
}
FORMS = ["plain", "plain", "plain", "plain", "subquery", "cte", "view"]


def values_of(table, name):
    kind = table.arguments[name]
    if "," in kind:
        return [word if word.isdigit() else f"'{word}'" for word in kind.split(", ")]
    return VALUES.get(name) or ([table.value(name)] if name in table.required else [])


def parts_of(table):
    return [name for name in table.hidden_columns if name in table.arguments]


@dataclass
class Copy:
    name: str
    values: dict  # of each column that a query may read


@dataclass
class Source:
    """One mention of a table."""

    table: object
    alias: str
    arguments: dict  # name: the SQL of its one or two values
    split: list  # parts
    chosen: str | None  # a part that the copy is split by, and that the query has to choose
    copy: Copy
    form: str
    positional: int  # how many arguments stand in parentheses
    uses_or: bool  # for two values, in place of IN
    limited: bool = field(default=False, init=False)

    @property
    def columns(self):
        return [name for name in self.copy.values if name != self.chosen]

    def _conditions(self, prefix, stored):
        def give(name, values):
            if len(values) > 1 and not self.uses_or:
                return f'{prefix}"{name}" IN ({", ".join(values)})'
            return "(" + " OR ".join(f'{prefix}"{name}" = {value}' for value in values) + ")"

        given = [give(*pair) for pair in [*self.arguments.items()][self.positional :]]
        if self.split:
            parts = "any" if stored else ",".join(self.split)
            given.append(f"{prefix}split_by = '{parts}'")
        return " AND ".join(given) or "1"

    def _call(self, stored):
        values = [values[0] for values in self.arguments.values()][: self.positional]
        return (
            self.copy.name if stored else self.table.name + f"({', '.join(values)})" * any(values)
        )

    def select(self, stored):
        columns = ", ".join(f'"{name}"' for name in self.copy.values)
        sql = f"SELECT {columns} FROM {self._call(stored)} WHERE {self._conditions('', stored)}"
        return sql + " LIMIT -1" * self.limited

    def item(self, stored):
        """For FROM."""
        if self.form == "subquery":
            return f"({self.select(stored)}) AS {self.alias}"
        named = self._call(stored) if self.form == "plain" else f"{self.form}_{self.alias}"
        return f"{named} AS {self.alias}"

    def conditions(self, stored):
        """For WHERE or ON."""
        return self._conditions(f"{self.alias}.", stored) if self.form == "plain" else "1"


class Copies:
    """Stores each table once for each set of arguments, by the plainest of queries."""

    def __init__(self, db, fetched):
        """`fetched` keeps the rows for the next connection to the same files."""
        self.db, self.fetched, self.made = db, fetched, {}

    def get(self, table, arguments, split):
        """None where the table refuses these arguments."""
        key = repr((table.name, arguments, sorted(split)))
        if key not in self.made:
            if key not in self.fetched:
                self.fetched[key] = self._fetch(table, arguments, split)
            found = self.fetched[key]
            self.made[key] = found and self._store(table, *found, f"stored{len(self.made)}")
        return self.made[key]

    def _read(self, table, columns, arguments, split):
        settings = [[f"split_by = '{','.join(split)}'"] if split else []]
        for name, values in arguments.items():
            settings = [[*given, f'"{name}" = {value}'] for given in settings for value in values]
        names = ", ".join(f'"{name}"' for name in columns)
        sql = f"SELECT {names} FROM {table.name} WHERE "
        return [
            row for given in settings for row in tuples(self.db, sql + (" AND ".join(given) or "1"))
        ]

    def _fetch(self, table, arguments, split):
        types = dict.fromkeys(arguments, "BLOB") | table.types
        while True:
            try:
                return types, self._read(table, types, arguments, split)
            except sqlite3.OperationalError as refusal:
                unsplit = re.search(r"no single (\w+)", str(refusal))
                if not unsplit:
                    return None
                del types[unsplit[1]]

    def _store(self, table, types, rows, name):
        declared = ", ".join(f'"{column}" {kind}' for column, kind in types.items())
        self.db.execute(f"CREATE TEMP TABLE {name} ({declared}, split_by)")
        self.db.executemany(f"INSERT INTO {name} VALUES ({'?, ' * len(types)}'any')", rows)
        kept, values = tuples(self.db, f"SELECT * FROM {name}"), {}
        for at, (column, kind) in enumerate(types.items()):
            made = [row[at] for row in rows]
            if made == [row[at] for row in kept]:
                values[column] = made or [None]
            else:
                # Storing turns such a column's numerals into numbers.
                assert kind == "ANY", f"{table}.{column} holds what is not {kind}"
        return Copy(name, values)


def make_source(random, copies, table, alias):
    arguments = {}
    for name in table.arguments:
        values = values_of(table, name)
        if values and (
            name in table.required or random.random() < (0.6 if name == "profile" else 0.08)
        ):
            arguments[name] = random.sample(values, min(len(values), random.choice([1, 1, 1, 2])))
    parts = parts_of(table) if "split_by" in table.arguments else []
    split = random.sample(parts, min(len(parts), random.choice([0, 0, 1, 2])))
    copy = copies.get(table, arguments, split)
    if not copy:
        arguments, split = {name: [table.value(name)] for name in table.required}, []
        copy = copies.get(table, arguments, split)
        assert copy, f"{table.call()} fails"
    chosen = split.pop() if split and random.random() < 0.3 else None
    positional = 0
    for name in table.arguments:
        if len(arguments.get(name, [])) != 1 or random.random() < 0.25:
            break
        positional += 1
    form, uses_or = random.choice(FORMS), random.random() < 0.3
    return Source(table, alias, arguments, split, chosen, copy, form, positional, uses_or)
