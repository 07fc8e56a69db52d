#include "profiler/analysis/common/name_filter.hpp"

#include <regex.h>

#include "traces/support/text.hpp"

namespace opscope {

struct NameFilter::Expression {
  explicit Expression(const std::string& pattern)
      : valid(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0) {}
  ~Expression() {
    if (valid) regfree(&compiled);
  }
  regex_t compiled{};
  bool valid;
};

NameFilter::NameFilter(const std::string& pattern)
    : lowercase_pattern_(lowercase(pattern)), expression_(std::make_shared<Expression>(pattern)) {}

bool NameFilter::matches(const std::string& name) const {
  return contains(lowercase(name), lowercase_pattern_) ||
         (expression_->valid && regexec(&expression_->compiled, name.c_str(), 0, nullptr, 0) == 0);
}

}  // namespace opscope
