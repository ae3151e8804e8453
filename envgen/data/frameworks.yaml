# What `op` checks can run. The probe for NAME is envgen/probes/NAME_probe.py.
torch:
  module: torch
  devices: [cuda, npu]
  ops:
    add: elementwise:add
    matmul: products:matmul
    conv2d: products:conv2d
  has_opinfo: true
  runs_functions: true
  has_strides: true
  has_gradients: true
  catalogue:
    pointwise: [
      abs, neg, sign, floor, ceil, round, trunc, frac, reciprocal, sqrt, rsqrt, square, exp, expm1, log, log2, log10,
      log1p, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, sigmoid, erf, erfc, lgamma, add, sub, mul, div, pow,
      atan2, fmod, remainder, maximum, minimum, clamp, where, lerp, addcmul, addcdiv, eq, ne, lt, le, gt, ge, isnan,
      isinf, isfinite, logical_not, logical_and, logical_or, logical_xor, bitwise_not, bitwise_and, bitwise_or,
      bitwise_xor]
    activations: [
      relu, relu6, hardtanh, leaky_relu, elu, selu, gelu, silu, mish, hardswish, softplus, softsign, logsigmoid,
      softshrink, tanhshrink, prelu, glu, softmax, log_softmax]
    reductions: [
      sum, mean, prod, var, std, norm, logsumexp, cumsum, cumprod, max, min, argmax, argmin, median, sort, topk,
      kthvalue, all_true, any_true]
    movement: [
      clone, to_float32, to_int64, reshape, permute, repeat, cat, stack, flip, roll, tril, triu, diag, gather,
      scatter, scatter_add, index_select, index_add, index, masked_fill, masked_select, nonzero, pad, embedding]
    algebra: [
      matmul, mm, bmm, mv, dot, outer, addmm, baddbmm, linear, einsum, inverse, det, cholesky]
    layers: [
      conv1d, conv2d, conv3d, conv_transpose2d, scaled_dot_product_attention, max_pool2d, avg_pool2d,
      adaptive_avg_pool2d, interpolate_nearest, interpolate_bilinear, layer_norm, group_norm, batch_norm, normalize]
    losses: [
      mse_loss, l1_loss, smooth_l1_loss, kl_div, binary_cross_entropy, binary_cross_entropy_with_logits, nll_loss,
      cross_entropy]
tensorflow:
  module: tensorflow
  devices: [cuda]
  ops:
    matmul: products:placed_matmul
  runs_functions: true
  has_gradients: true
jax:
  module: jax
  devices: [cuda]
  ops:
    add: elementwise:add
    matmul: products:matmul
    conv2d: products:conv2d
  runs_functions: true
  has_gradients: true
  catalogue:
    pointwise: [
      abs, neg, sign, floor, ceil, round, trunc, reciprocal, sqrt, rsqrt, square, exp, expm1, log, log2, log10, log1p,
      sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, sigmoid, erf, erfc, lgamma, add, sub, mul, div, pow, atan2,
      fmod, remainder, maximum, minimum, clamp, where, eq, ne, lt, le, gt, ge, isnan, isinf, isfinite, logical_not,
      logical_and, logical_or, logical_xor, bitwise_not, bitwise_and, bitwise_or, bitwise_xor]
    activations: [
      relu, relu6, leaky_relu, elu, selu, gelu, silu, hardswish, softplus, softsign, logsigmoid, glu, softmax,
      log_softmax]
    reductions: [
      sum, mean, prod, var, std, norm, logsumexp, cumsum, cumprod, max, min, argmax, argmin, sort, topk, all_true,
      any_true]
    movement: [
      to_float32, reshape, permute, repeat, cat, stack, flip, roll, tril, triu, diag, gather, index_select, index_add]
    algebra: [matmul, bmm, mv, dot, outer, einsum, inverse, det, cholesky]
    layers: [conv1d, conv2d, conv3d, max_pool2d, avg_pool2d]
onnxruntime:
  module: onnxruntime
  devices: [cuda]
  ops:
    add: elementwise:add
    matmul: products:matmul
    conv2d: products:conv2d
  catalogue:
    pointwise: [
      abs, neg, sign, floor, ceil, round, reciprocal, sqrt, exp, log, sin, cos, tan, asin, acos, atan, sinh, cosh,
      tanh, sigmoid, erf, add, sub, mul, div, pow, maximum, minimum, clamp, where, eq, lt, le, gt, ge, isnan]
    activations: [relu, leaky_relu, elu, selu, gelu, hardswish, softplus, softsign, softmax, log_softmax]
    reductions: [sum, mean, logsumexp, cumsum, max, min, argmax, argmin, topk]
    movement: [permute, cat, gather, scatter, index_select]
    algebra: [matmul, bmm, addmm, einsum, det]
    layers: [conv1d, conv2d, conv3d, conv_transpose2d, max_pool2d, avg_pool2d, layer_norm]
  # ONNX does not widen integers as the catalogue does, and ReduceSum adds int64 as float64.
  only_floats: [sum, cumsum]
numpy:
  module: numpy
  devices: []
  ops:
    add: elementwise:add
    matmul: products:blas_matmul
  runs_functions: true
  has_strides: true
tvm:
  module: tvm
  devices: [cuda]
  ops:
    add: dlsys:add
    add_const: dlsys:add_const
    multiply: dlsys:multiply
    multiply_const: dlsys:multiply_const
    matmul: dlsys:matmul
    conv2d: dlsys:conv2d
    relu: dlsys:relu
    relu_gradient: dlsys:relu_gradient
    softmax: dlsys:softmax
    softmax_cross_entropy: dlsys:softmax_cross_entropy
    reduce_sum: dlsys:reduce_sum
    broadcast: dlsys:broadcast
    logreg: training:logreg
    mlp: training:mlp
