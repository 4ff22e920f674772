"""The page for two runs shows what run_diff and kernel_diff give."""

from reading import DiffPage, figures, shown, table, text
from support.host import rows, shared
from support.loops import training
from support.writers import save


def check(db, *pair):
    page = DiffPage(db, *pair)
    answer, *rest = rows(db, "SELECT *, summary, explanation FROM run_diff(?, ?)", *pair)
    header = page.body.find("header")
    assert answer["summary"] in text(header)
    assert answer["explanation"] in text(header)
    parts = [figure for figure in rest if figure["section"] == "gpu"]
    for side, bar in zip(("before", "after"), header.iter("figure"), strict=True):
        assert parts[0][f"{side}_ns"] == shown(" ".join(figures(bar)["Compute"].split()[:2]))
    lines = {line["Item"]: line for line in table(page["changes"])}
    for part in filter(lambda part: part["before_ns"], parts):
        line = lines[part["item"]]
        assert (part["before_ns"], part["after_ns"]) == (
            shown(line["Before"]),
            shown(line["After"]),
        )
    sql = "SELECT label, verdict FROM kernel_diff(?, ?) WHERE steps = 'steady'"
    assert {line["Kernel"]: line["Verdict"] for line in table(page["kernels"])} == {
        kernel["label"]: kernel["verdict"] for kernel in rows(db, sql, *pair)
    }
    return page


def test_the_simulated_pair(db, simulated):
    page = check(db, str(simulated / "before.sqlite"), str(simulated / "after.sqlite"))
    assert len(page["steps"].findall(".//figure")) == 2


def test_the_real_pair(db):
    check(db, *(str(shared(f"profiles/v2026-2gpu-nccl-{s}.sqlite")) for s in ("before", "after")))


def test_names_stay_text(db, tmp_path):
    markup = "<script>alert(1)</script> %s"
    pair = []
    for side, load in [("a&b", 1000), ("c", 3_000_000)]:
        plant = {step: {"load": load} for step in range(1, 11)}
        run = training(10, marked=True, phases=True, plant=plant).run
        for record in [*run.ranges, *run.operations]:
            if record.name in ("load", "embedding_lookup"):
                record.name = markup
        pair.append(str(save(run, "nsys", tmp_path / side)[0]))
    page = check(db, *pair)
    assert "<script" not in page.html
    assert "<script>alert(" in text(page["changes"])
