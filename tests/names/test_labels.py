"""Labels, through kernel_labels, which calls what the tables call."""

import json
import random

import pytest
from support.host import real_profile, real_profile_names, tuples, value

LAMBDAS = "[lambda() (instance 2)]::operator ()() const::[lambda({}) (instance {})]"


def labels(db, names):
    """Checks what holds for every set of names."""
    db.executescript("DROP TABLE IF EXISTS t; CREATE TABLE t (name)")
    db.executemany("INSERT INTO t VALUES (CAST(? AS TEXT))", ([name] for name in names))
    pairs = value(db, "SELECT CAST(kernel_labels(name) AS BLOB) FROM t")
    found = [
        label
        for _, label in json.loads(pairs.decode(errors="surrogateescape"), object_pairs_hook=list)
    ]
    assert len(set(found)) == len(names)
    assert all(len(label.encode()) <= 60 and label.isprintable() for label in found)
    return found


def vectorized(operation):
    return (
        f"void at::native::vectorized_elementwise_kernel<(int)4, at::native::{operation}, "
        "std::array<char *, (unsigned long)3>>(int, T2, T3)"
    )


def xmma(tile, ending="kernel"):
    return (
        f"sm80_xmma_wgrad_implicit_gemm_indexed_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize{tile}"
        f"_stage5_warpsize2x2x1_g1_tensor16x8x16_execute_{ending}_cudnn"
    )


ALONE = {
    "[CUDA graph 3]": "[CUDA graph 3]",
    "step 1 (forward)": "step 1 (forward)",
    "main_55_gpu": "main_55_gpu",
    "saxpy(int, float const*, float*)": "saxpy",
    "void ns::<unnamed>::reduce<float, (int)256, (bool)1>(T1 *)": "reduce<float, 256, true>",
    "std::enable_if<!T2, void>::type blas::gemvx::kernel<double>(int)": "gemvx::kernel<double>",
    "add_(CuDeviceArray<Int64, (int)3, (int)1>)": "add_",
    vectorized("CUDAFunctor_add<float>"): "vectorized_elementwise_kernel<CUDAFunctor_add<float>>",
    vectorized(
        "BUnaryFunctor<c10::Half, c10::Half, c10::Half, in::MulFunctor<float>>"
    ): "vectorized_elementwise_kernel<MulFunctor<Half>>",
    vectorized(
        "neg_kernel_cuda(Iter &)::" + LAMBDAS.format("int", 1)
    ): "vectorized_elementwise_kernel<neg_kernel_cuda<int>>",
    vectorized(
        "leaky_relu_backward_kernel_cuda(Iter &)::" + LAMBDAS.format("c10::Half", 1)
    ): "vectorized_elementwise_kernel<leaky_relu_backward<Half>>",
    "void (anonymous namespace)::each<4u, exp_op(It&)::{lambda()#2}::"
    "operator()() const::{lambda(float)#1}, Array<char*, 2> >(int)": "each<exp_op<float>>",
    "void loop<halo(Grid<double> &)::[lambda(int, int) (instance 3)]>(T1)": "loop<halo>",
    "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x256_32x4_nn_align8>"
    "(T1::Params)": "cutlass_80_bf16_s16816gemm_relu_bf16_64x256_32x4_nn_align8",
    xmma("128x64x32"): "sm80_wgrad_gemm_f16f16_f16f32_f32_nhwc_128x64x32_stage5",
    xmma("128x64x32", "split_k_kernel"): "sm80_wgrad_gemm_f16f16_f16f32_f32_nhwc_128x64x32_split_k",
    "x" * 60: "x" * 60,
    "x" * 61: "x" * 58 + "..",
    "核" * 30: "核" * 19 + "..",
    b"a\xff\n\xed\xa0\x80b\xc2\x85": "a?????b??",
}
CLASHES = [
    {"f(float *)": "f (float)", "f(double *)": "f (double)", "f()": "f"},
    {"a::f(int)": "f (a)", "b::f(int)": "f (b)"},
    {
        "void f<Add<float>, (int)2, (int)7>()": "f<Add<float>, 2, 7>",
        "void f<Add<float>, (int)2, (int)8>()": "f<Add<float>, 2, 8>",
        "void f<Add<float>, (int)4, (int)8>()": "f<Add<float>, 4>",
    },
    {f"void f<pow(It &)::{LAMBDAS.format('float', n)}>()": f"f<pow<float>, #{n}>" for n in (1, 2)},
]


@pytest.mark.parametrize("name", ALONE)
def test_a_name_alone(db, name):
    assert labels(db, [name]) == [ALONE[name]]


@pytest.mark.parametrize("clash", CLASHES)
def test_a_clash_shows_what_differs_and_changes_no_other_label(db, clash):
    assert labels(db, [*clash, *ALONE]) == [*clash.values(), *ALONE.values()]


def test_a_difference_beyond_the_cut_is_shown(db):
    found = labels(db, [f"{'long_' * 20}{part}_end" for part in ("nn", "nt")])
    assert [label.partition("..")[2] for label in found] == [" (nn)", " (nt)"]


def test_a_hash_parts_names_of_the_same_words(db):
    names = ["f(int *)", "f(int &)"]
    found = labels(db, names)
    assert [label[:3] for label in found] == ["f ~", "f ~"]
    assert labels(db, [*names, "f(int)"])[:2] == found
    assert labels(db, [*names, found[0]])[1:] == found[::-1]


def test_mangled_names_are_made_readable(db):
    [label] = labels(db, ["_ZN2ns6reduceIfLi256EEEvPT_"])
    assert label == "reduce<float, 256>"


def test_any_bytes_in_any_order(db):
    rng = random.Random(1)
    parts = [*(bytes([c]) for c in b"<>()[]{},:* #_\xff\xc3\n"), b"::", b"float", b"k", b"(bool)"]
    parts += [b"lambda", b"(instance ", b"unsigned ", "核".encode(), b"_kernel", b"x" * 70]
    names = sorted({b"".join(rng.choices(parts, k=rng.randrange(30))) for _ in range(3000)})
    assert labels(db, names) == labels(db, names[::-1])[::-1]


def test_deep_and_long_names(db):
    depth = 100_000
    names = [f"void f<{'A<' * depth}{leaf}{'>' * depth}>(int)" for leaf in ("Left", "Right")]
    assert labels(db, [*names, "(" * depth, "<(" * depth])[:2] == ["f<A, Left>", "f<A, Right>"]


def test_many_names_of_one_gist(db):
    """Quadratic work would take minutes here."""
    found = labels(
        db, [f"void f<Add<float>, {n % 3}>({n:015b})".replace("0", "*") for n in range(30_000)]
    )
    assert all(label.startswith("f<Add<float>") for label in found)


@pytest.mark.parametrize("name", real_profile_names("pytorch-*"))
def test_real_pytorch_kernels_need_no_hash(name):
    found = [label for [label] in tuples(real_profile(name), "SELECT label FROM kernel_stats")]
    assert len(set(found)) == len(found) == 62
    assert [label for label in found if "~" in label or len(label) > 60] == []


def long_symbol(size):
    tiles = "".join(f"NS_7Tile{i:03}IfEE" for i in range(100))
    return f"_ZN2ns3runINS_4GemmIiLi{size}ELb1EJ{tiles}EEEEEvT_"


def long_name(size):
    tiles = ", ".join(f"ns::Tile{i:03}<float>" for i in range(100))
    return f"void ns::run<ns::Gemm<int, {size}, true, {tiles}>>(T)"


def test_a_symbol_too_long_for_the_demangler_gets_the_label_of_its_name(db):
    wanted = labels(db, [long_name(64), long_name(128)])
    assert labels(db, [long_symbol(64), long_symbol(128)]) == wanted
    assert "128" in wanted[1]


def test_a_symbol_that_is_cut_anywhere_still_names_its_function(db):
    for size in range(10, 60):
        assert "run" in labels(db, [long_symbol(64)[:size]])[0].partition("<")[0].split("::")
