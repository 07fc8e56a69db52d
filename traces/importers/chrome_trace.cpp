// PyTorch's export_chrome_trace, Paddle's, ONNX Runtime's profile or TensorFlow's timeline. A cut
// file opens up to the cut.

#include "traces/importers/chrome_trace.hpp"

#include <algorithm>
#include <set>

#include "traces/frameworks/compiled_code.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/frameworks/pytorch.hpp"
#include "traces/frameworks/tensorflow.hpp"
#include "traces/importers/chrome_events.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/error.hpp"

namespace opscope {
namespace {

using namespace chrome;

/// From ONNX Runtime's `[{"float": [1, 128]}, ...]`.
std::vector<OpInput> typed_shapes(simdjson::simdjson_result<element> value) {
  using enum DataType;
  static const std::map<std::string_view, DataType> types{
      {"float", F32}, {"double", F64}, {"float16", F16}, {"bfloat16", Bf16}, {"int64", S64},
      {"int32", S32}, {"int8", S8},    {"uint8", U8},    {"bool", Boolean}};
  std::vector<OpInput> tensors;
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS) return tensors;
  for (const element entry : list) {
    simdjson::dom::object shape;
    simdjson::dom::array sizes;
    if (entry.get(shape) != simdjson::SUCCESS || shape.size() != 1 ||
        shape.begin().value().get(sizes) != simdjson::SUCCESS)
      continue;
    const auto type = types.find(shape.begin().key());
    OpInput& tensor = tensors.emplace_back(OpInput{type != types.end() ? type->second : Unknown});
    for (element size : sizes) tensor.dims.push_back(id_at(std::move(size)).value_or(0));
  }
  return tensors;
}

/// Paddle puts each event's time after its name: "mean dygraph[26.740 us]".
std::optional<std::string> without_paddle_time(const std::string& name) {
  const size_t open = name.rfind('[');
  if (open == std::string::npos || !name.ends_with("s]")) return std::nullopt;
  const auto words = split(std::string_view(name).substr(open + 1), ' ');
  return words.size() == 2 && parse_number(words[0]) ? std::optional(name.substr(0, open))
                                                     : std::nullopt;
}

class ChromeTraceReader {
 public:
  explicit ChromeTraceReader(const std::string& file, std::optional<double> origin_us = {})
      : file_(file), origin_us_(origin_us) {
    trace_.has_creations = trace_.has_compute = trace_.has_reorders = false;
  }

  Trace read_events(std::string_view text) {
    has_namespaces_ = contains(text, "aten::");
    ObjectSplitter splitter(text);
    simdjson::dom::parser parser;
    size_t first_bad = 0;
    while (const auto object = splitter.next()) {
      element event;
      if (parser.parse(object->data(), object->size()).get(event) == simdjson::SUCCESS &&
          read_event(event))
        continue;
      if (bad_events_++ == 0) first_bad = splitter.start;
    }
    if (bad_events_ > 0) {
      const auto line = 1 + std::ranges::count(text.substr(0, first_bad), '\n');
      trace_.warnings.push_back(fmt::format(
          "{}: skipped {}; the first at line {} is not JSON, or has no usable ts and dur", file_,
          counted(bad_events_, "bad event"), line));
    }
    if (!splitter.is_closed) {
      trace_.facts.cut.set("the file is cut short");
      trace_.warnings.push_back(file_ +
                                ": the list of events is cut short, and was read up to the cut");
    }
    if (has_left_out_streams_)
      trace_.warnings.push_back(
          file_ + ": a GPU's streams are left out, so its ops have the time of their launch");
    trace_.facts.framework.set(to_string(framework_));
    trace_.facts.source.set(trace_.facts.framework.text() +
                            (framework_ == Framework::TensorFlow    ? " timeline"
                             : framework_ == Framework::OnnxRuntime ? " profile"
                                                                    : " Chrome trace"));
    trace_.events.sort();
    return std::move(trace_);
  }

  Trace read(std::string_view text) {
    Trace trace = read_events(text);
    if (trace.events.size() == 0) {
      throw Error("{}: this JSON has no op of PyTorch, Paddle, ONNX Runtime or TensorFlow{}", file_,
                  bad_events_ > 0 ? " that can be read"
                                  : "; if `opscope export` wrote it, open the trace itself");
    }
    trace.finish();
    add_compiled_code(trace);
    return trace;
  }

 private:
  bool read_event(element source) {
    if (text_at(source["name"]) == "process_name") {
      const std::string_view device = text_at(source["args"]["name"]);
      if (contains(device, "/stream:") || contains(device, "/memcpy"))
        streams_.insert(id_at(source["pid"]));
    }
    if (text_at(source["ph"]) != "X") return true;
    double start_us = 0;
    double length_us = 0;
    if (!read_number(source["ts"], start_us) || !read_number(source["dur"], length_us))
      return false;
    origin_us_ = origin_us_.value_or(start_us);
    start_us -= *origin_us_;
    if (length_us < 0 || length_us > kLongestUs || std::abs(start_us) > kLongestUs) return false;
    const Event event{.start_ns = to_ns(start_us / 1000), .duration_ms = length_us / 1000};
    const std::string_view category = text_at(source["cat"]);
    const std::string name(text_at(source["name"]));
    if (category == "Node" && name.ends_with("_kernel_time")) {
      add_node(source, event, name.substr(0, name.rfind("_kernel_time")));
    } else if (category == "Op" && !text_at(source["args"]["op"]).empty()) {
      add_tensorflow_op(source, event);
    } else if (const auto paddle_name = without_paddle_time(name)) {
      add_paddle_event(source, event, category, *paddle_name);
    } else if ((category == "Session" && name == "model_run") ||
               (is_profiler_step(name) && !category.starts_with("gpu"))) {
      add(source, event, EventKind::Step, {name.substr(0, name.find('#'))});
    } else if (category == "cpu_op" || category == "Operator" || category == "user_annotation" ||
               text_at(source["pid"]) == "CPU functions") {
      // The older profiler has no categories, and the oldest no namespaces.
      const bool is_op = category != "user_annotation" &&
                         (is_torch_operator(name) || (category.empty() && !has_namespaces_));
      add(source, event, is_op ? EventKind::Op : EventKind::Range,
          {name, "", is_autograd_range(name)});
    }
    return true;
  }

  void add_tensorflow_op(element source, const Event& event) {
    framework_ = Framework::TensorFlow;
    const bool is_on_stream = streams_.contains(id_at(source["pid"]));
    has_left_out_streams_ |= is_on_stream;
    const std::string node(text_at(source["args"]["name"]));
    if (!is_on_stream)
      add(source, event, EventKind::Op,
          {std::string(text_at(source["args"]["op"])), node, is_tensorflow_gradient(node)});
  }

  void add_paddle_event(element source, Event event, std::string_view category,
                        const std::string& name) {
    framework_ = Framework::Paddle;
    // Its ts is cut to whole microseconds, which would put an op inside the one before it.
    if (const auto start = words_of(text_at(source["args"]["start_time"])); start.size() == 2) {
      const auto amount = parse_amount(start[0]), unit_ms = unit_in_ms(start[1]);
      if (amount && unit_ms && *amount * *unit_ms < kLongestUs / 1000)
        event.start_ns = to_ns(*amount * *unit_ms);
    }
    has_left_out_streams_ |= category == "Kernel";
    if (category == "ProfileStep") {
      add(source, event, EventKind::Step, {name.substr(0, name.find('#'))});
    } else if (category == "Operator") {
      Label op{name};
      const EventKind kind = kPaddleTraits.read_recorded_op(op);
      add(source, event, kind, op);
    } else if (category == "PythonUserDefined") {
      add(source, event, EventKind::Range, {name});
    }
  }

  void add_node(element source, Event event, const std::string& layer) {
    framework_ = Framework::OnnxRuntime;
    trace_.has_reorders = true;
    // Times are whole microseconds, and a node that took none must not fall inside the next one.
    if (last_node_ && last_node_->duration_ms < 1e-3 && event.start_ns <= last_node_->start_ns &&
        last_node_->start_ns - event.start_ns < 1000) {
      event.start_ns = last_node_->start_ns + 1;
    }
    event.duration_ms = std::max(event.duration_ms, to_ms(1));
    last_node_ = event;
    const auto arguments = source["args"];
    const std::string op(text_at(arguments["op_name"]));
    Label node{
        op.empty() ? layer : op, layer, false, {typed_shapes(arguments["input_type_shape"])}};
    if (const auto results = typed_shapes(arguments["output_type_shape"]); !results.empty())
      node.inputs.result = results.front().dims;
    if (simdjson::dom::object workers;
        arguments["thread_scheduling_stats"]["sub_threads"].get(workers) == simdjson::SUCCESS)
      trace_.facts.threads.add(std::to_string(workers.size() + 1));
    // A session of one thread has no pool to tell of.
    if (std::string_view none;
        arguments["thread_scheduling_stats"].get(none) == simdjson::SUCCESS && none.empty())
      trace_.facts.threads.add("1");
    const EventKind kind = kOnnxruntimeTraits.read_recorded_op(node);
    Event added = add(source, event, kind, node);
    if (meaning_of(op).op_class != OpClass::LayoutConversion) return;
    added.kind = EventKind::Execution;
    added.subject = trace_.intern_descriptor("cpu,reorder," + op + ",undef,,,,");
    trace_.events.push_back(added);
  }

  Event add(element source, Event event, EventKind kind, const Label& label) {
    const auto pid = id_at(source["pid"]);
    const auto tid = id_at(source["tid"]);
    const auto [process, new_process] = processes_.try_emplace(pid);
    if (new_process) process->second = trace_.add_process({pid, file_});
    const auto [thread, new_thread] = threads_.try_emplace({pid, tid});
    if (new_thread) thread->second = trace_.add_thread({process->second, tid});
    event.kind = kind;
    event.thread = thread->second;
    event.subject = trace_.intern_label(label);
    trace_.events.push_back(event);
    return event;
  }

  using Id = std::optional<int64_t>;
  std::string file_;
  Trace trace_;
  Framework framework_ = Framework::PyTorch;
  uint64_t bad_events_ = 0;
  bool has_namespaces_ = true, has_left_out_streams_ = false;
  std::set<Id> streams_;
  std::optional<double> origin_us_;
  std::optional<Event> last_node_;
  std::map<Id, uint32_t> processes_;
  std::map<std::pair<Id, Id>, uint32_t> threads_;
};

bool is_chrome_trace(Input& input) {
  const std::string_view head = trim(input.peek(kUsualHead));
  return (head.starts_with('{') || head.starts_with('[')) &&
         (contains(head, kEventsKey) || contains(head, "\"ph\""));
}

Trace read_chrome_trace(Input& input) {
  return with_origin(ChromeTraceReader(input.name()).read(input.read_all()), input);
}

}  // namespace

Trace read_onnxruntime_profile(Input& input) {
  return ChromeTraceReader(input.name(), 0).read_events(input.read_all());
}

const Importer kChromeTrace = EventFormat{is_chrome_trace, read_chrome_trace};

}  // namespace opscope
