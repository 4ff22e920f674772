"""No argument of any table or function is ignored, gives no rows, or harms the connection."""

import pytest
from outcomes import is_refusal, outcome
from support import catalogue
from support.host import connect, error, tuples
from support.scratch import PROFILE

ABSENT = "'no such thing'"
WRONG = {
    "integer": ["'many'", "-1", "1.5", "1e30"],
    "number": ["'many'", "-1", "1e999"],
    "0, 1": ["'yes'", "2", "-1"],
    "time": ["'soon'", "'4 weeks'", "'ms'", "1e30"],
}
PARTS = {"pid", "device", "stream"}
# Some arguments can take each of these.
EXTREME = ["0", "1", "9223372036854775807", "-9223372036854775808", "1e308", "1e-308", "''", "','"]
NONSENSE = [
    "'%s%n%d'",
    "'''\"; --'",
    "'['",
    "'a' || char(0) || 'b'",
    "'x' || replace(hex(zeroblob(20000)), '0', 'é')",
    "x''",
    "x'ff00fe'",
]
ODD = EXTREME + NONSENSE
UNREAD = {("what_if", "ncu")}  # by the target that the sweeps give

every_table = pytest.mark.parametrize(
    "table", [t for t in catalogue.tables() if t.arguments], ids=str
)


@pytest.fixture
def db(brief, monkeypatch):
    monkeypatch.chdir(brief)
    connection = connect(PROFILE)
    yield connection
    connection.close()


def refusal(db, table, name, condition):
    message = outcome(db, table.select(condition, without=name))
    assert is_refusal(message, table), f"{name}: {condition} is not refused"
    return message


def first_takers():
    """All tables share one parser, so it is tried once on each name and type of argument."""
    takers = {}
    for table in catalogue.tables():
        for name, kind in table.arguments.items():
            takers.setdefault((name, kind), (table, name))
    return takers.values()


@pytest.mark.parametrize(("table", "name"), list(first_takers()), ids=str)
def test_the_parser_refuses_by_name(db, table, name):
    kind = table.arguments[name]
    wrong = ["NULL", *WRONG.get(kind, [])] + ["x'00'"] * (kind != "any")
    conditions = [f"{name} = {value}" for value in wrong] + [f"{name} > 0", f"{name} LIKE '%'"]
    for condition in conditions:
        assert name in refusal(db, table, name, condition), condition
    first, second = kind.split(",")[:2] if "," in kind else ("0", "1")
    assert "two values" in refusal(db, table, name, f"{name} = '{first}' AND {name} = '{second}'")


@every_table
def test_no_argument_is_ignored(db, table):
    for name in table.arguments:
        for condition in (f"{name} = NULL", f"{name} > 0"):
            assert name in refusal(db, table, name, condition), condition
        unknown = "987654" if name in PARTS else ABSENT
        assert unknown.strip("'") in refusal(db, table, name, f"{name} = {unknown}"), name
    for name in table.required:
        assert f"{name} is missing" in refusal(db, table, name, "1")


@every_table
def test_nonsense_is_refused_and_no_extreme_gives_nothing(db, table):
    # Bound, since a computed value of a part is taken for a join's, and may find no row.
    [values] = tuples(db, f"SELECT {', '.join(ODD)}")
    for name in table.arguments:
        for written, value in zip(ODD, values, strict=True):
            found = outcome(db, table.select(f"{name} = ?", without=name), value)
            may_answer = written in EXTREME or (table.name, name) in UNREAD
            assert is_refusal(found, table) or (may_answer and found), f"{name} = {written}"


@pytest.mark.parametrize("function", [f for f in catalogue.functions() if f.parameters], ids=str)
def test_function_survives_odd_values(db, function):
    expected = tuples(db, function.select())
    for name in function.parameters:
        for value in ["NULL", "1e999", ABSENT, *ODD]:
            found = outcome(db, function.select(**{name: value}))
            is_a_kernel = name == "name" and function.name.startswith("kernel_")
            if isinstance(found, list):
                assert is_a_kernel or value not in [ABSENT, *NONSENSE], f"{name} = {value}"
            else:
                assert function.name in found, f"{name} = {value}"
    assert tuples(db, function.select()) == expected


@pytest.mark.parametrize("name", sorted({function.name for function in catalogue.functions()}))
def test_too_many_arguments(db, name):
    assert "wrong number of arguments" in error(db, f"SELECT {name}(1, 2, 3, 4, 5, 6)")
