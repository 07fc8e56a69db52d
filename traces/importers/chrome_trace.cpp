// PyTorch's export_chrome_trace, ONNX Runtime's profile or TensorFlow's timeline. A cut file opens
// up to the cut.

#include <simdjson.h>

#include <algorithm>
#include <set>

#include "traces/frameworks/compiled_code.hpp"
#include "traces/frameworks/pytorch.hpp"
#include "traces/frameworks/tensorflow.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using simdjson::dom::element;

constexpr std::string_view kEventsKey = "\"traceEvents\"";
constexpr double kLongestUs = 1e14;

/// Cuts the list into its objects, so that one which is damaged or missing costs only itself.
class ObjectSplitter {
 public:
  explicit ObjectSplitter(std::string_view text) : text_(text) {
    if (const size_t key = text.find(kEventsKey); key != std::string_view::npos)
      at_ = key + kEventsKey.size();
  }

  std::optional<std::string_view> next() {
    start = text_.find_first_of("{]", at_);
    is_closed = start != std::string_view::npos && text_[start] == ']';
    if (start == std::string_view::npos || is_closed) return std::nullopt;
    int depth = 0;
    bool in_string = false;
    for (at_ = start; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (in_string && c == '\\') ++at_;
      in_string = in_string != (c == '"');
      depth += in_string ? 0 : c == '{' ? 1 : c == '}' ? -1 : 0;
      if (depth == 0) return text_.substr(start, ++at_ - start);
    }
    return std::nullopt;
  }

  size_t start = 0;
  bool is_closed = false;

 private:
  std::string_view text_;
  size_t at_ = 0;
};

std::string_view text_at(simdjson::simdjson_result<element> value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

std::optional<int64_t> id_at(simdjson::simdjson_result<element> value) {
  int64_t id = 0;
  if (value.get(id) == simdjson::SUCCESS) return id;
  // A round trip through a data frame makes 1 into 1.0.
  if (double number = 0; value.get(number) == simdjson::SUCCESS && std::abs(number) < kLongestUs)
    return static_cast<int64_t>(number);
  return parse_integer(text_at(value));
}

/// Some converters write numbers as text.
bool read_number(simdjson::simdjson_result<element> value, double& number) {
  if (value.get(number) == simdjson::SUCCESS) return true;
  const auto parsed = parse_number(text_at(value));
  number = parsed.value_or(0);
  return parsed.has_value();
}

class ChromeTraceReader {
 public:
  explicit ChromeTraceReader(const std::string& file) : file_(file) {
    trace_.has_creations = trace_.has_compute = trace_.has_reorders = false;
  }

  Trace read(std::string_view text) {
    has_namespaces_ = contains(text, "aten::");
    ObjectSplitter splitter(text);
    simdjson::dom::parser parser;
    uint64_t bad = 0;
    size_t first_bad = 0;
    while (const auto object = splitter.next()) {
      element event;
      if (parser.parse(object->data(), object->size()).get(event) == simdjson::SUCCESS &&
          read_event(event))
        continue;
      if (bad++ == 0) first_bad = splitter.start;
    }
    if (bad > 0) {
      const auto line = 1 + std::ranges::count(text.substr(0, first_bad), '\n');
      trace_.warnings.push_back(fmt::format(
          "{}: skipped {}; the first at line {} is not JSON, or has no usable ts and dur", file_,
          counted(bad, "bad event"), line));
    }
    if (!splitter.is_closed) {
      trace_.facts.cut.set("the file is cut short");
      trace_.warnings.push_back(file_ +
                                ": the list of events is cut short, and was read up to the cut");
    }
    if (trace_.events.size() == 0) {
      throw Error(
          "{}: this JSON has no PyTorch operator, ONNX Runtime node or TensorFlow op{}", file_,
          bad > 0 ? " that can be read" : "; if `opscope export` wrote it, open the trace itself");
    }
    if (has_left_out_streams_)
      trace_.warnings.push_back(
          file_ + ": a GPU's streams are left out, so its ops have the time of their launch");
    trace_.facts.source.set(is_timeline_          ? "TensorFlow timeline"
                            : trace_.has_reorders ? "ONNX Runtime profile"
                                                  : "PyTorch Chrome trace");
    trace_.facts.framework.set(is_timeline_          ? "TensorFlow"
                               : trace_.has_reorders ? "ONNX Runtime"
                                                     : "PyTorch");
    trace_.finish();
    add_compiled_code(trace_);
    return std::move(trace_);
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
    is_timeline_ = true;
    const bool is_on_stream = streams_.contains(id_at(source["pid"]));
    has_left_out_streams_ |= is_on_stream;
    const std::string node(text_at(source["args"]["name"]));
    if (!is_on_stream)
      add(source, event, EventKind::Op,
          {std::string(text_at(source["args"]["op"])), node, is_tensorflow_gradient(node)});
  }

  void add_node(element source, Event event, const std::string& layer) {
    trace_.has_reorders = true;
    // Times are whole microseconds, and a node that took none must not fall inside the next one.
    if (last_node_ && last_node_->duration_ms < 1e-3 && event.start_ns <= last_node_->start_ns &&
        last_node_->start_ns - event.start_ns < 1000) {
      event.start_ns = last_node_->start_ns + 1;
    }
    event.duration_ms = std::max(event.duration_ms, to_ms(1));
    last_node_ = event;
    const std::string op(text_at(source["args"]["op_name"]));
    Event added = add(source, event, EventKind::Op, {op.empty() ? layer : op, layer});
    if (op != "ReorderInput" && op != "ReorderOutput") return;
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
  bool has_namespaces_ = true, is_timeline_ = false, has_left_out_streams_ = false;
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

const Importer kChromeTrace = EventFormat{is_chrome_trace, read_chrome_trace};

}  // namespace opscope
