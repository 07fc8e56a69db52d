#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opscope {

/// Measurements of this processor, kept in the user's cache folder.
class StoredNumbers {
 public:
  /// `name` starts the file's name, and `key` tells one measurement from another.
  StoredNumbers(const std::string& name, const std::string& key);

  /// Makes the folder. False if there can be none.
  bool can_store() const;
  /// Empty if there are none, or if the file is damaged, which it says.
  std::optional<std::vector<double>> load(size_t count) const;
  /// A cache that cannot be written is worth a warning and no more.
  void store(const std::vector<double>& numbers) const;

 private:
  std::string path_;
};

}  // namespace opscope
