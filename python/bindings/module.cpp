// The extension module `retape._C`.
#include "objects.h"
#include "table.h"

PYBIND11_MODULE(_C, module) {
  using namespace retape::python;
  attach_to_interpreter();
  import_dtypes();
  py::register_local_exception_translator(
      [](std::exception_ptr exception) { set_pending(exception); });

  create_tensor_type();
  module.attr("Tensor") = class_object(tensor_type);
  module.attr("__version__") = RETAPE_VERSION;

  Table table(module.ptr());
  Area::bind_all(table);
}
