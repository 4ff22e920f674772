"""Prices that depend on a launch's shape, or on what lies between the launches."""

import pytest
from machines import Trace
from support import chrome
from support.host import rows, value

MS = 10**6
PRODUCT = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_nn"


@pytest.mark.parametrize(("blocks", "least", "most"), [(1_600_000, 0.05, 0.25), (16_000, 0.5, 0.7)])
def test_blocks_that_start_as_fast_as_can_be_gain_by_their_number(
    db, tmp_path, blocks, least, most
):
    shape = {"grid": [blocks, 1, 1], "block": [16, 1, 1]}
    path = Trace(tmp_path / "trace.json").steps(lambda t: t.launch("smooth", MS, **shape)).save()
    left = value(db, "SELECT predicted_step_ns FROM what_if('fill_gpu') WHERE profile = ?", path)
    assert least * MS < left < most * MS


def test_of_kernels_side_by_side_the_one_on_the_critical_path_is_named(db, tmp_path):
    def step(trace):
        start = trace.now
        trace.launch("aside", 5 * MS, grid=[1, 1, 1], stream=8)
        trace.now = start + 10
        trace.launch("first", 3 * MS, grid=[1, 1, 1]).launch("second", 4 * MS, grid=[1, 1, 1])
        trace.events.append(chrome.call("cudaDeviceSynchronize", trace.now, 5, 10**6 + start))
        trace.now += 10

    path = Trace(tmp_path / "trace.json").steps(step).save()
    [fix] = rows(db, "SELECT * FROM profile_findings(?) WHERE fix = 'fill_gpu' AND saved_ns", path)
    assert fix["advice"].startswith("Fill the GPU with 3 kernels, above all second.")
    assert fix["summary"].startswith("12.0 ms a step, some of it side by side")


@pytest.mark.parametrize(("beside", "ending"), [(5, ", other FP32 kernels for 5.00 ms."), (1, ".")])
def test_16_bits_name_the_other_kernels_where_most_time_is_theirs(db, tmp_path, beside, ending):
    norm = "void at::native::batch_norm_backward_kernel<float>(float*)"
    trace = Trace(tmp_path / "trace.json").steps(
        lambda t: t.launch("ampere_sgemm_128x64_nn", 2 * MS).launch(norm, beside * MS)
    )
    sql = "SELECT summary FROM profile_findings(?) WHERE fix = 'half_precision'"
    assert value(db, sql, trace.save()) == f"Products run in FP32 for 2.00 ms a step{ending}"


def test_an_optimizer_is_not_told_to_change_its_inputs(db, tmp_path):
    kernel = "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor<float>>(int)"
    trace = Trace(tmp_path / "trace.json").steps(
        lambda t: t.op("aten::add_", [[1 << 26]] * 2, "float", kernels={kernel: MS})
    )
    sql = "SELECT how FROM profile_findings(?) WHERE fix = 'tune_kernel'"
    assert "accumulate gradients" in value(db, sql, trace.save())


def test_a_copy_of_attentions_scores_goes_with_it(db, tmp_path):
    def step(trace):
        trace.launch(PRODUCT).launch("vectorized_elementwise_kernel<mask>")
        number = len(trace.events) + 1
        trace.events += [
            chrome.call("cudaMemcpyAsync", trace.now + 2, 5, number),
            chrome.event(
                "gpu_memcpy",
                "Memcpy DtoD (Device -> Device)",
                trace.now + 8,
                10**7,
                pid=0,
                tid=7,
                device=0,
                stream=7,
                correlation=number,
            ),
        ]
        trace.now += 10**7 + 10
        trace.launch("softmax_warp_forward<c10::Half>").launch(PRODUCT)

    path = Trace(tmp_path / "trace.json").steps(step).save()
    first = rows(db, "SELECT * FROM profile_findings(?)", path)[0]
    assert first["fix"] == "fused_attention"
    assert "14.0 ms a step" in first["summary"]
    assert first["step_after_ns"] < 4 * MS
