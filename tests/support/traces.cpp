#include "tests/support/traces.hpp"

#include "traces/frameworks/frameworks.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"

namespace opscope::test {

Trace load_text(const std::string& text) {
  Input input = Input::from_memory("log", text);
  return load_trace(input);
}

std::string load_error(const std::string& text) {
  try {
    load_text(text);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string convolution(int channels_in, int channels_out, int width, const std::string& layout) {
  return fmt::format(
      "cpu,convolution,jit:avx2,forward_inference,src:f32:a:blocked:{3}::f0 "
      "wei:f32:a:blocked:ABcd8b8a::f0 "
      "bia:undef::undef::: dst:f32:a:blocked:{3}::f0,,alg:convolution_direct,"
      "mb1_ic{0}oc{1}_ih8oh8kh3sh1dh0ph1_iw{2}ow{2}kw3sw1dw0pw1",
      channels_in, channels_out, width, layout);
}

std::string reorder(const std::string& from, const std::string& to, const std::string& shape) {
  return fmt::format(
      "cpu,reorder,jit:uni,undef,src:f32::blocked:{}::f0 dst:f32::blocked:{}::f0,,,{}", from, to,
      shape);
}

std::string exec(const std::string& descriptor, double ms) {
  return fmt::format("onednn_verbose,v1,primitive,exec,{},{}\n", descriptor, ms);
}

std::string create(const std::string& descriptor, const std::string& state, double ms) {
  return fmt::format("onednn_verbose,v1,primitive,create:cache_{},{},{}\n", state, descriptor, ms);
}

Script::Script() { trace_.add_thread({trace_.add_process({100, "job"}), 100}); }

Script& Script::begin(EventKind kind, const std::string& name, const std::string& layer) {
  open_.push_back(trace_.events.size());
  trace_.events.push_back(
      {kind, CacheState::Unknown, trace_.intern_label({name, layer}), thread_, 0, now_ns_, 0});
  return *this;
}

Script& Script::end() {
  trace_.events.duration_ms[open_.back()] = to_ms(now_ns_ - trace_.events.start_ns[open_.back()]);
  open_.pop_back();
  return *this;
}

Script& Script::wait(double ms) {
  now_ns_ += to_ns(ms);
  return *this;
}

Script& Script::exec(const std::string& descriptor, double ms, const BufferSet& buffers) {
  trace_.events.push_back({EventKind::Execution, CacheState::Unknown,
                           trace_.intern_descriptor(descriptor), thread_,
                           trace_.intern_buffers(buffers), now_ns_, ms});
  return wait(ms);
}

Script& Script::create(const std::string& descriptor, CacheState state, double ms) {
  trace_.events.push_back(
      {EventKind::Creation, state, trace_.intern_descriptor(descriptor), thread_, 0, now_ns_, ms});
  return wait(ms);
}

Script& Script::mark() { return begin(EventKind::StepMark, "step").end().wait(1e-6); }

Script& Script::new_thread() {
  thread_ = trace_.add_thread({0, 101 + thread_});
  now_ns_ = 0;
  return *this;
}

Trace Script::finish() {
  trace_.finish();
  classify_ops(trace_);
  return std::move(trace_);
}

}  // namespace opscope::test
