"""Runs every ```sql block of the manual and every file in sql/, and checks the pasted outputs."""

import pytest
from outputs import PAGES, with_real_outputs
from shell import Shell, reader_folder
from support.host import ROOT, shared

REAL_PAGES = [page for page in PAGES if "```text real" in page.read_text(encoding="utf-8")]
QUERIES = sorted(ROOT.glob("sql/**/*.sql"))


@pytest.fixture
def shell(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(reader_folder(simulated, tmp_path / "scratch"))
    return Shell()


def relative(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_page(shell, page):
    text = page.read_text(encoding="utf-8")
    assert text == with_real_outputs(text, shell), "run: python tests/docs/outputs.py"


@pytest.mark.once
@pytest.mark.parametrize("page", REAL_PAGES, ids=relative)
def test_outputs_of_real_recordings(shell, page):
    text = page.read_text(encoding="utf-8")
    renewed = with_real_outputs(text, shell, shared("runs"))
    assert text == renewed, "run: python tests/docs/outputs.py"


def test_a_real_output_is_renewed_only_among_the_recordings(shell, tmp_path):
    (tmp_path / "recording").write_text("one\n\ntwo\n\nthree\n")
    page = "```sh\ncat recording\n```\n```text real paragraphs=1,-1\n{}```\n"
    stale = page.format("stale\n")
    assert with_real_outputs(stale, shell) == stale
    assert with_real_outputs(stale, shell, tmp_path) == page.format("one\n\nthree\n")


def test_a_command_exits_as_the_page_says(shell):
    page = "```sh\necho no; exit 1\n```\n```text{}\nno\n```\n"
    assert with_real_outputs(page.format(" status=1"), shell) == page.format(" status=1")
    with pytest.raises(AssertionError, match="status 1"):
        with_real_outputs(page.format(""), shell)


def test_a_stale_output_is_replaced(shell):
    page = "```sql\nVALUES (1, 'a'), (2.0, NULL), (3, 'c');\n```\nSo:\n```text lines=4\n{}```\n"
    real = "column1  column2\n-------  -------\n1        a\n2.0\n"
    assert with_real_outputs(page.format("stale\n"), shell) == page.format(real)
    with pytest.raises(AssertionError, match="follows no"):
        with_real_outputs("```text\nfrom nowhere\n```\n", shell)


@pytest.mark.parametrize("path", QUERIES, ids=relative)
def test_ready_made_query(shell, path):
    shell.run(path.read_text())


@pytest.mark.parametrize(
    "script",
    ["SELECT 1 WHERE 0;", "SELECT 1; -- no rows", "SELECT 1", "SELECT x; -- error: y", ".dump"],
)
def test_a_bad_example_fails(shell, script):
    with pytest.raises(AssertionError):
        shell.run(script)
