"""Builds a random query, to be written once over the tables and once over their stored copies."""

import re
import sqlite3
from dataclasses import dataclass

from sources import make_source

JOINS = [",", "JOIN", "JOIN", "CROSS JOIN", "LEFT JOIN", "LEFT JOIN"]
if sqlite3.sqlite_version_info >= (3, 39):
    JOINS += ["RIGHT JOIN", "FULL JOIN"]
CTE_HINTS = [""]
if sqlite3.sqlite_version_info >= (3, 35):
    CTE_HINTS += ["MATERIALIZED", "NOT MATERIALIZED"]

TIMES = ["start_ns", "end_ns", "time_ns"]

# The columns of a user's own table, which all get the same values.
KINDS = {
    "untyped": "",
    "as_text": "TEXT",
    "as_number": "NUMERIC",
    "as_real": "REAL",
    "any_case": "TEXT COLLATE NOCASE",
    "by_initial": "TEXT COLLATE initial",
}


def compare_initials(a, b):
    """A collation under which very different texts are equal."""
    return (a[:1] > b[:1]) - (a[:1] < b[:1])


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else repr(value)


@dataclass
class Own:
    """A stored table of values like those in one column of a source."""

    alias: str
    column: str
    values: list
    indexed: str | None


class Query:
    def __init__(self, random, copies, tables, first):
        self.random, self.copies, self.tables = random, copies, tables
        self.sources, self.own_tables, self.parameters = [], [], {}
        self.hint = random.choice(CTE_HINTS)
        self.ordered = False
        self.template = self._statement(first)

    def _chance(self, probability):
        return self.random.random() < probability

    def _source(self, table):
        self.sources.append(make_source(self.random, self.copies, table, f"t{len(self.sources)}"))
        return self.sources[-1]

    def _partner(self, source):
        """Mostly one that has a column in common."""
        column = self._column(source)
        alike = [table for table in self.tables if column in table.columns + table.hidden_columns]
        return self._source(
            self.random.choice(alike if alike and self._chance(0.7) else [source.table])
        )

    def _column(self, source):
        keys = {
            "name",
            "label",
            "file",
            "device",
            "stream",
            "nvtx",
            *TIMES,
            *source.split,
            *source.arguments,
        }
        favourites = [name for name in source.columns if name in keys]
        return self.random.choice(
            favourites if favourites and self._chance(0.6) else source.columns
        )

    def _value(self, source, column):
        """One of the column's, or one that equals it under some affinity or collation, or not."""
        value = self.random.choice(source.copy.values[column])
        if self._chance(0.65):
            return value
        if isinstance(value, str):
            return self.random.choice([value.upper(), f"{value} ", f"{value}x", None, 7])
        if isinstance(value, int | float):
            return self.random.choice(
                [str(value), f" {value} ", float(value), value + 1, None, "x"]
            )
        return value

    def _constant(self, source, column):
        value = self._value(source, column)
        if self._chance(0.8):
            return literal(value)
        self.parameters[f"p{len(self.parameters)}"] = value
        return f":p{len(self.parameters) - 1}"

    def _own(self, source, column):
        values = [self._value(source, column) for _ in range(self.random.randint(1, 6))]
        indexed = self.random.choice([None, None, *KINDS])
        self.own_tables.append(Own(f"own{len(self.own_tables)}", column, values, indexed))
        return self.own_tables[-1]

    def _comparison(self, a, b):
        a, b = self.random.sample([a, b], 2)
        collation = self.random.choice(["NOCASE", "RTRIM", "BINARY", "initial"])
        b = self.random.choice([b] * 12 + [f"+{b}", f"{b} || ''", f"{b} COLLATE {collation}"])
        on_time = any(f'"{name}"' in a + b for name in TIMES)
        operators = ["=", "=", "=", "IS"] + ["<", "<=", ">", ">="] * on_time
        return f"{a} {self.random.choice(operators)} {b}"

    def _shared(self, a, b):
        common = [name for name in a.columns if name in b.columns]
        favourite = self._column(a)
        return favourite if favourite in common else common and self.random.choice(common)

    def _link(self, a, b):
        """A condition that joins two items."""
        if isinstance(a, Own):
            a, b = b, a
        if isinstance(b, Own):
            column = b.column if b.column in a.columns else self._column(a)
            return self._comparison(
                f'{a.alias}."{column}"', f"{b.alias}.{self.random.choice([*KINDS])}"
            )
        pairs = []
        for _ in range(self.random.choice([1, 1, 2])):
            column = self._shared(a, b)
            mine, theirs = column or self._column(a), column or self._column(b)
            pairs.append(self._comparison(f'{a.alias}."{mine}"', f'{b.alias}."{theirs}"'))
        return "(" + self.random.choice([" AND ", " AND ", " OR "]).join(pairs) + ")"

    def _given(self, source, earlier=None):
        """The source's arguments, and the choice of its part."""
        given = f"<conditions {source.alias}>"
        if not source.chosen:
            return given
        column = f'{source.alias}."{source.chosen}"'
        known = [literal(v) for v in source.copy.values[source.chosen] if v is not None]
        if earlier and source.chosen in getattr(earlier, "columns", []):
            choice = f'= {earlier.alias}."{source.chosen}"'
        elif isinstance(earlier, Own):
            choice = f"= {earlier.alias}.untyped"
        elif known and self._chance(0.5):
            choice = f"= {self.random.choice(known)}"
        else:
            choice = f"IN (SELECT untyped FROM {self._own(source, source.chosen).alias})"
        return f"{given} AND {column} {choice}"

    def _subquery(self, outer, what, correlated):
        inner = self._partner(outer)
        conditions = [self._given(inner, outer if correlated else None)]
        conditions += [self._link(outer, inner) if correlated else self._condition(inner, 0)]
        return f"(SELECT {what(inner)} FROM <item {inner.alias}> WHERE {' AND '.join(conditions)})"

    def _condition(self, source, depth=2):
        names = [self._column(source), self._column(source)]
        column, other = (f'{source.alias}."{name}"' for name in names)

        def constant(which=0):
            return self._constant(source, names[which])

        def pair():
            return f"({constant()}, {constant(1)})"

        def alike(*wanted):
            return lambda inner: ", ".join(
                f'{inner.alias}."{name if name in inner.columns else self._column(inner)}"'
                for name in wanted
            )

        def part():
            return self._condition(source, depth - 1)

        kind = self.random.choice([*KINDS])
        simple = [
            lambda: self._comparison(column, constant()),
            lambda: self._comparison(column, constant()),
            lambda: f"({column} = {constant()} OR {other} = {constant(1)})",
            lambda: f"{column} {self.random.choice(['<', '>=', '<>', 'IS NOT'])} {constant()}",
            lambda: f"{column} IN ({constant()}, {constant()}, {constant()})",
            lambda: f"{column} COLLATE NOCASE IN ({constant()}, {constant()})",
            lambda: f"{column} IN (SELECT {kind} FROM {self._own(source, names[0]).alias})",
            lambda: f"({column}, {other}) IN (VALUES {pair()}, {pair()})",
            lambda: f"({column}, {other}) = {pair()}",
            lambda: f"{column} BETWEEN {constant()} AND {constant()}",
            lambda: (
                f"{column} {self.random.choice(['IS NULL', 'NOT NULL', 'LIKE ' + literal('%e%')])}"
            ),
        ]
        nested = [
            lambda: f"({part()} OR {part()})",
            lambda: f"({part()} AND {part()} OR {part()})",
            lambda: f"NOT ({part()})",
            lambda: f"EXISTS {self._subquery(source, lambda _: '1', True)}",
            lambda: f"NOT EXISTS {self._subquery(source, lambda _: '1', True)}",
            lambda: f"{column} IN {self._subquery(source, alike(names[0]), self._chance(0.3))}",
            lambda: f"({column}, {other}) IN {self._subquery(source, alike(*names), False)}",
        ]
        return self.random.choice(nested if depth and self._chance(0.4) else simple)()

    def _from(self, table):
        """The FROM clause, the conditions for WHERE, and the sources."""
        first = self._source(table)
        items = [first]
        for _ in range(self.random.choice([0, 0, 1, 1, 1, 2])):
            if self._chance(0.3) and not any(isinstance(item, Own) for item in items):
                items.append(self._own(first, first.chosen or self._column(first)))
            else:
                items.append(self._partner(first))
        self.random.shuffle(items)
        clause, where = "", []
        for at, item in enumerate(items):
            own = isinstance(item, Own)
            earlier = self.random.choice(items[:at]) if at else None
            join = self.random.choice(JOINS) if at else ""
            clause += f" {join} {item.alias if own else f'<item {item.alias}>'}"
            using = at == 1 and not own and not isinstance(earlier, Own) and join != ","
            using = using and self._chance(0.4) and self._shared(earlier, item)
            on = [self._link(earlier, item)] if at and not using else []
            in_on = on and self._chance(0.9 if join == "LEFT JOIN" else 0.4)
            if not own:
                (on if in_on else where).append(self._given(item, earlier))
                if in_on and self._chance(0.2):
                    on.append(self._condition(item, 1))
            if join == ",":
                where += on
            elif at:
                clause += f' USING ("{using}")' if using else f" ON {' AND '.join(on)}"
        return clause, where, [item for item in items if not isinstance(item, Own)], len(items)

    def _select(self, table):
        """Three columns."""
        known = len(self.sources)
        clause, where, sources, item_count = self._from(table)
        where += [
            self._condition(self.random.choice(sources))
            for _ in range(self.random.choice([0, 1, 1, 2]))
        ]
        self.random.shuffle(where)
        a, b, c = (
            f'{s.alias}."{self._column(s)}"'
            for s in (sources[0], sources[-1], self.random.choice(sources))
        )
        rest = f"FROM {clause} WHERE {' AND '.join(where) or 1}"
        kind = self.random.choice(["rows"] * 4 + ["distinct", "groups", "window", "scalar"])
        only = sources[0]
        # Without ORDER BY, one run's rows keep their order, unless a list drives the reading.
        self.ordered = (
            (kind, item_count, len(self.sources) - known) == ("rows", 1, 1)
            and not (only.split or only.chosen or re.search(r'"file"|"\) IN', rest))
            and all(len(values) == 1 for values in only.arguments.values())
        )
        if kind == "groups":
            return f"SELECT {a} AS a, count(*) AS b, max({b}) AS c {rest} GROUP BY 1"
        if kind == "window":
            c = f"count({c}) OVER (PARTITION BY {a} ORDER BY {b})"
        if kind == "scalar":
            c = self._subquery(sources[0], lambda _: "count(*)", True)
        return f"SELECT {'DISTINCT' * (kind == 'distinct')} {a} AS a, {b} AS b, {c} AS c {rest}"

    def _statement(self, table):
        sql = self._select(table)
        if self._chance(0.15):
            sql += f" {self.random.choice(['UNION ALL', 'UNION', 'EXCEPT'])} {self._select(table)}"
            self.ordered = False
        if self._chance(0.25):
            sql += f" ORDER BY 1 {self.random.choice(['ASC', 'DESC'])}, 2, 3"
            self.ordered = True
        if self.ordered and self._chance(0.5):
            sql += f" LIMIT {self.random.randint(1, 9)} OFFSET {self.random.randint(0, 2)}"
        return sql

    def script(self, stored):
        """The statements that make the views, and last the query."""
        by_alias = {source.alias: source for source in self.sources}
        sql = re.sub(
            r"<(item|conditions) (t\d+)>",
            lambda found: getattr(by_alias[found[2]], found[1])(stored),
            self.template,
        )
        named = [(f"{s.form}_{s.alias}", s.form, s.select(stored)) for s in self.sources]
        ctes = [f"{name} AS {self.hint} ({body})" for name, form, body in named if form == "cte"]
        views = [
            f"CREATE TEMP VIEW {name} AS {body}" for name, form, body in named if form == "view"
        ]
        return [*views, f"WITH {', '.join(ctes)} {sql}" if ctes else sql]

    def setup(self):
        """The statements that make the user's own tables."""
        declared = ", ".join(f"{name} {kind}" for name, kind in KINDS.items())
        for own in self.own_tables:
            yield f"CREATE TEMP TABLE {own.alias} ({declared})"
            rows = ", ".join(
                f"({', '.join([literal(value)] * len(KINDS))})" for value in own.values
            )
            yield f"INSERT INTO {own.alias} VALUES {rows}"
            if own.indexed:
                yield f"CREATE INDEX {own.alias}_index ON {own.alias} ({own.indexed})"

    def follow(self, message):
        """Does as an error advises, or returns False if that would change nothing."""
        before = self.script(False)
        blamed = [source for source in self.sources if message.startswith(f"{source.table}: ")]
        if advice := re.search(r"add '(\w+)' to split_by", message):
            for source in blamed:
                if source.chosen == advice[1] and advice[1] not in source.split:
                    source.split.append(advice[1])
        elif advice := re.search(r"write \+(\w+)", message):
            self.template = re.sub(rf'(?<!\+)\bt\d+\."{advice[1]}"', r"+\g<0>", self.template)
        elif blamed and "bug in kstats" not in message:
            for source in blamed:
                source.form, source.limited = "subquery", True
            if not re.search(r"\(SELECT \* FROM \w+ WHERE \w+ = value LIMIT -1\)", message):
                # Not the form is wrong but a value, which a random equality gave to an argument.
                assert any(f'"{name}"' in self.template for name in blamed[0].table.arguments), (
                    message
                )
        return self.script(False) != before
