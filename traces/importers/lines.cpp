#include "traces/importers/lines.hpp"

namespace opscope {

bool LineReader::refill_and_next(Line& line) {
  const size_t kept = rest_.size();
  std::memmove(buffer_.data(), rest_.data(), kept);
  rest_ = {buffer_.data(), kept + input_->read(buffer_.data() + kept, buffer_.size() - kept)};
  if (rest_.empty()) return false;
  if (const size_t newline = rest_.find('\n', kept); newline != std::string_view::npos) {
    take(line, newline);
    ++number_;
  } else if (const size_t carriage = rest_.rfind('\r'); carriage != std::string_view::npos) {
    take(line, carriage);
  } else {
    line = {rest_, number_, false};
    rest_.remove_prefix(rest_.size());
  }
  return true;
}

}  // namespace opscope
