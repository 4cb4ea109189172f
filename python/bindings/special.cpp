// More functions of each element.
#include "retape/ops/special.h"
#include "table.h"

namespace retape::python {
namespace {

const Area area([](Table& table) {
  table.elementwise("asinh(input)", asinh);
  table.elementwise("acosh(input)", acosh);
  table.elementwise("atanh(input)", atanh);
  table.elementwise("erfc(input)", erfc);
  table.elementwise("erfinv(input)", erfinv);
  table.elementwise("exp2(input)", exp2);
  table.elementwise("i0(input)", i0);
  table.elementwise("sinc(input)", sinc);
  table.elementwise("logit(input, eps=None)", logit);
  table.elementwise("xlogy(input, other)", xlogy);
  table.op("logaddexp(input, other)", logaddexp);
  table.elementwise("hypot(input, other)", hypot);
  table.elementwise("copysign(input, other)", copysign);
  table.elementwise("nextafter(input, other)", nextafter);
  table.elementwise("deg2rad(input)", deg2rad);
  table.elementwise("rad2deg(input)", rad2deg);
  table.elementwise("frac(input)", frac);
  table.op("fmax(input, other)", fmax);
  table.op("fmin(input, other)", fmin);
  table.elementwise("heaviside(input, values)", heaviside);
});

}  // namespace
}  // namespace retape::python
