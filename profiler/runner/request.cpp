#include "profiler/runner/request.hpp"

#include <algorithm>

#include "profiler/runner/ops/op.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

class UnreadOptions {
 public:
  explicit UnreadOptions(const NamedTexts& given) {
    for (const auto& [name, value] : given) values_[name].push_back(value);
  }

  bool has(const std::string& name) const { return values_.contains(name); }

  std::vector<std::string> take_all(const std::string& name) {
    auto entry = values_.extract(name);
    return entry ? entry.mapped() : std::vector<std::string>();
  }

  std::string take(const std::string& name, const std::string& fallback = "") {
    const auto values = take_all(name);
    return values.empty() ? fallback : values.back();
  }

  std::optional<int64_t> take_integer(const std::string& name, int64_t least,
                                      int64_t most = INT32_MAX) {
    if (!values_.contains(name)) return std::nullopt;
    return parse_option_integer(name, take(name), least, most);
  }

  double take_number(const std::string& name, double fallback, double least, double most) {
    if (!values_.contains(name)) return fallback;
    const std::string text = take(name);
    const auto number = parse_number(text);
    if (!number || !(*number >= least && *number <= most))
      throw Error("--{} takes a number from {} to {}, not '{}'", name, least, most, text);
    return *number;
  }

  /// Throws if one of these was given.
  void refuse(std::initializer_list<const char*> names, std::string_view needed) const {
    for (const char* name : names) {
      if (values_.contains(name)) throw Error("--{} needs {}", name, needed);
    }
  }

  void check_all_taken() const {
    if (!values_.empty())
      throw Error("this runner does not know '{}'; start it through `opscope`",
                  values_.begin()->first);
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

/// "leaky_relu" names LeakyRelu too.
std::string op_named(std::string_view name) {
  std::string wanted = lowercase(trim(name));
  std::erase(wanted, '_');
  std::vector<std::string> known;
  for (const auto& [op, bind] : all_ops()) {
    if (lowercase(op) == wanted) return op;
    known.push_back(op);
  }
  throw Error("--reference-ops: '{}' is not one of {}", name, join(known, ", "));
}

void read_training(UnreadOptions& options, Request& request) {
  request.data.folder = options.take("data");
  if (request.data.folder.empty()) options.refuse({"epochs", "limit"}, "--data");
  if (options.take_all("train").empty() && request.data.folder.empty())
    return options.refuse({"optimizer", "lr", "momentum", "target"}, "--train");
  const std::string name = options.take("optimizer", "adam");
  Optimizer optimizer{
      static_cast<Optimizer::Kind>(parse_option_choice("optimizer", name, {"adam", "sgd"}))};
  const bool is_sgd = optimizer.kind == Optimizer::Kind::Sgd;
  if (!is_sgd) options.refuse({"momentum"}, "--optimizer sgd");
  optimizer.rate = static_cast<float>(options.take_number("lr", is_sgd ? 0.01 : 0.001, 0, 1000));
  optimizer.momentum = static_cast<float>(options.take_number("momentum", 0.9, 0, 1));
  request.settings.optimizer = optimizer;
  request.switches.insert(request.switches.end(),
                          {{"optimizer", name}, {"lr", fmt::format("{}", optimizer.rate)}});
  request.target_file = options.take("target");
  if (!request.data.folder.empty())
    options.refuse({"shape", "dim", "input"}, "a run without --data");
  request.data.epochs = options.take_integer("epochs", 1, 1'000'000).value_or(1);
  request.data.limit = options.take_integer("limit", 1);
}

}  // namespace

Settings on_reference_kernels(Settings settings) {
  for (const auto& [op, bind] : all_ops()) settings.reference_ops.insert(op);
  settings.layout = Settings::Layout::Propagate;  // there is nothing to plan
  return settings;
}

Request parse_request(const messages::Request& message) {
  UnreadOptions options(message.options);
  Request request{message.model};
  request.data.first_traced = message.first_traced_step;
  request.data.end_traced = message.end_traced_step;
  const std::string preset = options.take("preset");
  if (!preset.empty()) parse_option_choice("preset", preset, {"eager", "tuned"});
  const auto choose = [&](const char* name, const std::vector<std::string>& choices,
                          const char* eager, const char* tuned) {
    const std::string value = options.take(name, preset == "eager"   ? eager
                                                 : preset == "tuned" ? tuned
                                                                     : choices.front());
    request.switches.emplace_back(name, value);
    return parse_option_choice(name, value, choices);
  };
  Settings& settings = request.settings;
  const bool trains = options.has("train") || options.has("data");
  const bool all_reference = choose("backend", {"onednn", "reference"}, "onednn", "onednn") == 1;
  settings.layout =
      static_cast<Settings::Layout>(choose("layout", {"propagate", "eager", "nchw", "nhwc", "auto"},
                                           "eager", trains ? "propagate" : "auto"));
  if (trains && settings.layout == Settings::Layout::Auto)
    throw Error(
        "--layout auto plans inference only: a layer's layout also binds its two backward passes, "
        "which "
        "the plan does not measure. Compare --layout propagate, nchw and nhwc with `opscope ab`");
  settings.remeasures = !options.take_all("remeasure").empty();
  settings.reorders_weights_every_call =
      choose("weights", {"cached", "every-call"}, "every-call", "cached") == 1;
  settings.cache = static_cast<Settings::Cache>(
      choose("cache", {"keep", "library", "clear"}, "library", "keep"));
  settings.fuses = choose("fuse", {"off", "on"}, "off", "on") == 1;
  settings.uses_bf16 = choose("precision", {"f32", "bf16"}, "f32", "f32") == 1;
  if (settings.uses_bf16 && (trains || all_reference))
    throw Error("--precision bf16 is for inference on oneDNN");
  // A bf16 number has 8 bits of precision, and a layer rounds its inputs and its result.
  if (settings.uses_bf16) request.tolerance = 0.03;
  for (const std::string& names : options.take_all("reference-ops")) {
    for (const std::string_view name : split(names, ','))
      settings.reference_ops.insert(op_named(name));
  }
  if (!settings.reference_ops.empty()) {
    request.switches.emplace_back(
        "reference_ops", join({settings.reference_ops.begin(), settings.reference_ops.end()}, ","));
  }
  if (all_reference) settings = on_reference_kernels(settings);
  read_training(options, request);
  request.tolerance = options.take_number("rtol", request.tolerance, 0, 1000);
  constexpr int64_t kMostThreads = 1024;
  request.steps = options.take_integer("steps", 1).value_or(request.steps);
  request.warmup = options.take_integer("warmup", 0);
  request.threads = options.take_integer("threads", 1, kMostThreads);
  request.feeds = {options.take_integer("batch", 1), options.take_all("shape"),
                   options.take_all("input"),
                   static_cast<uint64_t>(options.take_integer("seed", 0, INT64_MAX).value_or(0)),
                   options.take_all("dim")};
  request.outputs_folder = options.take("save-outputs");
  options.check_all_taken();
  return request;
}

}  // namespace opscope::runner
