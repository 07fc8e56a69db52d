#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opscope::runner {

/// The numbers measured for one piece of work, on this CPU, oneDNN and number of threads.
class MeasurementCache {
 public:
  explicit MeasurementCache(const std::string& work);

  /// Empty if there are none, or if the file is damaged, which it says.
  std::optional<std::vector<double>> load(size_t count) const;
  /// A cache that cannot be written is worth a warning and no more.
  void store(const std::vector<double>& numbers) const;

 private:
  std::string path_;
};

}  // namespace opscope::runner
