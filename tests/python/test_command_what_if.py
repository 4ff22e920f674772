import json
from pathlib import Path

import pytest
from commands import failure, flat, output
from support.host import rows

MS = 10**6


@pytest.fixture
def path(profile):
    return profile.kernel("a", MS, 4 * MS).kernel("b", 4 * MS, 5 * MS).save()


def test_one_answer(path):
    text = flat(output("what-if", path, "kernel:a", "0.25"))
    assert "the run would take 1.75 ms in place of 4.00 ms: 2.25 ms less." in text
    assert "Then Most of the critical path is in: b. Caveat 100 % of the operations have no" in text
    assert "1.00 ms more" in flat(output("what-if", path, "kernel:b", "2"))
    assert "would still take 4.00 ms" in flat(output("what-if", path, "kernel:b", "1"))


def test_steps_and_exact_values(simulated, simulated_db):
    words = "what-if", simulated / "profile.sqlite", "host", "0.5", "--where", "steps = '5-9'"
    expected = rows(simulated_db, "SELECT * FROM what_if('host', 0.5) WHERE steps = '5-9'")
    assert json.loads(output(*words, "--format", "json")) == expected
    assert "a step would take" in flat(output(*words))


def test_slips(path):
    assert "write 'category:gemm'" in failure("what-if", path, "gemm", "0.5")
    assert "FACTOR" in failure("what-if", path, "host", "half")
    assert "takes arguments of what_if" in failure(
        "what-if", path, "host", "0", "--where", "calls > 3"
    )


def test_the_whole_answer_and_a_page(path):
    text = output("what-if", path, "kernel:a", "0.25", "--json", "-o", "page.html")
    assert json.loads(text)["prediction"]["saved_ns"] == 2.25 * MS
    assert json.loads(text)["answer"]["headline"] in Path("page.html").read_text()
    assert "not allowed with" in failure("what-if", path, "host", "1", "--json", "--format", "csv")


def test_a_list_of_targets_needs_no_factor(path):
    text = flat(output("what-if", path, "kernel:a*0.25, kernel:b*2"))
    assert "If kernel:a took 0.25 times as long and kernel:b 2 times, the run would" in text
    assert "Matched kernel:a is a kernel:b is b" in text
    assert "factor is missing" in failure("what-if", path, "kernel:a")
    assert "target is missing" in failure("what-if", path, "0.5")
