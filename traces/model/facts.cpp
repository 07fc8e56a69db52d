#include "traces/model/facts.hpp"

#include <tuple>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// The keys are part of the trace format and of the JSON output.
constexpr std::tuple kFactKeys{std::pair("source", &Facts::source),
                               std::pair("file", &Facts::file),
                               std::pair("command", &Facts::command),
                               std::pair("exit_status", &Facts::exit_status),
                               std::pair("date", &Facts::date),
                               std::pair("cpu", &Facts::cpu),
                               std::pair("cpus", &Facts::cpus),
                               std::pair("cpus_offered", &Facts::cpus_offered),
                               std::pair("cpu_quota", &Facts::cpu_quota),
                               std::pair("clock_resolution_ns", &Facts::clock_resolution_ns),
                               std::pair("peak_rss_mb", &Facts::peak_rss_mb),
                               std::pair("peak_gflop_per_s", &Facts::peak_gflop_per_s),
                               std::pair("peak_gb_per_s", &Facts::peak_gb_per_s),
                               std::pair("denormal_slowdown", &Facts::denormal_slowdown),
                               std::pair("page_fault_us", &Facts::page_fault_us),
                               std::pair("cpu_isa", &Facts::cpu_isa),
                               std::pair("pair", &Facts::pair),

                               std::pair("framework", &Facts::framework),
                               std::pair("python", &Facts::python),
                               std::pair("model", &Facts::model),
                               std::pair("onednn_version", &Facts::onednn_version),
                               std::pair("runtime", &Facts::runtime),
                               std::pair("threads", &Facts::threads),
                               std::pair("framework_threads", &Facts::framework_threads),
                               std::pair("streams", &Facts::streams),
                               std::pair("called_in_region", &Facts::called_in_region),
                               std::pair("isa", &Facts::isa),
                               std::pair("linkage", &Facts::linkage),
                               std::pair("capture", &Facts::capture),
                               std::pair("capture_reason", &Facts::capture_reason),
                               std::pair("backend", &Facts::backend),
                               std::pair("layout", &Facts::layout),
                               std::pair("weights", &Facts::weights),
                               std::pair("cache", &Facts::cache),
                               std::pair("fuse", &Facts::fuse),
                               std::pair("precision", &Facts::precision),
                               std::pair("weights_type", &Facts::weights_type),
                               std::pair("reference_ops", &Facts::reference_ops),
                               std::pair("optimizer", &Facts::optimizer),
                               std::pair("lr", &Facts::learning_rate),
                               std::pair("warmup_steps", &Facts::warmup_steps),
                               std::pair("fallbacks", &Facts::fallbacks),
                               std::pair("peak_includes_profiler", &Facts::peak_includes_profiler),
                               std::pair("paused", &Facts::paused),
                               std::pair("cut", &Facts::cut)};

/// `visit` gets each fact's key and its member of Facts.
template <typename Visit>
void for_each_fact(Visit visit) {
  std::apply([&](const auto&... entries) { (visit(entries.first, entries.second), ...); },
             kFactKeys);
}

template <typename Value>
bool add_joined(Fact<Value>& fact, std::string_view text) {
  // A command may hold the separator itself, and reads the same unsplit.
  if constexpr (std::is_base_of_v<Text, Value>) return fact.add(text);
  Fact<Value> all = fact;
  for (const std::string_view part : split(text, ';')) {
    if (!all.add(trim(part))) return false;
  }
  fact = all;
  return true;
}

template <typename Value>
bool take(const std::optional<Value>& parsed, Value& value) {
  value = parsed.value_or(Value());
  return parsed.has_value();
}

/// The enum's first value stands for any other word.
template <typename Enum>
bool choose(std::string_view text, std::initializer_list<std::pair<std::string_view, Enum>> words,
            Enum& value) {
  const auto found = std::ranges::find(words, text, &std::pair<std::string_view, Enum>::first);
  value = found != words.end() ? found->second : Enum();
  return !text.empty();
}

}  // namespace

bool parse_fact(std::string_view text, Text& /*value*/) { return !text.empty(); }
bool parse_fact(std::string_view text, int64_t& value) { return take(parse_integer(text), value); }
bool parse_fact(std::string_view text, double& value) { return take(parse_number(text), value); }

bool parse_fact(std::string_view text, Source& value) {
  return choose(text,
                {{"recording", Source::Recording},
                 {"verbose log", Source::VerboseLog},
                 {"opscope CSV", Source::OwnCsv}},
                value);
}

bool parse_fact(std::string_view text, FrameworkRelease& value) {
  for (size_t number = 1; number < kFrameworkNames.size(); ++number) {
    if (!text.starts_with(kFrameworkNames.at(number))) continue;
    value.framework = framework_numbered(number);
    const std::string_view rest = trim(text.substr(kFrameworkNames.at(number).size()));
    if (Version version; parse_fact(rest, version) && version.major > 0) value.version = version;
  }
  return !text.empty();
}

bool parse_fact(std::string_view text, Version& value) {
  auto parts = split(text, '.');
  parts.resize(2);
  const auto number = [](std::string_view part) {
    return std::clamp<int64_t>(parse_integer(part).value_or(0), 0, 999);
  };
  value = {number(parts[0]), number(parts[1])};
  return !text.empty();
}

bool parse_fact(std::string_view text, Isa& value) {
  // AVX10 implies both 16-bit types, and oneDNN does not name them there.
  const bool is_avx10 = contains(text, "10.");
  value = {.is_x86 = contains(text, "Intel"),
           .has_avx = contains(lowercase(text), "avx"),
           .has_bf16 = is_avx10 || contains(text, "bfloat16"),
           .has_f16 = is_avx10 || contains(text, " float16"),
           .has_amx = contains(text, "AMX")};
  value.flops_per_instruction = is_avx10 || contains(text, "AVX-512") ? 32
                                : contains(text, "AVX2")              ? 16
                                : value.has_avx                       ? 8
                                : contains(text, "SSE")               ? 4
                                                                      : 0;
  return !text.empty();
}

bool parse_fact(std::string_view text, DataType& value) {
  return choose(text,
                {{"f32", DataType::F32},
                 {"bf16", DataType::Bf16},
                 {"f16", DataType::F16},
                 {"f64", DataType::F64}},
                value);
}

bool parse_fact(std::string_view text, Runtime& value) {
  return choose(text,
                {{"sequential", Runtime::Sequential},
                 {"OpenMP", Runtime::OpenMp},
                 {"TBB", Runtime::Tbb},
                 {"threadpool", Runtime::ThreadPool}},
                value);
}

bool parse_fact(std::string_view text, Capture& value) {
  return choose(text, {{"interposed", Capture::Interposed}, {"patched", Capture::Patched}}, value);
}

bool parse_fact(std::string_view text, RunnerLayout& value) {
  return choose(text, {{"auto", RunnerLayout::Planned}}, value);
}

bool parse_fact(std::string_view text, RunnerCache& value) {
  return choose(text, {{"clear", RunnerCache::Cleared}}, value);
}

std::string Facts::onednn_setting(std::string_view name) const {
  for (const char* prefix : {"ONEDNN_", "DNNL_"}) {
    const auto found = variables.find(prefix + std::string(name));
    if (found != variables.end() && found->second) return found->second.text();
  }
  return {};
}

void Facts::add(std::string_view key, std::string_view text) {
  bool is_fact = false;
  for_each_fact([&](std::string_view known, auto member) {
    if (known == key) is_fact = add_joined(this->*member, text);
  });
  if (!is_fact) notes[std::string(key)].add(text);
}

void Facts::add(const Facts& other) {
  for_each_fact([&](std::string_view, auto member) { (this->*member).add(other.*member); });
  for (const auto& [name, value] : other.variables) variables[name].add(value);
  for (const auto& [name, value] : other.notes) notes[name].add(value);
}

void Facts::overwrite(const Facts& other) {
  for_each_fact([&](std::string_view, auto member) {
    if (other.*member) this->*member = other.*member;
  });
  for (const auto& [name, value] : other.variables) variables[name] = value;
  for (const auto& [name, value] : other.notes) notes[name] = value;
}

NamedTexts Facts::texts() const {
  NamedTexts all;
  for_each_fact([&](std::string_view key, auto member) {
    if (this->*member) all.emplace_back(key, (this->*member).text());
  });
  return all;
}

}  // namespace opscope
