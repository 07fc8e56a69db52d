#pragma once

#include "profiler/runner/request.hpp"
#include "profiler/runner/session.hpp"
#include "profiler/runner/training/data_set.hpp"

namespace opscope::runner {

/// A model fitted to a data set.
struct Task {
  explicit Task(const Request& request);

  Batch batch_of(int64_t count) const;
  void fill(const Examples& examples, const int64_t* indices, const Batch& batch,
            Tensor* target) const;
  /// Throws if the model scores fewer classes than the data has.
  void check_classes(const TensorType& output) const;
  std::string describe() const;

  DataSet data;
  DataShape picture;  ///< as the model takes it, which may be padded
  Graph graph;
  int64_t batch_size;
};

using messages::Epoch;

/// The same seed gives the same weights and the same order of examples on either back end.
class Trainer {
 public:
  Trainer(const Task& task, const Request& request, const Settings& settings);

  /// Trains on every example once, then scores the test set. `name` is for the progress bar.
  Epoch run_epoch(const std::string& name);
  const Session& session() const { return session_; }
  const std::vector<double>& step_losses() const { return step_losses_; }

 private:
  /// Runs the examples from `first` on, and returns the batch that took them.
  size_t run_batch(const Examples& examples, const std::vector<int64_t>& order, int64_t first);
  double loss_of(size_t batch) const;
  void evaluate(Epoch& epoch);

  const Task* task_;
  DataOptions options_;
  Random random_;
  std::vector<Batch> batches_;
  Session session_;
  std::vector<double> step_losses_;
};

}  // namespace opscope::runner
