"""Labels that are cut to fit a terminal."""

import random
from contextlib import closing

import pytest
from support.host import connect, real_profile, real_profile_names, tuples, value


def width_of(text):
    return len(text) + text.count("核")


def shorten_labels(labels, width, column="label"):
    with closing(connect()) as db:
        db.execute("CREATE TABLE t (x)")
        db.executemany("INSERT INTO t VALUES (?)", zip(labels))
        sql = f"SELECT x AS {column} FROM t"
        drawn = value(
            db, "SELECT answer FROM kstats_answer WHERE sql = ? AND width = ?", sql, width
        )
    return drawn.split("\n")[2:-1]


KEY_WORDS = {
    "vectorized_elementwise<MulFunctor<float>, AUnaryFunctor>": "MulFunctor",
    "vectorized_elementwise_kernel<exp_kernel_cuda<float>>": "<exp",
    "vectorized_elementwise_kernel<bfloat16_copy_kernel<float>>": "bfloat16_copy",
    "multi_tensor_apply_kernel<AdamFunctor<float>>": "AdamFunctor",
    "ampere_bf16_s16816gemm_bf16_128x256_ldg8_f2f_stages_64x3_tn": "gemm",
    "sm80_wgrad_gemm_f16f16_f16f32_f32_nhwc_128x64x32_stage5": "wgrad",
    "ncclKernel_AllReduce_RING_LL_Sum_float_with_more_words": "AllReduce",
    "kernel_compute_histogram_of_all_cells<TilesConstants>": "histogram",
    "run_on_every_cell_of_the_grid<viscosity_kernel, #1>": "viscosity",
    "run_on_every_cell_of_the_grid<accelerate_kernel, #1>": "accelerate",
}


@pytest.mark.parametrize("width", [24, 32, 39])
def test_a_cut_label_keeps_the_word_that_matters(width):
    for word, cut in zip(KEY_WORDS.values(), shorten_labels(list(KEY_WORDS), width), strict=True):
        assert word in cut
        assert "…" in cut
        assert len(cut) <= width


def test_labels_keep_the_word_in_which_they_differ():
    labels = [
        f"ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_{n}_tn" for n in ("64x3", "32x5")
    ]
    first, second = shorten_labels(labels, 30)
    assert "gemm" in first
    assert "64x3" in first
    assert "32x5" in second


def test_only_label_columns_are_cut_by_words():
    label = "vectorized_elementwise<MulFunctor<float>, AUnaryFunctor>"
    cut = {name: shorten_labels([label], 24, name)[0] for name in ("label", "top_label", "file")}
    assert cut["label"] == cut["top_label"] == "…<MulFunctor<float>…"
    assert cut["file"] == "vectorized_e…aryFunctor>"


@pytest.mark.parametrize("seed", range(20))
def test_any_labels_fit_and_stay_distinct(seed):
    draw = random.Random(seed)
    pieces = [*"_<>(), :#", "gemm", "kernel", "128x64", "Mul", "核", "x" * 30, "float", "..", "A"]
    stem = "".join(draw.choices(pieces, k=draw.randrange(30)))
    labels = [stem + "".join(draw.choices(pieces, k=draw.randrange(8))) + "." for _ in range(60)]
    width = draw.randrange(20, 45)
    cuts = shorten_labels(labels, width)
    assert max(map(width_of, cuts)) <= width
    assert len(set(cuts)) == len(set(labels)) == len(set(zip(labels, cuts, strict=True)))
    assert all(cut == label for label, cut in zip(labels, cuts) if width_of(label) <= width)


@pytest.mark.once
@pytest.mark.parametrize("profile", real_profile_names("pytorch-*"))
def test_real_labels(profile):
    labels = [row[0] for row in tuples(real_profile(profile), "SELECT label FROM kernel_stats")]
    cuts = shorten_labels(labels, 39)
    assert len(set(cuts)) == len(labels)
    assert not any("~" in cut for cut in cuts)
    for word in ("Mul", "gemm"):
        assert sum(word in cut for cut in cuts) == sum(word in label for label in labels) > 0
