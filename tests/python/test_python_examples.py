"""The scripts in examples/, and the Python and shell blocks of the package's pages."""

import importlib.util
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import kstats
import pytest
from support.host import ROOT

pytestmark = pytest.mark.once
RECIPES = "from distributed|from sqlalchemy"


@pytest.fixture(autouse=True)
def profiles(simulated, tmp_path):
    shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)


def printed(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def blocks_of(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "language", "command"),
    [
        ("python", "python", [sys.executable]),
        ("command", "sh", ["sh", "-e"]),
    ],
)
def test_the_blocks_of_a_page(page, language, command):
    blocks = [block for block in blocks_of(page, language) if not re.search(RECIPES, block)]
    Path("blocks").write_text("\n".join(blocks))
    assert "gemm" in printed(*command, "blocks")


def run_recipe(package):
    pytest.importorskip(package)
    [block] = [block for block in blocks_of("python", "python") if f"from {package}" in block]
    exec(block, {"kstats": kstats})


def test_the_recipe_for_dask():
    [block] = [block for block in blocks_of("python", "python") if "from distributed" in block]
    Path("block").write_text(block)
    assert "gemm" in printed(sys.executable, "block")


def test_the_recipe_for_sqlalchemy(capsys):
    run_recipe("sqlalchemy")
    assert "gemm" in capsys.readouterr().out


def test_the_recipe_for_datasette():
    pytest.importorskip("datasette")
    [serve] = [block for block in blocks_of("install", "sh") if " datasette " in block]
    serve = serve.strip().replace(" datasette ", f" {shlex.quote(sys.executable)} -m datasette ")

    def get(before):
        """Answers one request without opening a port."""
        sql = urlencode({"sql": f"SELECT verdict FROM run_diff('{before}', 'after') LIMIT 1"})
        script = f"{serve} --get '/_memory.json?{sql}'"
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout

    assert json.loads(get("before"))["rows"] == [["faster"]]
    assert "paths" in json.loads(get("before.sqlite"))["error"]


def test_plot_percentiles():
    from matplotlib.image import imread

    script = ROOT / "examples" / "plot_percentiles.py"
    pictures = []
    for kernel in ([], ["softmax"]):
        assert "softmax" in printed(sys.executable, script, "profile.sqlite", *kernel)
        pictures.append(imread("percentiles.png"))
    assert (pictures[0] != pictures[1]).any()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_train():
    assert "loss after 50 steps" in printed(sys.executable, ROOT / "examples" / "train.py")
