#pragma once

#include <fmt/core.h>

#include <string>

#include "traces/model/trace.hpp"

namespace opscope::test {

Trace load_text(const std::string& text);
/// The message that loading fails with; empty if it succeeds.
std::string load_error(const std::string& text);

/// Descriptors in the 3.6 dialect.
std::string convolution(int channels_in, int channels_out, int width = 8,
                        const std::string& layout = "aBcd8b");
std::string reorder(const std::string& from, const std::string& to, const std::string& shape);
/// One log line.
std::string exec(const std::string& descriptor, double ms = 1);
std::string create(const std::string& descriptor, const std::string& state = "miss", double ms = 1);

/// Writes a recorded trace by hand. Time passes only inside primitives and in `wait`.
class Script {
 public:
  Script();
  Script& begin(EventKind kind, const std::string& name, const std::string& layer = "");
  Script& end();
  Script& wait(double ms);
  Script& op(const std::string& name, double ms) {
    return begin(EventKind::Op, name).wait(ms).end();
  }
  Script& exec(const std::string& descriptor, double ms, const BufferSet& buffers = {});
  Script& create(const std::string& descriptor, CacheState state, double ms);
  Script& mark();
  /// Goes on in a new thread, from time 0.
  Script& new_thread();
  Trace finish();

 private:
  Trace trace_;
  std::vector<uint32_t> open_;
  uint32_t thread_ = 0;
  int64_t now_ns_ = 0;
};

}  // namespace opscope::test
