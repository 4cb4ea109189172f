// Tensors as text, in PyTorch's format.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <ostream>

#include "core/elements.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "dispatch/context.h"
#include "dispatch/history.h"
#include "dispatch/interpreter.h"
#include "dispatch/launch.h"

namespace retape {
namespace {

constexpr std::string_view prefix = "tensor(";
constexpr int64_t line_width = 80;
constexpr int64_t summary_threshold = 1000;
constexpr int64_t edge_items = 3;

/// One notation and one width for all the numbers of a tensor.
class NumberFormat {
 public:
  explicit NumberFormat(const std::vector<Scalar>& numbers) {
    choose_notation(numbers);
    for (const Scalar number : numbers) {
      if (number.dtype() != float64 || is_ordinary(number.to<double>())) {
        width_ = std::max<int64_t>(width_, std::ssize(unpadded(number)));
      }
    }
  }

  int64_t width() const { return width_; }

  std::string operator()(Scalar number) const {
    const std::string text = unpadded(number);
    return std::string(std::max<int64_t>(width_ - std::ssize(text), 0), ' ') + text;
  }

  std::string unpadded(Scalar number) const {
    if (number.dtype() == bool_) return number.to<bool>() ? "True" : "False";
    if (number.dtype() == int64) return std::to_string(number.to<int64_t>());
    const double value = number.to<double>();
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value < 0 ? "-inf" : "inf";

    // Unlike printf, to_chars ignores the locale.
    const auto format = notation_ == Notation::scientific ? std::chars_format::scientific
                                                          : std::chars_format::fixed;
    const bool is_whole = notation_ == Notation::whole;
    char buffer[32];
    char* end = std::to_chars(buffer, std::end(buffer), value, format, is_whole ? 0 : 4).ptr;
    return std::string(buffer, end) + (is_whole ? "." : "");
  }

 private:
  enum class Notation { whole, fixed, scientific };

  // Zeros, infinities and NaN don't affect the format.
  static bool is_ordinary(double value) { return value != 0 && std::isfinite(value); }

  void choose_notation(const std::vector<Scalar>& numbers) {
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    for (const Scalar number : numbers) {
      const double magnitude = std::abs(number.to<double>());
      if (!is_ordinary(magnitude)) continue;
      least = std::min(least, magnitude);
      most = std::max(most, magnitude);
      if (magnitude != std::ceil(magnitude)) notation_ = Notation::fixed;
    }
    if (most / least > 1000 || most > 1e8 || least < 1e-4) notation_ = Notation::scientific;
  }

  Notation notation_ = Notation::whole;
  int64_t width_ = 1;
};

/// A format for the real parts, and one for the imaginary parts if there are any.
class ElementFormat {
 public:
  explicit ElementFormat(const std::vector<Scalar>& numbers)
      : real_(is_complex(numbers[0].dtype()) ? parts(numbers, 0) : numbers) {
    if (is_complex(numbers[0].dtype())) imag_.emplace(parts(numbers, 1));
  }

  int64_t width() const { return real_.width() + (imag_ ? imag_->width() + 1 : 0); }

  std::string operator()(Scalar number) const {
    if (!imag_) return real_(number);
    const auto z = number.to<std::complex<double>>();
    const std::string imag = imag_->unpadded(z.imag());
    return real_(z.real()) + (imag.starts_with('-') ? "" : "+") + imag + "j";
  }

 private:
  static std::vector<Scalar> parts(std::vector<Scalar> numbers, int part) {
    for (Scalar& number : numbers) {
      const auto z = number.to<std::complex<double>>();
      number = part == 0 ? z.real() : z.imag();
    }
    return numbers;
  }

  NumberFormat real_;
  std::optional<NumberFormat> imag_;
};

/// The elements that get printed, in row-major order: all, or in a summary those at the edges.
struct Shown {
  Shape shape;
  std::vector<Scalar> numbers;
};

Shown shown_elements(const Tensor& tensor) {
  const Layout& layout = layout_of(tensor);
  const std::byte* first = read_values("print", tensor);
  Shown shown{layout.shape, {}};
  if (tensor.numel() > summary_threshold) {
    for (int64_t& size : shown.shape) size = std::min(size, 2 * edge_items);
  }
  for (int64_t position = 0; position < product(shown.shape); ++position) {
    int64_t offset = 0;
    for (int64_t axis = tensor.dim() - 1, rest = position; axis >= 0; --axis) {
      const int64_t index = rest % shown.shape[axis];
      const int64_t skipped = index < edge_items ? 0 : layout.shape[axis] - shown.shape[axis];
      offset += (index + skipped) * layout.strides[axis];
      rest /= shown.shape[axis];
    }
    shown.numbers.push_back(with_element_type(
        layout.dtype, [&]<class T>(T /*type*/) { return Scalar(element_at<T>(first, offset)); }));
  }
  return shown;
}

/// Writes the elements in nested brackets.
class Brackets {
 public:
  explicit Brackets(const Tensor& tensor)
      : shape_(tensor.shape()), shown_(shown_elements(tensor)), format_(shown_.numbers) {}

  std::string text(int64_t axis = 0) {
    if (axis == shape_.size()) return format_(shown_.numbers[next_++]);

    const int64_t inner_axes = shape_.size() - axis - 1;
    const int64_t indent = std::ssize(prefix) + axis;
    const int64_t per_line =
        inner_axes > 0 ? 1 : std::max<int64_t>((line_width - indent) / (format_.width() + 2), 1);
    const std::string line_break =
        "," + std::string(std::max<int64_t>(inner_axes, 1), '\n') + std::string(indent + 1, ' ');

    const bool has_gap = shown_.shape[axis] < shape_[axis];
    const char* gap = inner_axes > 0 ? "..." : " ...";
    std::string result = "[";
    for (int64_t item = 0; item < shown_.shape[axis] + (has_gap ? 1 : 0); ++item) {
      if (item > 0) result += item % per_line == 0 ? line_break : ", ";
      result += has_gap && item == edge_items ? gap : text(axis + 1);
    }
    return result + "]";
  }

 private:
  Shape shape_;
  Shown shown_;
  ElementFormat format_;
  std::size_t next_ = 0;
};

std::vector<std::string> suffixes(const Tensor& tensor, bool has_data) {
  const bool shows_elements = has_data && tensor.numel() > 0;
  const Dtype dtype = tensor.dtype();
  const bool elements_tell_dtype =
      shows_elements && (dtype == int64 || dtype == bool_ || dtype == natural_dtype(complex128));

  std::vector<std::string> parts;
  if (tensor.device() != cpu) parts.push_back(message("device='", tensor.device(), "'"));
  if (!has_data || (!shows_elements && tensor.dim() != 1)) {
    parts.push_back(message("size=", tensor.shape()));
  }
  if (dtype != get_default_dtype() && !elements_tell_dtype) {
    parts.push_back(message("dtype=retape.", dtype));
  }
  if (const std::string op = tensor.grad_fn_name(); !op.empty()) {
    parts.push_back(message("grad_fn=<", op, ">"));
  } else if (tensor.requires_grad()) {
    parts.emplace_back("requires_grad=True");
  }
  return parts;
}

void append_suffixes(std::string& text, const std::vector<std::string>& parts) {
  // PyTorch counts the line that the elements end on two columns too long.
  int64_t column = std::ssize(text) - static_cast<int64_t>(text.rfind('\n')) + 1;
  for (const std::string& part : parts) {
    column += std::ssize(part) + 2;
    if (column > line_width) {
      text += ",\n" + std::string(prefix.size(), ' ') + part;
      column = std::ssize(prefix) + std::ssize(part);
    } else {
      text += ", " + part;
    }
  }
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  std::string text(prefix);
  if (!tensor.defined()) return text + "undefined)";

  if (!plain(tensor).is_same(tensor)) return "each of " + to_string(transformed(tensor)->batch);
  const bool has_data = has_addresses(tensor) && (tensor.device() == cpu || has_values(tensor));
  text += !has_data ? "..."
          : tensor.numel() == 0
              ? "[]"
              : Brackets(tensor.device() == cpu ? tensor : tensor.detach().to(cpu)).text();
  append_suffixes(text, suffixes(tensor, has_data));
  return text + ")";
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace retape
