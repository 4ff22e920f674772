// Only operators that launch their own kernels have a rule: aten::linear, aten::conv2d and
// aten::layer_norm each call one of these. Outside matrix work the operations for an element are
// rough, since the bytes take far longer.
#include "model/demand/rules.h"

#define PRODUCT KS_PRODUCT_WORK
#define CONVOLUTION KS_CONVOLUTION_WORK
#define ATTENTION KS_ATTENTION_WORK
#define STREAMING KS_STREAMING_WORK
#define TWO_PASS KS_TWO_PASS_WORK
#define SCATTERED KS_SCATTERED_WORK
#define NONE KS_NO_INPUT

// clang-format off
const ks_shape_rule ks_shape_rules[] = {
    // Products. A bias is read, but its additions are not counted.
    {"mm, bmm, mv, dot, vdot, _int_mm", PRODUCT, "rr", "", 0, .formula = ks_product},
    {"addmm, _addmm_activation, baddbmm, addmv", PRODUCT, "rrr", "", 0, .formula = ks_product, {1}},
    {"_scaled_mm", PRODUCT, "rrrrr", "", 0, .formula = ks_product, {0, 6}},
    {"_scaled_mm_v2", PRODUCT, "rrr--r--r", "", 0, .formula = ks_product, {0, 9}},
    {"_C::cutlass_scaled_mm", PRODUCT, "-rrrrr", "", 0, .formula = ks_product, {1}},
    {"_grouped_mm", PRODUCT, "rr-r", "", 0, .formula = ks_grouped_product, {0, 4, 2}},
    {"_scaled_grouped_mm", PRODUCT, "rrrr-r", "", 0, .formula = ks_grouped_product, {0, 7, 4}},
    {"_weight_int8pack_mm, vllm::rocm_unquantized_gemm",
     PRODUCT, "rrr", "", 0, .formula = ks_linear},

    // Convolutions.
    {"cudnn_convolution", CONVOLUTION, "rr", "", 0, .formula = ks_convolution, {2, 3, 4}, KS_USER},
    {"miopen_convolution, miopen_depthwise_convolution",
     CONVOLUTION, "rr", "", 0, .formula = ks_convolution, {3, 4, 5}, KS_USER},
    {"cudnn_convolution_relu, miopen_convolution_relu",
     CONVOLUTION, "rrr", "", 0, .formula = ks_convolution, {4, 3, 5}, KS_USER},
    {"cudnn_convolution_add_relu, miopen_convolution_add_relu",
     CONVOLUTION, "rrr-r", "", 0, .formula = ks_convolution, {6, 5, 7}, KS_USER},
    {"_conv_depthwise2d, conv_depthwise3d, slow_conv_dilated2d, slow_conv_dilated3d",
     CONVOLUTION, "rr-r", "", 0, .formula = ks_convolution, {5, 4, 6}, KS_USER},
    {"_slow_conv2d_forward",
     CONVOLUTION, "rr-r", "", 0, .formula = ks_convolution, {5, 4, NONE}, KS_USER},
    {"cudnn_convolution_transpose",
     CONVOLUTION, "rr", "", 0, .formula = ks_transposed_convolution, {2, 4}},
    {"miopen_convolution_transpose",
     CONVOLUTION, "rr", "", 0, .formula = ks_transposed_convolution, {3, 5}},
    {"slow_conv_transpose2d, slow_conv_transpose3d",
     CONVOLUTION, "rr", "", 0, .formula = ks_transposed_convolution, {5, 4}},
    {"convolution_backward", CONVOLUTION, "", "", 0, .formula = ks_convolution_backward, {7, 10}},
    {"cudnn_convolution_backward_input",
     CONVOLUTION, "-rr", "", 0, .formula = ks_input_gradient, .relation = KS_CALLER},
    {"cudnn_convolution_backward_weight",
     CONVOLUTION, "-rr", "", 0, .formula = ks_weight_gradient, .relation = KS_CALLER},

    // Fused attention.
    {"_flash_attention_forward, flash_attn::_flash_attn_forward",
     ATTENTION, "rrr", "", 0, .formula = ks_attention, {0, 1, NONE}},
    {"_flash_attention_backward, flash_attn::_flash_attn_backward",
     ATTENTION, "rrrr", "123", 0, .formula = ks_attention, {1, 1, NONE}},
    {"_efficient_attention_forward", ATTENTION, "rrrr", "", 0, .formula = ks_attention, {0, 1, 4}},
    {"_efficient_attention_backward",
     ATTENTION, "rrrrr", "123", 0, .formula = ks_attention, {1, 1, 6}},
    {"_scaled_dot_product_cudnn_attention, _cudnn_attention_forward",
     ATTENTION, "rrrr", "", 0, .formula = ks_attention, {0, 2, NONE}},
    {"_scaled_dot_product_cudnn_attention_backward, _cudnn_attention_backward",
     ATTENTION, "rrrr", "123", 0, .formula = ks_attention, {1, 2, NONE}},

    // Norms and softmax.
    {"native_layer_norm", STREAMING, "r-rr", "0", .flops = 7},
    {"native_layer_norm_backward", TWO_PASS, "rr-rrr", "1", .flops = 12},
    {"_fused_rms_norm", STREAMING, "r-r", "0", .flops = 4},
    {"_fused_rms_norm_backward", TWO_PASS, "rr-rr", "1", .flops = 8},
    {"_C::rms_norm", STREAMING, "wrr", "", .flops = 4},
    {"_C::fused_add_rms_norm", STREAMING, "uur", "", .flops = 5},
    {"native_batch_norm, _native_batch_norm_legit, cudnn_batch_norm, miopen_batch_norm, "
     "native_group_norm", TWO_PASS, "rrr", "0", .flops = 7},
    {"aiter::_groupnorm_run", TWO_PASS, "r-rr", "0", .flops = 7},
    {"native_batch_norm_backward, cudnn_batch_norm_backward, miopen_batch_norm_backward, "
     "native_group_norm_backward", TWO_PASS, "rrr", "1", .flops = 12},
    {"batch_norm_elemt", STREAMING, "rrrrr", "0", .flops = 4},
    {"batch_norm_stats", STREAMING, "r", "", .flops = 3},
    {"batch_norm_backward_reduce", STREAMING, "rr", "", .flops = 4},
    {"batch_norm_backward_elemt", STREAMING, "rr", "1", .flops = 6},
    {"_weight_norm_interface", TWO_PASS, "rr", "0", .flops = 3},
    {"_weight_norm_interface_backward", TWO_PASS, "rrrr", "1", .flops = 6},
    {"_softmax, _log_softmax", STREAMING, "r", "0", .flops = 5},
    {"_softmax_backward_data, _log_softmax_backward_data", STREAMING, "rr", "0", .flops = 4},

    // Reductions, scans and sorting.
    {"sum, nansum, mean, prod, amax, amin, max, min, aminmax, all, any, std, var, var_mean, "
     "std_mean, count_nonzero", STREAMING, "r", "", 1, .formula = ks_reduction, {1}},
    {"argmax, argmin", STREAMING, "r", "", 1, .formula = ks_reduction, {1, 1}},
    {"linalg_vector_norm, norm", STREAMING, "r", "", 2, .formula = ks_reduction, {2}},
    {"topk, nonzero, kthvalue, median, bincount, histc", TWO_PASS, "r", "", .flops = 1},
    {"cumsum, cumprod, _logcumsumexp, fbgemm::asynchronous_complete_cumsum",
     STREAMING, "r", "0", .flops = 1},
    {"sort", SCATTERED, "r", "0#", .flops = 1},

    // Elementwise.
    {"abs, acos, acosh, asin, asinh, atan, atanh, bitwise_not, ceil, cos, cosh, digamma, elu, "
     "erf, erfc, erfinv, exp, exp2, expm1, floor, frac, gelu, hardshrink, hardsigmoid, "
     "hardswish, hardtanh, leaky_relu, lgamma, log, log10, log1p, log2, log_sigmoid_forward, "
     "logit, mish, nan_to_num, neg, reciprocal, relu, round, rsqrt, sgn, sigmoid, sign, silu, "
     "sin, sinh, softplus, softshrink, sqrt, tan, tanh, threshold, trunc",
     STREAMING, "r", "=", .flops = 1},
    {"add, atan2, bitwise_and, bitwise_left_shift, bitwise_or, bitwise_right_shift, "
     "bitwise_xor, clamp_max, clamp_min, copysign, div, floor_divide, fmax, fmin, fmod, hypot, "
     "logaddexp, maximum, minimum, mul, pow, remainder, rsub, sub, xlogy, _prelu_kernel, "
     "mse_loss, smooth_l1_loss, huber_loss, binary_cross_entropy",
     STREAMING, "rr", "=", .flops = 1},
    {"gelu_backward, hardsigmoid_backward, hardswish_backward, hardtanh_backward, "
     "leaky_relu_backward, log_sigmoid_backward, logit_backward, mish_backward, "
     "sigmoid_backward, silu_backward, softplus_backward, tanh_backward, threshold_backward",
     STREAMING, "rr", "=", .flops = 2},
    {"elu_backward", STREAMING, "r----r", "=", .flops = 2},
    {"addcdiv, addcmul, clamp, lerp, mse_loss_backward, smooth_l1_loss_backward, "
     "huber_loss_backward, binary_cross_entropy_backward", STREAMING, "rrr", "=", .flops = 2},
    {"eq, ge, gt, le, lt, ne, logical_and, logical_or, logical_xor",
     STREAMING, "rr", "?", .flops = 1},
    {"isneginf, isposinf, logical_not, signbit", STREAMING, "r", "?", .flops = 1},
    {"where", STREAMING, "mrr", "=", .flops = 1},
    {"masked_fill, native_dropout_backward, _masked_scale", STREAMING, "rm", "=", .flops = 1},
    {"native_dropout, _fused_dropout", STREAMING, "r", "0?", .flops = 2},
    {"_C::silu_and_mul, _C::gelu_and_mul, _C::gelu_tanh_and_mul", STREAMING, "wr", "", .flops = 1},
    {"_C::rotary_embedding", STREAMING, "iuu", "", .flops = 3},
    {"fill, zero, bernoulli, exponential, normal, random, uniform", STREAMING, "w", .results = ""},
    {"arange", STREAMING, "", "", 0, .formula = ks_sequence},

    // Copies and changes of shape.
    {"copy", STREAMING, "wr", .results = ""},
    {"cat, _cat, _chunk_cat, split_with_sizes_copy, flip, roll, tril, triu, reflection_pad*, "
     "replication_pad*, fbgemm::permute_pooled_embs*, "
     "torch::autograd::CppNode<fbgemm_gpu::PermutePooledEmbs*", STREAMING, "r", .results = "0"},
    {"_C_cache_ops::reshape_and_cache*", STREAMING, "rr--i", .results = "01"},
    {"fbgemm::FloatToFP8RowwiseQuantized, fbgemm::FloatToHFP8Quantized",
     STREAMING, "r", "?", .flops = 1},
    {"fbgemm::FP8RowwiseQuantizedToFloat, fbgemm::HFP8QuantizedToFloat",
     STREAMING, "r", "f", .flops = 1},
    {"max_pool2d_with_indices", STREAMING, "r", "", 1, .formula = ks_pooling, {2, 1}},
    {"max_pool3d_with_indices", STREAMING, "r", "", 1, .formula = ks_pooling, {3, 1}},
    {"avg_pool2d", STREAMING, "r", "", 1, .formula = ks_pooling, {2}},
    {"avg_pool3d", STREAMING, "r", "", 1, .formula = ks_pooling, {3}},
    {"max_pool2d_with_indices_backward, max_pool3d_with_indices_backward",
     STREAMING, "r------i", "1", .flops = 1},
    {"avg_pool2d_backward, avg_pool3d_backward, _adaptive_avg_pool2d_backward, "
     "_adaptive_avg_pool3d_backward", STREAMING, "r", "1", .flops = 1},
    {"_adaptive_avg_pool2d, _adaptive_avg_pool3d, adaptive_max_pool2d, adaptive_max_pool3d",
     STREAMING, "r", "", 1, .formula = ks_resizing, {1, 1}},
    {"upsample_nearest1d, upsample_nearest2d, upsample_nearest3d, _upsample_nearest_exact2d, "
     "upsample_linear1d, upsample_bilinear2d, _upsample_bilinear2d_aa, upsample_bicubic2d, "
     "_upsample_bicubic2d_aa, upsample_trilinear3d",
     STREAMING, "r", "", 1, .formula = ks_resizing, {1}},
    {"upsample_nearest1d_backward, upsample_nearest2d_backward, upsample_nearest3d_backward, "
     "upsample_linear1d_backward, upsample_bilinear2d_backward, upsample_bicubic2d_backward, "
     "upsample_trilinear3d_backward", STREAMING, "r", "", 1, .formula = ks_resizing, {2, 1}},

    // Embeddings and indices.
    {"index_select", SCATTERED, "--i", "", 0, .formula = ks_row_lookup, {2, 1, 2}},
    {"_embedding_bag, _embedding_bag_forward_only",
     SCATTERED, "-ii", "", 0, .formula = ks_row_lookup, {1, NONE, 1}},
    {"embedding_dense_backward", SCATTERED, "ri", "0", .flops = 1},
    {"gather", SCATTERED, "--i", "", 0, .formula = ks_element_lookup, {2, 1}},
    {"scatter, scatter_add, scatter_reduce",
     SCATTERED, "--ir", "", 0, .formula = ks_element_lookup, {2}},
    {"index_add, index_copy", SCATTERED, "--ir", "", 0, .formula = ks_element_lookup, {3}},
    {"_index_put_impl", SCATTERED, "--r", "", 0, .formula = ks_element_lookup, {2}},
    {"nll_loss_forward, nll_loss2d_forward",
     SCATTERED, "-i", "", 0, .formula = ks_element_lookup, {1}},
    {"nll_loss_backward, nll_loss2d_backward",
     SCATTERED, "--i", "", 0, .formula = ks_element_lookup, {2}},
    {"fbgemm::permute_2D_sparse_data, fbgemm::permute_sparse_features",
     SCATTERED, "rrr", .results = "12"},
    {"fbgemm::bounds_check_indices", STREAMING, "-rr", .results = ""},

    // Optimizers. Those that are not fused call the elementwise operators, on lists.
    {"_fused_adam, _fused_adamw", STREAMING, "uruuu", "", .flops = 12},
    {"_fused_sgd, _fused_adagrad", STREAMING, "uru", "", .flops = 4},
    {"_amp_foreach_non_finite_check_and_unscale", STREAMING, "u", "", .flops = 2},

    // What torch.compile writes.
    {"triton_poi_*", STREAMING, "", "", 0, .formula = ks_fused_by_triton, {1}},
    {"triton_per_*, triton_red_*, triton_spl_*",
     STREAMING, "", "", 0, .formula = ks_fused_by_triton},
    {0},
};
// clang-format on
