#include "profiler/tuning/result/tuning_file.hpp"

#include <nlohmann/json.hpp>

#include "profiler/tuning/result/shallow_json.hpp"
#include "traces/support/error.hpp"
#include "traces/support/input.hpp"
#include "traces/support/text.hpp"

namespace opscope::tuning {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kTuningFormat = 2;
constexpr const char* kTuningKey = "opscope_tuning";
constexpr std::array<std::string_view, 2> kGoals{"time", "memory"};
constexpr std::array<std::string_view, 4> kBases{"request", "step", "total", "fast-step"};
constexpr std::array<std::string_view, 4> kVerdicts{"untested", "same", "faster", "slower"};

// The keys that the first release had are those of its totals and its columns.
constexpr std::pair<const char*, std::optional<double> Tuning::*> kFigures[]{
    {"median_speedup", &Tuning::median_speedup},
    {"throughput_speedup", &Tuning::throughput_speedup},
    {"setup_ms", &Tuning::setup_ms},
    {"before_peak_rss_mb", &Tuning::before_mb},
    {"after_peak_rss_mb", &Tuning::after_mb},
    {"least_similarity", &Tuning::least_similarity},
    {"error", &Tuning::error},
    {"similarity", &Tuning::similarity},
    {"agreement", &Tuning::agreement}};
constexpr std::pair<const char*, std::optional<double> TriedRemedy::*> kRowFigures[]{
    {"speedup", &TriedRemedy::speedup},
    {"error", &TriedRemedy::error},
    {"setup_ms", &TriedRemedy::setup_ms},
    {"memory_mb", &TriedRemedy::memory_mb}};

template <typename Type>
std::optional<Type> member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt
                                                   : std::optional(found->get<Type>());
}

template <typename Enum, size_t Size>
Enum named(const std::array<std::string_view, Size>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error("'{}' is not known to this opscope", shortened(valid_utf8(name), 40));
  return static_cast<Enum>(found - names.begin());
}

Json facts_json(const Facts& facts) {
  Json json = Json::object();
  for (const auto& [key, text] : facts.texts()) json[key] = text;
  for (const auto& [name, value] : facts.variables) json["variables"][name] = value.text();
  for (const auto& [key, value] : facts.notes) json["notes"][key] = value.text();
  return json;
}

Facts facts_from(const Json& json) {
  Facts facts;
  for (const auto& [key, value] : json.items()) {
    if (value.is_string()) facts.add(key, value.get<std::string>());
    if (!value.is_object()) continue;
    for (const auto& [name, text] : value.items())
      (key == "notes" ? facts.notes : facts.variables)[name].add(text.get<std::string>());
  }
  return facts;
}

TriedRemedy remedy_from(const Json& json) {
  std::array<std::string_view, static_cast<size_t>(Status::Suggested) + 1> statuses;
  for (size_t i = 0; i < statuses.size(); ++i) statuses.at(i) = status_name(static_cast<Status>(i));
  TriedRemedy remedy{{json.at("remedy"), member<int64_t>(json, "amount").value_or(0),
                      json.value("exact", std::vector<std::string>())},
                     named<Status>(statuses, json.at("status"))};
  for (const auto& [key, figure] : kRowFigures) remedy.*figure = member<double>(json, key);
  remedy.reason = member<std::string>(json, "reason").value_or("");
  return remedy;
}

Tuning tuning_from(const Json& root) {
  const bool is_first_release = !root.contains(kTuningKey);
  if (!is_first_release && root[kTuningKey].get<double>() != kTuningFormat)
    throw Error("it needs a newer opscope");
  const Json& totals = root.at("totals");
  Tuning tuning{.facts = facts_from(root.at("environment")),
                .versions = root.value("versions", std::map<std::string, std::string>()),
                .remedy_file = root.value("remedy_file", ""),
                .goal = named<Goal>(kGoals, totals.value("goal", "time")),
                .basis = named<Basis>(kBases, totals.at("basis")),
                .gain = {member<double>(totals, "before_ms").value_or(0),
                         member<double>(totals, "after_ms").value_or(0), std::nullopt,
                         named<Verdict>(kVerdicts, totals.at("verdict"))},
                .tolerance = totals.value("tolerance", 0.0),
                .calls_compared = member<int64_t>(totals, "calls_compared"),
                .runs = totals.at("runs"),
                .seconds = totals.at("seconds"),
                .is_complete = totals.value("complete", true),
                .is_interrupted = totals.value("interrupted", false),
                .warnings = root.at("warnings")};
  if (is_first_release && tuning.basis == Basis::Step) tuning.basis = Basis::FastStep;
  for (const auto& [key, figure] : kFigures) tuning.*figure = member<double>(totals, key);
  if (const auto low = member<double>(totals, "speedup_low"))
    tuning.gain.test = {*low, totals.at("speedup_high"), 0};
  for (const Json& row : root.at("rows")) tuning.remedies.push_back(remedy_from(row));
  return tuning;
}

}  // namespace

std::string encode_tuning(const Tuning& tuning) {
  const Judgement& gain = tuning.gain;
  Json totals{{"goal", kGoals.at(static_cast<size_t>(tuning.goal))},
              {"basis", kBases.at(static_cast<size_t>(tuning.basis))},
              {"before_ms", gain.before_ms},
              {"after_ms", gain.after_ms},
              {"verdict", kVerdicts.at(static_cast<size_t>(gain.verdict))},
              {"tolerance", tuning.tolerance},
              {"runs", tuning.runs},
              {"seconds", tuning.seconds},
              {"complete", tuning.is_complete},
              {"interrupted", tuning.is_interrupted}};
  if (gain.test)
    totals.update({{"speedup_low", gain.test->low}, {"speedup_high", gain.test->high}});
  if (tuning.calls_compared) totals["calls_compared"] = *tuning.calls_compared;
  for (const auto& [key, figure] : kFigures) {
    if (const auto value = tuning.*figure) totals[key] = *value;
  }
  Json rows = Json::array();
  for (const TriedRemedy& remedy : tuning.remedies) {
    Json& row = rows.emplace_back(Json{{"remedy", remedy.choice.id},
                                       {"amount", remedy.choice.amount},
                                       {"status", status_name(remedy.status)},
                                       {"reason", remedy.reason}});
    if (!remedy.choice.exact_layers.empty()) row["exact"] = remedy.choice.exact_layers;
    for (const auto& [key, figure] : kRowFigures) {
      if (const auto value = remedy.*figure) row[key] = *value;
    }
  }
  const Json root{{kTuningKey, kTuningFormat},
                  {"remedy_file", tuning.remedy_file},
                  {"environment", facts_json(tuning.facts)},
                  {"versions", tuning.versions},
                  {"totals", totals},
                  {"rows", rows},
                  {"warnings", tuning.warnings}};
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Tuning decode_tuning(std::string_view json) {
  try {
    return tuning_from(parse_shallow<Json>(json));
  } catch (const Json::exception& error) {
    throw Error("cannot read this tuning: {}", error.what());
  }
}

Tuning read_tuning(const std::string& path) {
  constexpr size_t kMostBytes = 4 << 20;
  const std::string text = Input(path).read_all(kMostBytes);
  return in_context(path, [&] { return decode_tuning(text); });
}

bool is_tuning_file(std::string_view head) {
  return trim(head).starts_with('{') && contains(head, fmt::format("\"{}\"", kTuningKey));
}

}  // namespace opscope::tuning
