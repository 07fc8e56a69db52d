#pragma once

#include "profiler/runner/model/builtin_models.hpp"
#include "traces/support/input.hpp"

namespace opscope::runner {

/// An IDX file of unsigned bytes, the format of MNIST.
struct IdxFile {
  Dims dims;
  std::string bytes;
};
IdxFile read_idx(Input& input);

struct Examples {
  std::string pixels;  ///< image by image, each as its file has it
  std::string labels;

  int64_t count() const { return std::ssize(labels); }
  int64_t label(int64_t index) const { return static_cast<unsigned char>(labels[index]); }
};

struct DataSet {
  Examples training, test;
  DataShape shape;
  bool is_channels_last = false;
  float mean = 0, deviation = 1;  ///< of the training pixels

  /// Writes scale * pixel + shift as CHW, centred on black in a picture of this size.
  void draw(const Examples& examples, int64_t index, const DataShape& size, float scale,
            float shift, float* out) const;
};

/// Finds the four files in the folder. `limit` keeps that many of the first examples of each set.
DataSet load_data_set(const std::string& folder, std::optional<int64_t> limit);

}  // namespace opscope::runner
