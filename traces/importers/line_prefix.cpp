#include "traces/importers/line_prefix.hpp"

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::optional<int64_t> rank_number(std::string_view text) {
  constexpr size_t kMostDigits = 6;
  return all_digits(text) && text.size() <= kMostDigits ? parse_integer(text) : std::nullopt;
}

}  // namespace

std::optional<int64_t> rank_in_prefix(std::string_view prefix) {
  // srun -l writes "3: ", and MPICH and Intel MPI "[3] ".
  const std::string_view first =
      prefix.substr(std::min(prefix.find_first_not_of(' '), prefix.size()));
  if (const auto rank = rank_number(first.substr(0, first.find(": ")));
      rank && contains(first, ": "))
    return rank;
  if (first.starts_with('[') && contains(first, "] ")) {
    if (const auto rank = rank_number(first.substr(1, first.find("] ") - 1))) return rank;
  }
  // Open MPI writes "[1,3]<stdout>:", and torchrun "[default3]:" or "[rank3]:".
  for (size_t close = prefix.find(']'); close != std::string_view::npos;
       close = prefix.find(']', close + 1)) {
    const std::string_view after = prefix.substr(close + 1), before = prefix.substr(0, close);
    const size_t number = before.find_last_not_of(kDigits) + 1;
    const std::string_view lead = before.substr(0, number);
    const size_t open = lead.find_last_not_of("abcdefghijklmnopqrstuvwxyz_");
    const bool is_role = open != std::string_view::npos && open + 1 < number && lead[open] == '[' &&
                         (open == 0 || lead[open - 1] == ' ' || lead[open - 1] == ':');
    if ((after.starts_with("<std") && lead.ends_with(',')) || (after.starts_with(':') && is_role))
      return rank_number(before.substr(number));
  }
  return std::nullopt;
}

std::optional<size_t> prefix_like(std::string_view model, std::string_view line) {
  size_t at = 0;
  const auto skip = [&](std::string_view set) {
    at = std::min(line.find_first_not_of(set, at), line.size());
  };
  for (model = trim(model); !model.empty();) {
    // Numbers are padded to one width with blanks.
    if (at == 0 || is_digit(model[0]) || model[0] == ' ') skip(" ");
    if (model[0] == ' ') {
      model.remove_prefix(1);
    } else if (at == line.size() ||
               (is_digit(model[0]) ? !is_digit(line[at]) : model[0] != line[at])) {
      return std::nullopt;
    } else if (is_digit(model[0])) {
      skip(kDigits);
      model.remove_prefix(std::min(model.find_first_not_of(kDigits), model.size()));
    } else {
      ++at;
      model.remove_prefix(1);
    }
  }
  return at;
}

}  // namespace opscope
