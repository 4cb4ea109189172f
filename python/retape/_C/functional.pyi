# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def adaptive_avg_pool1d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None]) -> Tensor:
    """Averages (N, C, L) down to `output_size`, over windows that cover the input as evenly as
    they can.
    """
def adaptive_avg_pool2d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None]) -> Tensor:
    """Averages (N, C, H, W) down to `output_size`, over windows that cover the input as evenly
    as they can.
    """
def adaptive_avg_pool3d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None]) -> Tensor:
    """Averages (N, C, D, H, W) down to `output_size`, over windows that cover the input as
    evenly as they can.
    """
def adaptive_max_pool1d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool = False) -> Any:
    """Reduces (N, C, L) to `output_size` by the maxima of windows that cover the input as
    evenly as they can.
    """
def adaptive_max_pool2d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool = False) -> Any:
    """Reduces (N, C, H, W) to `output_size` by the maxima of windows that cover the input as
    evenly as they can.
    """
def adaptive_max_pool3d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool = False) -> Any:
    """Reduces (N, C, D, H, W) to `output_size` by the maxima of windows that cover the input
    as evenly as they can.
    """
def affine_grid(theta: Tensor, size: builtins.int | Sequence[builtins.int], align_corners: builtins.bool | None = None) -> Tensor:
    """The grid with which `grid_sample` applies the affine maps `theta`, (N, 2, 3) or (N, 3,
    4), for a result of the shape `size`.
    """
def alpha_dropout(input: Tensor, p: builtins.float = 0.5, training: builtins.bool = False, inplace: builtins.bool = False) -> Tensor:
    """The dropout for `selu`, which keeps a mean of 0 and a variance of 1."""
def avg_pool1d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, ceil_mode: builtins.bool = False, count_include_pad: builtins.bool = True, divisor_override: builtins.int | None = None) -> Tensor:
    """The mean of each window of (N, C, L). N may be left out.

    - `stride`: By default the kernel's size.
    - `count_include_pad`: The padding's zeros count in the mean.
    """
def avg_pool2d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, ceil_mode: builtins.bool = False, count_include_pad: builtins.bool = True, divisor_override: builtins.int | None = None) -> Tensor:
    """The mean of each window of (N, C, H, W). N may be left out.

    - `stride`: By default the kernel's size.
    - `count_include_pad`: The padding's zeros count in the mean.
    """
def avg_pool3d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, ceil_mode: builtins.bool = False, count_include_pad: builtins.bool = True, divisor_override: builtins.int | None = None) -> Tensor:
    """The mean of each window of (N, C, D, H, W). N may be left out.

    - `stride`: By default the kernel's size.
    - `count_include_pad`: The padding's zeros count in the mean.
    """
def batch_norm(input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, weight: Tensor | None = None, bias: Tensor | None = None, training: builtins.bool = False, momentum: builtins.float = 0.1, eps: builtins.float = 1e-05) -> Tensor:
    """Normalises each channel of (N, C, ...) over all other axes, as `(input - mean) /
    sqrt(variance + eps) * weight + bias`. The weight, the bias and the running statistics
    are (C), and optional.

    - `training`: Use the batch's own statistics, and move the running statistics toward
      them by `momentum`.
    """
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Computes `input1 @ weight[k] @ input2 + bias[k]` for each k: (..., m) and (..., n) with
    a weight (k, m, n) give (..., k).
    """
def binary_cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = 'mean') -> Tensor:
    """Computes `-target * log(input) - (1 - target) * log(1 - input)` for probabilities, with
    each logarithm at least -100. The shapes must be equal, and an element outside [0, 1] is
    a ValueError.

    - `weight`: Weights that broadcast to the input. The mean divides by the count.
    """
def binary_cross_entropy_with_logits(input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = 'mean', pos_weight: Tensor | None = None) -> Tensor:
    """The `binary_cross_entropy` of `sigmoid(input)`, computed so that it stays accurate for
    any logit.

    - `pos_weight`: Weights the positive term. It broadcasts to the input.
    """
def celu(input: Tensor, alpha: builtins.float = 1.0, inplace: builtins.bool = False) -> Tensor:
    """Gives `input` above zero, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, L) with a weight (F, C / groups, k), and adds the optional bias (F).
    The result has F channels. N may be left out, and as in PyTorch the filter isn't
    flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, H, W) with a weight (F, C / groups, kH, kW), and adds the optional bias
    (F). The result has F channels. N may be left out, and as in PyTorch the filter isn't
    flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, D, H, W) with a weight (F, C / groups, kD, kH, kW), and adds the
    optional bias (F). The result has F channels. N may be left out, and as in PyTorch the
    filter isn't flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv1d`, which is its gradient by the input: (N, C, L) with a weight
    (C, F / groups, k) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv2d`, which is its gradient by the input: (N, C, H, W) with a
    weight (C, F / groups, kH, kW) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv3d`, which is its gradient by the input: (N, C, D, H, W) with a
    weight (C, F / groups, kD, kH, kW) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def cosine_embedding_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: builtins.float = 0.0, *, reduction: str = 'mean') -> Tensor:
    """For the cosine c of each pair of rows, gives `1 - c` where the target is 1, and `max(c -
    margin, 0)` where it is -1.
    """
def cosine_similarity(x1: Tensor, x2: Tensor, dim: builtins.int = 1, eps: builtins.float = 1e-08) -> Tensor:
    """The dot product along `dim`, divided by both norms, each at least `eps`. The operands
    broadcast.
    """
def cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: builtins.int = -100, reduction: str = 'mean', label_smoothing: builtins.float = 0.0) -> Tensor:
    """The cross entropy of logits (C) or (N, C, ...) with labels () or (N, ...): `nll_loss` of
    `log_softmax`. A floating target holds probabilities, in the shape of `input`.

    - `weight`: A weight for each class.
    - `ignore_index`: Targets with this value are skipped.
    - `label_smoothing`: The share of each target that is spread over all classes.
    """
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor | Sequence[builtins.int], target_lengths: Tensor | Sequence[builtins.int], blank: builtins.int = 0, reduction: str = 'mean', zero_infinity: builtins.bool = False) -> Tensor:
    """Connectionist temporal classification: the negative log-probability of all alignments of
    each target. `log_probs` is (T, N, C), the lengths are (N), and `targets` is (N, S), or
    all targets concatenated. N may be left out.

    - `reduction`: The mean first divides by each target's length.
    - `zero_infinity`: A target that can't be aligned counts as 0.
    """
def dropout(input: Tensor, p: builtins.float = 0.5, training: builtins.bool = True, inplace: builtins.bool = False) -> Tensor:
    """Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`. Unless
    `training` is true, it changes nothing.
    """
def dropout1d(input: Tensor, p: builtins.float = 0.5, training: builtins.bool = True, inplace: builtins.bool = False) -> Tensor:
    """Applies `dropout` to whole channels of (N, C, L) or (C, L)."""
def dropout2d(input: Tensor, p: builtins.float = 0.5, training: builtins.bool = True, inplace: builtins.bool = False) -> Tensor:
    """Applies `dropout` to whole channels of (N, C, H, W). The first axis is the batch at any
    rank.
    """
def dropout3d(input: Tensor, p: builtins.float = 0.5, training: builtins.bool = True, inplace: builtins.bool = False) -> Tensor:
    """Applies `dropout` to whole channels of (N, C, D, H, W) or (C, D, H, W)."""
def elu(input: Tensor, alpha: builtins.float = 1.0, inplace: builtins.bool = False) -> Tensor:
    """The exponential linear unit: `input` above zero, and `alpha * (exp(input) - 1)`
    elsewhere.
    """
def embedding(input: Tensor, weight: Tensor, padding_idx: builtins.int | None = None, max_norm: builtins.float | None = None, norm_type: builtins.float = 2.0, scale_grad_by_freq: builtins.bool = False, sparse: builtins.bool = False) -> Tensor:
    """Looks up rows of `weight` (entries, width): the integers `input` (...) give (...,
    width). The row `padding_idx` gets no gradient.

    - `max_norm`: First scale each row that is looked up, in place, so that its norm is at
      most this.
    - `scale_grad_by_freq`: Divide a row's gradient by how often it is looked up.
    - `sparse`: For `SparseAdam`. The gradient stays a dense tensor, in which a row that was
      looked up is never all zero: it has 2^-100 added for each lookup.
    """
def embedding_bag(input: Tensor, weight: Tensor, offsets: Tensor | None = None, max_norm: builtins.float | None = None, norm_type: builtins.float = 2.0, scale_grad_by_freq: builtins.bool = False, mode: str = 'mean', sparse: builtins.bool = False, per_sample_weights: Tensor | None = None, include_last_offset: builtins.bool = False, padding_idx: builtins.int | None = None) -> Tensor:
    """The sum, mean or maximum of the `embedding` of each bag, or zeros if it is empty: (bags,
    width). The bags are the rows of a matrix of indices, or the stretches of a vector from
    each offset on.

    - `per_sample_weights`: In the shape of the indices. Only `sum` takes them.
    - `include_last_offset`: The last offset is the end of the last bag.
    - `padding_idx`: An index that is left out of every bag.
    """
def fold(input: Tensor, output_size: builtins.int | Sequence[builtins.int] | None, kernel_size: builtins.int | Sequence[builtins.int] | None, dilation: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, stride: builtins.int | Sequence[builtins.int] | None = 1) -> Tensor:
    """The transpose of `unfold`: it adds the patches up into images of `output_size`."""
def gaussian_nll_loss(input: Tensor, target: Tensor, var: Tensor | _Number, full: builtins.bool = False, eps: builtins.float = 1e-06, reduction: str = 'mean') -> Tensor:
    """The negative log-likelihood of a normal distribution: `(log(var) + (input - target)^2 /
    var) / 2`. `var` may lack the input's last axis.

    - `full`: Add the constant term.
    - `eps`: The least variance. The gradient passes through that bound.
    """
def gelu(input: Tensor, *, approximate: str = 'none') -> Tensor:
    """Multiplies `input` by the standard normal distribution function at `input`, or by its
    tanh approximation.
    """
def glu(input: Tensor, dim: builtins.int = -1) -> Tensor:
    """The gated linear unit: splits the axis `dim` in two, and multiplies the first half by
    the sigmoid of the second.
    """
def grid_sample(input: Tensor, grid: Tensor, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: builtins.bool | None = None) -> Tensor:
    """Samples the images (N, C, H, W) at the points (x, y) of `grid` (N, H', W', 2), which run
    from -1 to 1. Volumes (N, C, D, H, W) take points (x, y, z).

    - `align_corners`: -1 and 1 are the centres of the corner pixels, not their edges.
    """
def group_norm(input: Tensor, num_groups: builtins.int, weight: Tensor | None = None, bias: Tensor | None = None, eps: builtins.float = 1e-05) -> Tensor:
    """Splits the channels of (N, C, ...) into `num_groups` groups, and normalises each group
    of each sample to mean 0 and variance 1. The optional weight and bias are (C).
    """
def gumbel_softmax(logits: Tensor, tau: builtins.float = 1.0, hard: builtins.bool = False, eps: builtins.float = 1e-10, dim: builtins.int = -1) -> Tensor:
    """A differentiable draw of a category: the softmax of the logits plus Gumbel noise.

    `eps` has no effect.

    - `tau`: The temperature.
    - `hard`: Give a one-hot draw, with the gradient of the soft draw.
    """
def hardshrink(input: Tensor, lambd: builtins.float = 0.5) -> Tensor:
    """Gives zero where `abs(input) <= lambd`, and `input` elsewhere."""
def hardsigmoid(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """A piecewise linear sigmoid: `relu6(input + 3) / 6`.

    - `inplace`: Write the result into the input.
    """
def hardswish(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """A piecewise `silu`: `input * relu6(input + 3) / 6`.

    - `inplace`: Write the result into the input.
    """
def hardtanh(input: Tensor, min_val: builtins.float = -1.0, max_val: builtins.float = 1.0, inplace: builtins.bool = False) -> Tensor:
    """Limits each element to the range from `min_val` to `max_val`. The gradient on a bound is
    zero.
    """
def hinge_embedding_loss(input: Tensor, target: Tensor, margin: builtins.float = 1.0, *, reduction: str = 'mean') -> Tensor:
    """Gives `input` where the target is 1, and `max(margin - input, 0)` where it is -1."""
def huber_loss(input: Tensor, target: Tensor, reduction: str = 'mean', delta: builtins.float = 1.0, weight: Tensor | None = None) -> Tensor:
    """Half the squared error up to an error of `delta`, and beyond that linear with slope
    `delta`. It warns if the shapes differ.

    - `weight`: A weight for each element. The mean divides by the count.
    """
def instance_norm(input: Tensor, running_mean: Tensor | None = None, running_var: Tensor | None = None, weight: Tensor | None = None, bias: Tensor | None = None, use_input_stats: builtins.bool = True, momentum: builtins.float = 0.1, eps: builtins.float = 1e-05) -> Tensor:
    """Normalises each channel of each sample of (N, C, ...) to mean 0 and variance 1. The
    weight, the bias and the running statistics are (C), and optional.

    - `use_input_stats`: Use each sample's own statistics, and move the running statistics
      toward their mean by `momentum`.
    """
def interpolate(input: Tensor, size: builtins.int | Sequence[builtins.int] | None = None, scale_factor: builtins.float | Sequence[builtins.float] | None = None, mode: str = 'nearest', align_corners: builtins.bool | None = None, recompute_scale_factor: builtins.bool | None = None, antialias: builtins.bool = False) -> Tensor:
    """Resizes the axes after (N, C), to `size` or by `scale_factor`. The mode is nearest,
    nearest-exact, linear, bilinear, trilinear, bicubic or area.

    - `align_corners`: Match the centres of the corner pixels, not their edges.
    - `recompute_scale_factor`: Scale by the ratio of the sizes, once they are rounded.
    - `antialias`: Widen the filter of `bilinear` or `bicubic` by how much it shrinks.
    """
def kl_div(input: Tensor, target: Tensor, *, reduction: str = 'mean', log_target: builtins.bool = False) -> Tensor:
    """The Kullback-Leibler divergence `target * (log(target) - input)`, where `input` holds
    log-probabilities. A target of 0 contributes 0.

    - `reduction`: The divergence is "batchmean", so "mean" warns.
    - `log_target`: The target holds logarithms too.
    """
def l1_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean', weight: Tensor | None = None) -> Tensor:
    """The mean of the absolute errors `abs(input - target)`. It warns if the shapes differ.

    - `weight`: A weight for each element. The mean divides by their sum.
    """
def layer_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None = None, bias: Tensor | None = None, eps: builtins.float = 1e-05) -> Tensor:
    """Normalises the last axes, whose sizes are `normalized_shape`, as `(input - mean) /
    sqrt(variance + eps) * weight + bias`. It is accurate however large the mean.

    - `weight`: Has the normalized shape and the input's dtype, as has the bias.
    """
def leaky_relu(input: Tensor, negative_slope: builtins.float = 0.01, inplace: builtins.bool = False) -> Tensor:
    """Gives `input` above zero, and `negative_slope * input` elsewhere."""
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """PyTorch's name for `dense`, which computes `input @ weight.T + bias`: (..., inputs) by a
    weight (units, inputs) gives (..., units).
    """
def local_response_norm(input: Tensor, size: builtins.int, alpha: builtins.float = 0.0001, beta: builtins.float = 0.75, k: builtins.float = 1.0) -> Tensor:
    """Computes `input / (k + alpha * m)^beta`, where m is the mean square over `size`
    neighbouring channels.
    """
def log_softmax(input: Tensor, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
    """Computes `input - logsumexp(input)` along `dim`, which is more accurate than
    `log(softmax(input))`.
    """
def logsigmoid(input: Tensor) -> Tensor:
    """Computes `log(sigmoid(input))`, and never overflows."""
def margin_ranking_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: builtins.float = 0.0, *, reduction: str = 'mean') -> Tensor:
    """Computes `max(margin - target * (input1 - input2), 0)`, for targets of 1 and -1."""
def max_pool1d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, ceil_mode: builtins.bool = False, return_indices: builtins.bool = False) -> Any:
    """The largest element of each window of (N, C, L), or NaN if the window has any. Of tied
    elements, the first takes the whole gradient.

    - `stride`: By default the kernel's size.
    - `ceil_mode`: Keep a last window that reaches past the end.
    """
def max_pool2d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, ceil_mode: builtins.bool = False, return_indices: builtins.bool = False) -> Any:
    """The largest element of each window of (N, C, H, W), or NaN if the window has any. Of
    tied elements, the first takes the whole gradient.

    - `stride`: By default the kernel's size.
    - `ceil_mode`: Keep a last window that reaches past the end.
    """
def max_pool3d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, stride: builtins.int | Sequence[builtins.int] | None = None, padding: builtins.int | Sequence[builtins.int] | None = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, ceil_mode: builtins.bool = False, return_indices: builtins.bool = False) -> Any:
    """The largest element of each window of (N, C, D, H, W), or NaN if the window has any. Of
    tied elements, the first takes the whole gradient.

    - `stride`: By default the kernel's size.
    - `ceil_mode`: Keep a last window that reaches past the end.
    """
def mish(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """Computes `input * tanh(softplus(input))` for each element.

    - `inplace`: Write the result into the input.
    """
def mse_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean', weight: Tensor | None = None) -> Tensor:
    """The mean of the squared errors `(input - target)^2`. It warns if the shapes differ,
    since the broadcast is seldom meant.

    - `weight`: A weight for each element. The mean divides by their sum.
    """
def multilabel_soft_margin_loss(input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = 'mean') -> Tensor:
    """The mean of `binary_cross_entropy_with_logits` over the classes on the last axis.

    - `weight`: Weights that broadcast to the input. The mean divides by the count.
    """
def nll_loss(input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: builtins.int = -100, reduction: str = 'mean') -> Tensor:
    """The negative log-likelihood `-input[target]`, for log-probabilities (C) or (N, C, ...)
    and labels () or (N, ...).

    - `weight`: A weight for each class. The mean divides by the targets' total weight.
    - `ignore_index`: Targets with this value are skipped.
    """
def normalize(input: Tensor, p: builtins.float = 2.0, dim: builtins.int | Sequence[builtins.int] | None = 1, eps: builtins.float = 1e-12) -> Tensor:
    """Divides `input` by its p-norm along `dim`, or by `eps` if that is larger."""
def one_hot(tensor: Tensor, num_classes: builtins.int = -1) -> Tensor:
    """The int64 tensor (..., num_classes) with 1 at each label and 0 elsewhere. A
    `num_classes` of -1 means the largest label plus 1, so the shape then depends on values.
    """
def pad(input: Tensor, pad: Sequence[builtins.int], mode: str = 'constant', value: _Number | None = None) -> Tensor:
    """A copy of `input` with margins. `pad` has a pair (before, after) for each padded axis,
    from the last axis backwards. A negative margin crops.

    - `value`: Only for the constant mode.
    """
def pairwise_distance(x1: Tensor, x2: Tensor, p: builtins.float = 2.0, eps: builtins.float = 1e-06, keepdim: builtins.bool = False) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last axis. The operands broadcast."""
def pdist(input: Tensor, p: builtins.float = 2.0) -> Tensor:
    """The p-norm distance between each pair of rows i < j of a matrix, in row-major order of
    (i, j).
    """
def pixel_shuffle(input: Tensor, upscale_factor: builtins.int) -> Tensor:
    """Moves channels into pixels: for the factor r, (..., C r r, H, W) gives (..., C, H r, W
    r).
    """
def pixel_unshuffle(input: Tensor, downscale_factor: builtins.int) -> Tensor:
    """Moves pixels into channels: for the factor r, (..., C, H r, W r) gives (..., C r r, H,
    W).
    """
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: builtins.bool = True, full: builtins.bool = False, *, eps: builtins.float = 1e-08, reduction: str = 'mean') -> Tensor:
    """The negative log-likelihood of a Poisson distribution: `rate - target * log(rate)`.

    - `log_input`: The input is the logarithm of the rate.
    - `full`: Add Stirling's approximation of log(target!).
    """
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A `leaky_relu` whose slopes `weight` can be learned: a single slope, or a slope for each
    channel of (N, C, ...).
    """
def relu(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """Computes `max(input, 0)` for each element. The gradient at zero is zero."""
def relu6(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """Limits each element to the range from 0 to 6.

    - `inplace`: Write the result into the input.
    """
def rms_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None = None, eps: builtins.float | None = None) -> Tensor:
    """Computes `input / sqrt(mean(input^2) + eps) * weight` over the last axes, whose sizes
    are `normalized_shape`.

    - `eps`: By default the epsilon of the dtype.
    """
def scaled_dot_product_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, dropout_p: builtins.float = 0.0, is_causal: builtins.bool = False, *, scale: builtins.float | None = None, enable_gqa: builtins.bool = False) -> Tensor:
    """Computes `softmax(scale * query @ key.mT + mask) @ value`: (..., L, E), (..., S, E) and
    (..., S, Ev) give (..., L, Ev). The leading axes broadcast. A query that sees no key
    gives zeros.

    Memory is linear in L and S, unless the mask needs a gradient or the gradient is
    differentiated.

    - `attn_mask`: Broadcasts to (..., L, S). A floating mask is added to the scores, and a
      bool mask is true where a query may see a key.
    - `dropout_p`: The dropout of the weights, in training or not.
    - `is_causal`: Query i sees the keys up to i.
    - `scale`: By default 1 / sqrt(E).
    - `enable_gqa`: Groups of query heads, on axis -3, share a key and a value head.
    """
def selu(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """Computes 1.0507 times `elu` with an alpha of 1.6733, which preserves a mean of 0 and a
    variance of 1.

    - `inplace`: Write the result into the input.
    """
def sigmoid(input: Tensor) -> Tensor:
    """The logistic function of each element: `1 / (1 + exp(-input))`."""
def silu(input: Tensor, inplace: builtins.bool = False) -> Tensor:
    """Computes `input * sigmoid(input)`, which is also known as swish.

    - `inplace`: Write the result into the input.
    """
def smooth_l1_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean', beta: builtins.float = 1.0) -> Tensor:
    """The `huber_loss` with a threshold of `beta`, divided by `beta` so that the slope is 1.
    With a `beta` of 0 it is `l1_loss`.
    """
def soft_margin_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean') -> Tensor:
    """The logistic loss `log(1 + exp(-target * input))`, for targets of 1 and -1."""
def softmax(input: Tensor, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
    """Computes `exp(input) / sum(exp(input))` along `dim`, without overflow."""
def softmin(input: Tensor, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
    """Computes `softmax(-input)` along `dim`, so the smallest element gets the largest share."""
def softplus(input: Tensor, beta: builtins.float = 1.0, threshold: builtins.float = 20.0) -> Tensor:
    """A smooth `relu`: `log(1 + exp(beta * input)) / beta`, which never overflows.

    - `threshold`: Where `beta * input` is above this, the result is `input`.
    """
def softshrink(input: Tensor, lambd: builtins.float = 0.5) -> Tensor:
    """Moves each element toward zero by `lambd`, and stops at zero."""
def softsign(input: Tensor) -> Tensor:
    """Computes `input / (1 + abs(input))` for each element."""
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element, from -1 to 1."""
def tanhshrink(input: Tensor) -> Tensor:
    """Computes `input - tanh(input)` for each element."""
def threshold(input: Tensor, threshold: _Number, value: _Number, inplace: builtins.bool = False) -> Tensor:
    """Gives `input` where it is above `threshold`, and `value` elsewhere.

    - `inplace`: Write the result into the input.
    """
def triplet_margin_loss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: builtins.float = 1.0, p: builtins.float = 2.0, eps: builtins.float = 1e-06, swap: builtins.bool = False, *, reduction: str = 'mean') -> Tensor:
    """Computes `max(margin + d(anchor, positive) - d(anchor, negative), 0)`, where d is
    `pairwise_distance`.

    - `swap`: Use `d(positive, negative)` where it is the smaller distance to the negative.
    """
def unfold(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int] | None, dilation: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, stride: builtins.int | Sequence[builtins.int] | None = 1) -> Tensor:
    """Extracts the patch under each of L sliding windows as a column: (N, C, H, W) gives (N, C
    kH kW, L). N may be left out.
    """
