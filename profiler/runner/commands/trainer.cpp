#include "profiler/runner/commands/trainer.hpp"

#include <opscope/opscope.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/training/loss.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

constexpr int64_t kUsualBatch = 64;

int64_t size_of(const Batch& batch) { return batch.feeds[0].tensor->type.dims[0]; }

/// A full batch and the last one, for training and for the test set.
std::vector<Batch> batches_for(const Task& task) {
  std::vector<Batch> batches;
  for (const Examples* examples : {&task.data.training, &task.data.test}) {
    for (const int64_t size : std::set{std::min(task.batch_size, examples->count()),
                                       examples->count() % task.batch_size}) {
      if (size == 0) continue;
      batches.push_back(task.batch_of(size));
      batches.back().is_evaluation = examples == &task.data.test;
    }
  }
  return batches;
}

std::vector<int64_t> in_order(int64_t count) {
  std::vector<int64_t> order(static_cast<size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

Task::Task(const Request& request)
    : data(load_data_set(request.data.folder, request.data.limit)),
      picture(data.shape),
      batch_size(request.feeds.batch.value_or(kUsualBatch)) {
  // The generator halves a picture four times, and must give it back at the same size.
  for (int64_t* side : {&picture.height, &picture.width}) {
    if (request.model == "generator") *side = (*side + 15) / 16 * 16;
  }
  graph = load_model(request, picture);
  if (graph.inputs.size() != 1 || graph.inputs[0].element != ElementType::Float)
    throw Error("{}: to train on images, a model needs one input, of floats", graph.name);
}

Batch Task::batch_of(int64_t count) const {
  const DeclaredTensor& input = graph.inputs[0];
  Dims dims{count, picture.channels, picture.height, picture.width};
  if (input.shape && input.shape->size() == 2) dims = {count, product(dims, 1)};
  return {in_context("a batch of this data", [&] {
    return make_feeds(graph, {.shapes = {input.name + "=" + shape_text(dims)}}).front();
  })};
}

void Task::fill(const Examples& examples, const int64_t* indices, const Batch& batch,
                Tensor* target) const {
  const Tensor& input = *batch.feeds[0].tensor;
  const int64_t size = product(input.type.dims, 1);
  if (target->type.is_float() && target->type.dims != input.type.dims) {
    throw Error("{}: its output {} is neither a row of class scores nor an image like its input",
                graph.name, shape_text(target->type.dims));
  }
  if (target->type.dims[0] != size_of(batch))
    throw Error("{}: its output has no row per image", graph.name);
  for (int64_t i = 0; i < size_of(batch); ++i) {
    // The program reads the feed's own memory.
    data.draw(examples, indices[i], picture, 1 / data.deviation, -data.mean / data.deviation,
              const_cast<float*>(&input.floats[i * size]));
    if (target->type.is_float()) {
      data.draw(examples, indices[i], picture, 2.0F / UINT8_MAX, -1, &target->floats[i * size]);
    } else {
      target->integers[i] = examples.label(indices[i]);
    }
  }
}

void Task::check_classes(const TensorType& output) const {
  if (is_classified(output) && output.dims[1] < data.shape.classes)
    throw Error("{}: it scores {} classes, and the data has labels up to {}", graph.name,
                output.dims[1], data.shape.classes - 1);
}

std::string Task::describe() const {
  return fmt::format("{} training and {} test images of {}x{}x{} in {}, in batches of {}",
                     with_thousands(data.training.count()), with_thousands(data.test.count()),
                     data.shape.channels, data.shape.height, data.shape.width,
                     counted(static_cast<uint64_t>(data.shape.classes), "class", "classes"),
                     batch_size);
}

Trainer::Trainer(const Task& task, const Request& request, const Settings& settings)
    : task_(&task),
      options_(request.data),
      random_(request.feeds.seed + 1),
      batches_(batches_for(task)),
      session_(task.graph, batches_, settings) {
  task.check_classes(session_.output_type(0, 0));
}

size_t Trainer::run_batch(const Examples& examples, const std::vector<int64_t>& order,
                          int64_t first) {
  const auto batch = std::ranges::find_if(batches_, [&](const Batch& one) {
    return size_of(one) == std::min(task_->batch_size, examples.count() - first) &&
           one.is_evaluation == (&examples == &task_->data.test);
  });
  const auto index = static_cast<size_t>(batch - batches_.begin());
  task_->fill(examples, &order[first], *batch, &session_.target(index));
  session_.step(index);
  return index;
}

double Trainer::loss_of(size_t batch) const {
  return session_.output(batch, task_->graph.outputs.size()).floats[0];
}

Epoch Trainer::run_epoch(const std::string& name) {
  const Examples& examples = task_->data.training;
  std::vector<int64_t> order = in_order(examples.count());
  // std::shuffle differs between standard libraries.
  for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random_.next() % i]);
  Epoch epoch;
  Progress progress(name + ": image", examples.count());
  const auto start = std::chrono::steady_clock::now();
  for (int64_t first = 0; first < examples.count(); first += task_->batch_size) {
    const int64_t step = std::ssize(step_losses_);
    step >= options_.first_traced&& step < options_.end_traced ? opscope_resume() : opscope_pause();
    const size_t batch = run_batch(examples, order, first);
    step_losses_.push_back(loss_of(batch));
    epoch.loss += step_losses_.back() * static_cast<double>(size_of(batches_[batch])) /
                  static_cast<double>(examples.count());
    progress.show(first + size_of(batches_[batch]));
  }
  opscope_pause();
  epoch.ms =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  evaluate(epoch);
  return epoch;
}

void Trainer::evaluate(Epoch& epoch) {
  const Examples& examples = task_->data.test;
  const std::vector<int64_t> order = in_order(examples.count());
  const auto count = static_cast<double>(examples.count());
  double first_places = 0, in_five = 0;
  for (int64_t first = 0; first < examples.count(); first += task_->batch_size) {
    const size_t batch = run_batch(examples, order, first);
    epoch.test_loss += loss_of(batch) * static_cast<double>(size_of(batches_[batch])) / count;
    if (!is_classified(session_.output_type(batch, 0))) continue;
    const Tensor scores = session_.output(batch, 0);
    const int64_t classes = scores.type.dims[1];
    for (int64_t i = 0; i < scores.type.dims[0]; ++i) {
      const float* row = &scores.floats[i * classes];
      const float own = row[examples.label(first + i)];
      if (!std::isfinite(own)) continue;
      // A tie counts against it.
      const auto place =
          std::count_if(row, row + classes, [&](float score) { return !(score < own); });
      first_places += place == 1 ? 1 : 0;
      in_five += place <= 5 ? 1 : 0;
    }
    epoch.top1 = first_places / count;
    epoch.top5 = in_five / count;
  }
}

}  // namespace opscope::runner
