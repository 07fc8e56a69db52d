#pragma once

#include <memory>
#include <string>

namespace opscope {

/// Matches names that hold the text, or that match it as a regular expression, in any case.
class NameFilter {
 public:
  /// An empty pattern matches everything.
  explicit NameFilter(const std::string& pattern);
  bool matches(const std::string& name) const;

 private:
  struct Expression;
  std::string lowercase_pattern_;
  std::shared_ptr<Expression> expression_;
};

inline std::string no_match_warning(const std::string& pattern) {
  return "no row matches --filter '" + pattern + "'";
}

}  // namespace opscope
