// The loop of `retape.fit`, and the draw of `random_split`.
#include "class.h"
#include "data/split.h"
#include "files.h"
#include "table.h"
#include "train/loop.h"

namespace retape::python {
namespace {

/// Hands each call to the method of that name of a `retape._fit.Training`.
class PythonTask final : public train::Task {
 public:
  explicit PythonTask(py::handle task) : task_(task), run_batch_(task.attr("run_batch")) {}

  int64_t begin_pass(bool training, int64_t epoch, int64_t done) override {
    return task_.attr("begin_pass")(training, epoch, done).cast<int64_t>();
  }
  std::optional<train::Measures> run_batch() override {
    const py::object measures = run_batch_();
    if (measures.is_none()) return std::nullopt;
    return Convert<train::Measures>::from(measures.ptr());
  }

  double rate() override { return Convert<double>::from(task_.attr("rate")().ptr()); }
  void step_scheduler(double watched_loss) override { task_.attr("step_scheduler")(watched_loss); }

  StateDict weights() override { return Convert<StateDict>::from(task_.attr("weights")().ptr()); }
  void load_weights(const StateDict& weights) override { task_.attr("load_weights")(weights); }
  StateTree state() override { return tree_from(task_.attr("state")()); }
  void load_state(const StateTree& state) override { task_.attr("load_state")(object_from(state)); }

  void show(const std::string& label, int64_t done, int64_t total,
            const std::string& status) override {
    task_.attr("show")(label, done, total, status);
  }
  void log(const std::string& line) override { task_.attr("log")(line); }

 private:
  py::handle task_;
  py::object run_batch_;
};

py::list list_of(const std::vector<double>& numbers) {
  return steal(Convert<std::vector<double>>::to(numbers));
}

PyObject* fit(PyObject* task, PyObject* checkpoint, train::Schedule schedule) {
  if (checkpoint != Py_None) schedule.checkpoint = path_from(checkpoint);
  PythonTask wrapped(task);
  const py::object watch = py::handle(task).attr("watch");
  const History history = train::run(wrapped, watch.cast<const train::LossWatch&>(), schedule);
  py::dict series;
  for (const auto& [name, values] : history.series) series[py::str(name)] = list_of(values);
  return py::make_tuple(series, list_of(history.batch_losses), history.best_epoch,
                        history.stopped_early)
      .release()
      .ptr();
}

}  // namespace

/// The package has checked the name.
template <>
struct Convert<Interval> : Convert<std::string> {
  static Interval from(PyObject* object) {
    return Convert<std::string>::from(object) == "batch" ? Interval::batch : Interval::epoch;
  }
};

using train::Schedule;

template <>
struct Convert<Schedule>
    : Fields<&Schedule::epochs, &Schedule::validates, &Schedule::metrics,
             &Schedule::scheduler_interval, &Schedule::patience, &Schedule::min_delta,
             &Schedule::restore_best, &Schedule::checkpoint_every, &Schedule::resume,
             &Schedule::progress, &Schedule::is_distributed> {};

namespace {

const Area area([](Table& table) {
  Class<train::LossWatch>(table.module(), "LossWatch")
      .make(py::init(
          [](py::handle device) { return train::LossWatch(expect<Device>(device.ptr(), "fit")); }))
      .def("__call__", [](const train::LossWatch& watch, py::handle loss) {
        watch(expect<Tensor>(loss.ptr(), "fit: the loss"));
      });
  table.function_in("internal",
                    "fit(task, checkpoint, epochs, validates, metrics, scheduler_interval, "
                    "patience, min_delta, restore_best, checkpoint_every, resume, progress, "
                    "is_distributed)",
                    fit);
  table.function_in("internal", "split_indices(size, lengths, generator)", data::split_indices);
});

}  // namespace
}  // namespace retape::python
