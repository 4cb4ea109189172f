// Ops that pick elements by index.
#include "retape/ops/indexing.h"
#include "table.h"

namespace retape::python {
namespace {

const Area area([](Table& table) {
  table.op("gather(input, dim, index)", gather);
  table.op("index_select(input, dim, index)", index_select);
});

}  // namespace
}  // namespace retape::python
