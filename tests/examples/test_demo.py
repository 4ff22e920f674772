import os
import subprocess

import pytest
from support.host import LIBRARY, ROOT


def demo(*arguments, cwd):
    command = [ROOT / "examples" / "demo", *arguments]
    environment = os.environ | {"KSTATS_LIBRARY": LIBRARY}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def test_a_named_profile(profile, tmp_path):
    profile.kernels("hot_gemm", [1000, 2000]).kernels("cold_copy", [1000]).save()
    profile.path.rename(tmp_path / "it's mine.sqlite")
    done = demo("it's mine.sqlite", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    share, spread, tail, plan = done.stdout.split("?\n")[1:]
    assert "75.0" in share
    assert "1.50 us" in spread
    assert "hot_gemm" in tail
    assert "cold_copy" not in tail
    assert "profile_findings" in plan


@pytest.mark.once
def test_no_profile(tmp_path):
    done = demo(cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    steps, slow = done.stdout.split("?\n")[1:3]
    assert "exposed_copy" in steps
    assert slow.count("in 'data_loading'") == 4
    assert done.stdout.count("softmax_warp_forward") > 10
    assert "fused_attention" in done.stdout.split("?\n")[-1]


@pytest.mark.once
@pytest.mark.parametrize(("name", "advice"), [("a.nsys-rep", "nsys export"), ("b", "no file")])
def test_a_wrong_file(tmp_path, name, advice):
    (tmp_path / "a.nsys-rep").write_bytes(bytes(range(256)) * 8)
    done = demo(name, cwd=tmp_path)
    assert done.returncode != 0
    assert advice in done.stderr
