"""The waterfall's bars are where the plan's figures put them."""

import pytest
from reading import DiffPage, Page, figures, place, say, shown, styled, table, text
from support.host import rows, shared
from support.loops import GEMM, MS, US, Program
from support.writers import save


def levels(section):
    [waterfall] = styled(section, "waterfall")
    return list(zip(table(waterfall), waterfall.iterfind(".//tbody/tr"), strict=True))


def reach(line, style, scale):
    """From and to which time a shape is drawn."""
    [box] = styled(line, style)
    ends = place(box, "x"), place(box, "x") + place(box, "width")
    return pytest.approx([end * scale / 100 for end in ends], abs=scale / 5000)


def check(db, path):
    sql = "SELECT *, low_ns, high_ns FROM profile_findings(?) WHERE saved_ns NOT NULL"
    plan, page = rows(db, sql, str(path)), Page(db, path)
    [row] = rows(db, "SELECT * FROM what_if('host', 1, ?)", str(path))
    today = before = row["step_ns"] or row["span_ns"]
    first, *fixes, last = levels(page["findings"])
    column = "A step" if row["step_ns"] else "In all"
    assert (today, [0, today]) == (shown(first[0][column]), reach(first[1], "compute", today))
    for fix, (cells, line), card in zip(plan, fixes, page.cards("findings"), strict=False):
        after = fix["step_after_ns"]
        assert [after, before] == reach(line, "faster", today)
        assert [0, after] == reach(line, "tail", today)
        assert [fix["low_ns"], fix["high_ns"]] == reach(line, "whisker", today)
        assert after == shown(cells[column])
        assert before - after == shown(cells["Saves"].partition(" (")[0])
        assert say(card, "gain") == cells["The plan"]
        share = say(styled(card, "stake")[0], "note").removeprefix("saves ")
        assert 100 * (before - after) / today == shown(share)
        before = after
    assert len(fixes) == len(plan)
    assert (today - before, [0, before]) == (
        shown(last[0]["Saves"]),
        reach(last[1], "compute", today),
    )
    assert say(page.body, "headline").endswith(f" {last[0][column]}.")
    return len(plan)


def test_the_simulated_profile(db, simulated):
    assert check(db, simulated / "profile.sqlite") > 3


@pytest.mark.once
@pytest.mark.parametrize(
    "name", ["heat-mapped.sqlite", "resnet-0-workers.json.gz", "weather-stdpar.sqlite"]
)
def test_real_runs(db, name):
    assert check(db, shared(f"runs/{name}"))


def test_a_plan_without_a_price_has_no_waterfall_and_says_why(db, profile):
    page = Page(db, profile.kernels("ampere_sgemm_128x64_nn", [MS] * 9).save())
    assert styled(page["findings"], "gain")
    assert not styled(page["findings"], "waterfall")
    assert "not enough to predict a gain" in text(page["findings"])


def test_a_diff_sets_the_prediction_beside_the_result(db, tmp_path):
    def record(name, kernel, time):
        p = Program()
        for _ in range(20):
            with p.step("step"):
                p.kernel(kernel, time)
                p.wait()
        return save(p.run, "nsys", tmp_path / name)[0]

    pair = (
        record("a", "ampere_sgemm_128x64_nn", 9 * MS),
        record("b", "ampere_bf16_s16816gemm_bf16_128x128_nn", 2 * MS),
    )
    before, predicted, measured = levels(DiffPage(db, *pair)["fixes"])
    [run] = rows(db, "SELECT * FROM run_diff(?, ?) LIMIT 1", *map(str, pair))
    sql = "SELECT * FROM what_if('half_precision') WHERE profile = ?"
    [what_if], scale = rows(db, sql, str(pair[0])), run["before_ns"]
    assert "half_precision" in text(predicted[1])
    assert [0, scale] == reach(before[1], "compute", scale)
    assert [what_if["predicted_step_ns"], scale] == reach(predicted[1], "faster", scale)
    assert [what_if["low_ns"], what_if["high_ns"]] == reach(predicted[1], "whisker", scale)
    assert [run["after_ns"], scale] == reach(measured[1], "faster", scale)


def test_a_diffs_bars_are_of_the_mean_step_where_steps_have_kinds(db, tmp_path):
    p = Program()
    for step in range(30):
        with p.step("step[EXTEND bs=9 toks=520]" if step % 10 == 4 else "step[DECODE bs=8]"):
            p.kernel(*((GEMM, 6 * MS) if step % 10 == 4 else ("gemv", 700 * US)))
            p.wait()
    path = str(save(p.run, "nsys", tmp_path / "run")[0])
    sql = "SELECT before_ns FROM run_diff(?, ?) WHERE section = 'gpu' AND item = 'compute'"
    [compute] = rows(db, sql, path, path)
    bar = figures(DiffPage(db, path, path).body.find("header/figure"))
    assert compute["before_ns"] == shown(" ".join(bar["Compute"].split()[:2]))
    assert "Exposed communication" not in bar
