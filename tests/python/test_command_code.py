"""The command's flags for captures and for what counts as the user's code."""

from commands import failure, output
from support.pytorch_program import Program, capture, replay


def test_a_capture_and_a_rule(tmp_path):
    replayed = replay(Program()).save(tmp_path / "replay.json")
    flag = "--capture", capture(Program()).save(tmp_path / "capture.json")
    assert "aten::mm has 73 %" in output(replayed, *flag)
    sql = "SELECT code FROM time_by('code') WHERE capture = :capture"
    assert "forward" in output(replayed, sql, *flag)
    assert "forward" not in output(replayed, sql, *flag, "--framework", "model.py")
    assert ":capture" in failure(replayed, "SELECT * FROM op_stats", *flag)
    assert "is aten::mm" in output("what-if", replayed, "op:aten::mm", "0.5", *flag)
    page = output("report", replayed, *flag, "--where", "in_module = 'Block'", "-o", "-")
    assert "capture.json" in page
    assert str(tmp_path) not in page
