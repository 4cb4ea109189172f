// The tensor: a counted handle on strided data and its place on the tape.
#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "retape/detail/layout.h"
#include "retape/error.h"
#include "retape/options.h"

namespace retape {

class Tensor;
template <class T>
requires std::is_arithmetic_v<T>
class Cell;
class Generator;
class HookHandle;
class Index;
class TensorOrScalar;
struct BackwardOptions;
struct MatmulOptions;
struct ValuesAndIndices;

/// An n-dimensional array. A copy shares the data and the gradient; `clone` doesn't.
///
/// A method without a comment is the function of the same name in `retape/ops/`, with this tensor
/// first. A name that ends in an underscore writes in place, through views too.
class Tensor {
 public:
  /// An undefined tensor, such as the gradient that a parameter doesn't have yet.
  Tensor() = default;
  /// Whether this handle refers to a tensor.
  bool defined() const { return static_cast<bool>(head_); }
  /// Whether both handles are the same tensor.
  bool is_same(const Tensor& other) const { return head_ == other.head_; }

  // Shape and type.
  /// The size of each axis.
  const Shape& shape() const { return head().layout.shape; }
  /// The step between neighbours along each axis, in elements.
  const Strides& strides() const { return head().layout.strides; }
  /// The position of the first element in the storage, counted in elements.
  int64_t storage_offset() const { return head().layout.offset; }
  Dtype dtype() const { return head().layout.dtype; }
  Device device() const { return head().device; }
  /// Whether the dtype is float16, bfloat16, float32 or float64.
  bool is_floating_point() const { return retape::is_floating_point(dtype()); }
  /// Whether the dtype is complex64 or complex128.
  bool is_complex() const { return retape::is_complex(dtype()); }
  /// The number of axes, which is 0 for a scalar.
  int64_t dim() const;
  /// The length of the axis `dim`. A negative axis counts from the end.
  int64_t size(int64_t dim) const;
  /// The step between neighbours along the axis `dim`, in elements.
  int64_t stride(int64_t dim) const;
  /// The number of elements: the product of the sizes.
  int64_t numel() const;
  /// Whether the elements lie without gaps, in row-major order or in the given memory format.
  bool is_contiguous() const;
  bool is_contiguous(MemoryFormat format) const;

  // Reading the data.
  /// The first element; `strides()` leads to the rest. T must match the dtype. The tape doesn't see
  /// writes through this pointer.
  template <class T>
  T* data() const {
    return static_cast<T*>(typed_data(dtype_of<std::remove_const_t<T>>));
  }
  /// The address of the first element, on the tensor's device. The tape doesn't see writes through
  /// it.
  void* data_ptr() const;
  /// The value of a tensor with one element, as a plain number.
  Scalar item() const;
  template <class T>
  T item() const {
    return item().to<T>();
  }
  /// All elements, converted to T, in row-major order.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor dense = detach().to(device() == meta ? meta : cpu).to(dtype_of<T>).contiguous();
    // A true byte need not be 1, so it can't be read as a C++ bool.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    const auto* first = static_cast<const Stored*>(dense.values());
    return std::vector<T>(first, first + numel());
  }

  // The tape.
  /// Whether ops on this tensor are recorded, so that gradients can flow to it.
  bool requires_grad() const;
  /// Sets whether this leaf collects a gradient, and returns it.
  const Tensor& requires_grad_(bool requires_grad = true) const;
  /// Whether no recorded op made this tensor. Only leaves collect a `grad()`.
  bool is_leaf() const;
  /// The sum of the gradients that `backward` has brought here; undefined before the first.
  Tensor grad() const;
  /// Replaces the gradient. An undefined tensor clears it.
  void set_grad(const Tensor& grad) const;
  /// The op that made this tensor, with its flags, such as "matmul(transpose_b)"; empty for a leaf.
  std::string grad_fn_name() const;
  /// Adds the gradient of this tensor to the `grad` of every leaf that it depends on. Unless the
  /// tensor is a scalar, `gradient` must be given.
  void backward() const;
  void backward(const BackwardOptions& options) const;
  /// A tensor that shares the same data, but is off the tape and requires no gradient.
  Tensor detach() const;
  /// Makes every handle on this leaf show `data`, which may have another shape or dtype.
  void set_data(const Tensor& data) const;
  /// Calls `hook` with this tensor's gradient in each backward pass. If the hook returns a tensor,
  /// that replaces the gradient. The handle's `remove` unregisters it.
  HookHandle register_hook(std::function<Tensor(const Tensor&)> hook) const;
  /// Makes `backward` fill this tensor's `grad`, although it is not a leaf.
  void retain_grad() const;
  /// Whether `retain_grad` was called on this tensor.
  bool retains_grad() const;

  // Copies.
  Tensor clone() const;
  /// This tensor if it is contiguous, in row-major order or in the given memory format, and
  /// otherwise a copy that is.
  Tensor contiguous() const;
  Tensor contiguous(MemoryFormat format) const;
  /// Converts to another dtype, device or memory format. If nothing has to change, the result is
  /// this tensor itself. Gradients flow through the conversion.
  Tensor to(MemoryFormat format) const { return contiguous(format); }
  Tensor to(Dtype dtype) const;  // From complex to real it throws: take `real()` or `abs()`.
  Tensor to(Device device) const;

  // Views.
  /// A `reshape` that never copies. It is an error if the strides don't allow a view.
  Tensor view(const Shape& shape) const;
  Tensor reshape(const Shape& shape) const;
  Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const;
  Tensor squeeze() const;
  Tensor squeeze(const Dims& dim) const;
  Tensor unsqueeze(int64_t dim) const;
  Tensor permute(const Dims& dims) const;
  Tensor transpose(int64_t dim0, int64_t dim1) const;
  Tensor t() const;
  /// A view that repeats axes of size 1 and adds leading axes, without a copy. -1 keeps a size.
  Tensor expand(const Shape& shape) const;
  /// A view of the indices from `start` up to `end` along `dim`, every `step`.
  Tensor slice(int64_t dim, std::optional<int64_t> start = {}, std::optional<int64_t> end = {},
               int64_t step = 1) const;
  Tensor narrow(int64_t dim, int64_t start, int64_t length) const;
  Tensor select(int64_t dim, int64_t index) const;
  /// `select(0, index)`. Write to it with `copy_` or `fill_`.
  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor as_strided(const Shape& shape, const Strides& strides,
                    std::optional<int64_t> storage_offset = {}) const;
  Tensor unflatten(int64_t dim, const Shape& sizes) const;
  Tensor movedim(const Dims& source, const Dims& destination) const;
  Tensor broadcast_to(const Shape& shape) const;
  Tensor diagonal(int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const;
  Tensor ravel() const;
  Tensor unfold(int64_t dim, int64_t size, int64_t step) const;
  std::vector<Tensor> split(int64_t split_size, int64_t dim = 0) const;
  std::vector<Tensor> split_with_sizes(const std::vector<int64_t>& sizes, int64_t dim = 0) const;
  std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const;
  std::vector<Tensor> unbind(int64_t dim = 0) const;

  // Rearranged copies.
  /// A copy that tiles the whole tensor, `repeats[i]` times along axis i. Extra counts add leading
  /// axes.
  Tensor repeat(const Shape& repeats) const;
  Tensor repeat_interleave(int64_t repeats, std::optional<int64_t> dim = {}) const;
  Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> dim = {}) const;
  Tensor flip(const Dims& dims) const;
  Tensor roll(const Dims& shifts, const Dims& dims = {}) const;
  Tensor tril(int64_t diagonal = 0) const;
  Tensor triu(int64_t diagonal = 0) const;
  Tensor diag(int64_t diagonal = 0) const;

  // Writes in place.
  /// Overwrites the elements with those of `source`, broadcast and converted.
  const Tensor& copy_(const Tensor& source) const;
  /// Sets every element to `value`, in place.
  const Tensor& fill_(Scalar value) const;
  /// Sets every element to zero, in place.
  const Tensor& zero_() const;
  const Tensor& add_(const TensorOrScalar& other, const AddOptions& options = {}) const;
  const Tensor& sub_(const TensorOrScalar& other, const AddOptions& options = {}) const;
  const Tensor& mul_(const TensorOrScalar& other) const;
  const Tensor& div_(const TensorOrScalar& other) const;
  const Tensor& relu_() const;
  const Tensor& div_(const TensorOrScalar& other, const DivOptions& options) const;
  const Tensor& pow_(const TensorOrScalar& exponent) const;
  const Tensor& remainder_(const TensorOrScalar& other) const;
  const Tensor& clamp_min_(const TensorOrScalar& min) const;
  const Tensor& clamp_max_(const TensorOrScalar& max) const;
  const Tensor& clamp_(const std::optional<TensorOrScalar>& min,
                       const std::optional<TensorOrScalar>& max) const;
  const Tensor& lerp_(const Tensor& end, const TensorOrScalar& weight) const;
  const Tensor& addcmul_(const Tensor& a, const Tensor& b, Scalar value = 1) const;
  const Tensor& addcdiv_(const Tensor& a, const Tensor& b, Scalar value = 1) const;
  const Tensor& masked_fill_(const Tensor& mask, const TensorOrScalar& value) const;
  const Tensor& nan_to_num_(const NanToNumOptions& options = {}) const;
  const Tensor& round_(int64_t decimals = 0) const;
  const Tensor& neg_() const;
  const Tensor& abs_() const;
  const Tensor& sign_() const;
  const Tensor& square_() const;
  const Tensor& sqrt_() const;
  const Tensor& rsqrt_() const;
  const Tensor& reciprocal_() const;
  const Tensor& exp_() const;
  const Tensor& log_() const;
  const Tensor& tanh_() const;
  const Tensor& sigmoid_() const;
  const Tensor& floor_() const;
  const Tensor& ceil_() const;
  const Tensor& tril_(int64_t diagonal = 0) const;
  const Tensor& triu_(int64_t diagonal = 0) const;
  const Tensor& scatter_(int64_t dim, const Tensor& index, const TensorOrScalar& source) const;
  const Tensor& scatter_add_(int64_t dim, const Tensor& index, const Tensor& source) const;
  const Tensor& index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                           const AddOptions& options = {}) const;
  const Tensor& index_copy_(int64_t dim, const Tensor& index, const Tensor& source) const;
  const Tensor& index_fill_(int64_t dim, const Tensor& index, const TensorOrScalar& value) const;
  /// Assigns `values` to the elements at `indices`, in place, as NumPy's `x[indices] = values`
  /// does.
  const Tensor& index_put_(const std::vector<Index>& indices, const TensorOrScalar& values,
                           const IndexPutOptions& options = {}) const;
  /// Fills this tensor with draws that are 1 with probability `p`, and otherwise 0.
  const Tensor& bernoulli_(const TensorOrScalar& p) const;
  const Tensor& bernoulli_(const TensorOrScalar& p, const Generator& generator) const;
  /// Fills this tensor with uniform integers, from the lower bound up to but without `to`.
  const Tensor& random_(int64_t from, int64_t to) const;
  const Tensor& random_(int64_t from, int64_t to, const Generator& generator) const;
  /// Fills this tensor with uniform draws, from the lower bound up to but without `to`.
  const Tensor& uniform_(double from = 0, double to = 1) const;
  const Tensor& uniform_(double from, double to, const Generator& generator) const;
  /// Fills this tensor with normal draws of this mean and standard deviation.
  const Tensor& normal_(double mean = 0, double std = 1) const;
  const Tensor& normal_(double mean, double std, const Generator& generator) const;
  const Tensor& operator+=(const TensorOrScalar& other) const { return add_(other); }
  const Tensor& operator-=(const TensorOrScalar& other) const { return sub_(other); }
  const Tensor& operator*=(const TensorOrScalar& other) const { return mul_(other); }
  const Tensor& operator/=(const TensorOrScalar& other) const { return div_(other); }

  // Elementwise.
  Tensor add(const TensorOrScalar& other, const AddOptions& options = {}) const;
  Tensor sub(const TensorOrScalar& other, const AddOptions& options = {}) const;
  Tensor mul(const TensorOrScalar& other) const;
  Tensor div(const TensorOrScalar& other) const;
  Tensor pow(const TensorOrScalar& exponent) const;
  Tensor maximum(const TensorOrScalar& other) const;
  Tensor minimum(const TensorOrScalar& other) const;
  Tensor eq(const TensorOrScalar& other) const;
  Tensor ne(const TensorOrScalar& other) const;
  Tensor lt(const TensorOrScalar& other) const;
  Tensor le(const TensorOrScalar& other) const;
  Tensor gt(const TensorOrScalar& other) const;
  Tensor ge(const TensorOrScalar& other) const;
  Tensor neg() const;
  Tensor abs() const;
  Tensor sign() const;
  Tensor square() const;
  Tensor sqrt() const;
  Tensor exp() const;
  Tensor log() const;
  Tensor tanh() const;
  Tensor sigmoid() const;
  Tensor relu() const;
  Tensor reciprocal() const;
  Tensor rsqrt() const;
  Tensor expm1() const;
  Tensor log1p() const;
  Tensor log2() const;
  Tensor log10() const;
  Tensor sin() const;
  Tensor cos() const;
  Tensor tan() const;
  Tensor asin() const;
  Tensor acos() const;
  Tensor atan() const;
  Tensor sinh() const;
  Tensor cosh() const;
  Tensor erf() const;
  Tensor lgamma() const;
  Tensor asinh() const;
  Tensor acosh() const;
  Tensor atanh() const;
  Tensor erfc() const;
  Tensor erfinv() const;
  Tensor exp2() const;
  Tensor frac() const;
  Tensor logit(std::optional<double> eps = {}) const;
  Tensor floor() const;
  Tensor ceil() const;
  Tensor isnan() const;
  Tensor isinf() const;
  Tensor isfinite() const;
  Tensor logical_not() const;
  Tensor round(int64_t decimals = 0) const;
  Tensor div(const TensorOrScalar& other, const DivOptions& options) const;
  Tensor remainder(const TensorOrScalar& other) const;
  Tensor atan2(const TensorOrScalar& other) const;
  Tensor logical_and(const TensorOrScalar& other) const;
  Tensor logical_or(const TensorOrScalar& other) const;
  Tensor logical_xor(const TensorOrScalar& other) const;
  Tensor clamp(const std::optional<TensorOrScalar>& min,
               const std::optional<TensorOrScalar>& max) const;
  Tensor clamp_min(const TensorOrScalar& min) const;
  Tensor clamp_max(const TensorOrScalar& max) const;
  Tensor lerp(const Tensor& end, const TensorOrScalar& weight) const;
  Tensor addcmul(const Tensor& a, const Tensor& b, Scalar value = 1) const;
  Tensor addcdiv(const Tensor& a, const Tensor& b, Scalar value = 1) const;
  /// Takes this tensor where the bool `condition` is true, and `other` elsewhere.
  Tensor where(const Tensor& condition, const TensorOrScalar& other) const;
  Tensor masked_fill(const Tensor& mask, const TensorOrScalar& value) const;
  Tensor nan_to_num(const NanToNumOptions& options = {}) const;
  bool allclose(const Tensor& other, const CloseOptions& options = {}) const;
  bool equal(const Tensor& other) const;

  // Complex numbers.
  Tensor real() const;
  Tensor imag() const;
  Tensor conj() const;
  Tensor angle() const;

  // Reductions.
  Tensor sum(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor mean(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor amax(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor amin(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor argmax(std::optional<int64_t> dim = {}, const ReduceOptions& options = {}) const;
  Tensor argmin(std::optional<int64_t> dim = {}, const ReduceOptions& options = {}) const;
  Tensor softmax(int64_t dim) const;
  Tensor log_softmax(int64_t dim) const;
  Tensor prod(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor any(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor all(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor logsumexp(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor var(const Dims& dim = {}, const VarianceOptions& options = {}) const;
  Tensor std(const Dims& dim = {}, const VarianceOptions& options = {}) const;
  Tensor norm(double p = 2, const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor max() const;
  Tensor min() const;
  ValuesAndIndices max(int64_t dim, const ReduceOptions& options = {}) const;
  ValuesAndIndices min(int64_t dim, const ReduceOptions& options = {}) const;
  /// Undoes a broadcast: sums this tensor down to the given shape, as `collapse_sum_to` does.
  Tensor sum_to_size(const Shape& shape) const;
  Tensor trace() const;
  Tensor cumsum(int64_t dim, std::optional<Dtype> dtype = {}) const;
  Tensor cumprod(int64_t dim, std::optional<Dtype> dtype = {}) const;
  ValuesAndIndices sort(int64_t dim = -1, const SortOptions& options = {}) const;
  Tensor argsort(int64_t dim = -1, const SortOptions& options = {}) const;
  ValuesAndIndices topk(int64_t k, int64_t dim = -1, const TopkOptions& options = {}) const;
  Tensor nansum(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor nanmean(const Dims& dim = {}, const ReduceOptions& options = {}) const;
  Tensor median() const;
  ValuesAndIndices median(int64_t dim, const ReduceOptions& options = {}) const;
  ValuesAndIndices kthvalue(int64_t k, int64_t dim = -1, const ReduceOptions& options = {}) const;
  ValuesAndIndices cummax(int64_t dim) const;
  ValuesAndIndices cummin(int64_t dim) const;
  Tensor logcumsumexp(int64_t dim) const;
  Tensor diff(int64_t n = 1, int64_t dim = -1) const;

  // Indexing.
  /// The elements at `indices`, as NumPy's `x[indices]` gives them.
  Tensor index(const std::vector<Index>& indices) const;
  Tensor index_put(const std::vector<Index>& indices, const TensorOrScalar& values,
                   const IndexPutOptions& options = {}) const;
  Tensor scatter(int64_t dim, const Tensor& index, const TensorOrScalar& source) const;
  Tensor scatter_add(int64_t dim, const Tensor& index, const Tensor& source) const;
  Tensor index_add(int64_t dim, const Tensor& index, const Tensor& source,
                   const AddOptions& options = {}) const;
  Tensor nonzero() const;
  Tensor gather(int64_t dim, const Tensor& index) const;
  Tensor index_select(int64_t dim, const Tensor& index) const;
  Tensor take(const Tensor& index) const;
  Tensor take_along_dim(const Tensor& index, std::optional<int64_t> dim = {}) const;
  Tensor index_copy(int64_t dim, const Tensor& index, const Tensor& source) const;
  Tensor index_fill(int64_t dim, const Tensor& index, const TensorOrScalar& value) const;

  // Products.
  Tensor matmul(const Tensor& other) const;
  Tensor matmul(const Tensor& other, const MatmulOptions& options) const;
  Tensor mm(const Tensor& other) const;
  Tensor bmm(const Tensor& other) const;
  Tensor mv(const Tensor& other) const;
  Tensor dot(const Tensor& other) const;
  Tensor outer(const Tensor& other) const;
  Tensor addmm(const Tensor& a, const Tensor& b, const AddmmOptions& options = {}) const;

  // Random.
  Tensor bernoulli() const;
  Tensor multinomial(int64_t num_samples, bool replacement = false) const;

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  // Assignment rebinds a handle, so `x[0] = y` would do nothing: it doesn't compile.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

 private:
  friend detail::Internals;

  explicit Tensor(detail::Ref<detail::TensorHead> head) : head_(std::move(head)) {}
  detail::TensorHead& head() const {
    if (!head_) detail::throw_undefined_tensor();
    return *head_;
  }

  void* typed_data(Dtype dtype) const;
  const void* values() const;

  detail::Ref<detail::TensorHead> head_;
};

/// A tensor or a number, as an argument of an elementwise op. It borrows the tensor for the call.
class TensorOrScalar {
 public:
  TensorOrScalar(const Tensor& tensor) : tensor_(&tensor) {}
  TensorOrScalar(Scalar number) : number_(number) {}
  template <class T>
  TensorOrScalar(const Cell<T>& cell) : number_(static_cast<T>(cell)) {}
  template <detail::Number T>
  TensorOrScalar(T number) : number_(number) {}

  /// Null for a number.
  const Tensor* tensor() const { return tensor_; }
  Scalar number() const { return number_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar number_ = 0;
};

/// Elements that an op chose along an axis, and their int64 places on it.
struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

/// The tensor as PyTorch prints it. Past 1,000 elements, only the edges are shown.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace retape
