"""Steps, kinds and stages in random programs."""

import pytest
from random_loops import SHAPES, faults, random_loop
from support.host import tuples


@pytest.mark.parametrize("seed", range(30))
def test_the_steps_of_a_random_loop_are_counted(tmp_path, seed):
    program = random_loop(seed)
    db, path = program.connect(tmp_path)
    found = tuples(db, "SELECT launches FROM gpu_steps(?)", path)
    kernels = [sum(o.kind == "kernel" for o in step) for step in program.steps]
    assert [count for (count,) in found[:-1]] == kernels[:-1]
    # A kernel that only logs, at the very end, could as well be what follows the loop.
    assert kernels[-1] - found[-1][0] in (0, 1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", SHAPES[1:], ids=lambda shape: shape.__name__)
def test_programs_of_other_shapes_are_read_rightly(tmp_path, shape, seed):
    assert faults(shape(seed), tmp_path) == {}
