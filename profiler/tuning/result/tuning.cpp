#include "profiler/tuning/result/tuning.hpp"

#include <array>

namespace opscope::tuning {

std::string_view status_name(Status status) {
  constexpr std::array kNames{"kept",   "no-gain",        "changes-output", "unchecked",
                              "failed", "not-applicable", "not-tried",      "suggested"};
  return kNames.at(static_cast<size_t>(status));
}

Choices Tuning::kept() const {
  Choices choices;
  for (const TriedRemedy& remedy : remedies) {
    if (remedy.status == Status::Kept) choices.push_back(remedy.choice);
  }
  return choices;
}

}  // namespace opscope::tuning
