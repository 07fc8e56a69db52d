#include "profiler/tuning/result/remedy_file.hpp"

#include <nlohmann/json.hpp>

#include "profiler/remedies/catalogue/catalogue.hpp"
#include "profiler/tuning/result/shallow_json.hpp"
#include "traces/support/input.hpp"
#include "traces/support/text.hpp"

namespace opscope::tuning {
namespace {

using Json = nlohmann::ordered_json;
using remedies::RemedyClass;

constexpr int kRemedyFormat = 1;
constexpr const char* kFormatKey = "opscope_remedies";

std::string shown(std::string_view text) { return shortened(valid_utf8(text), 60); }

void check_keys(const Json& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(known, key) == 0)
      throw Error("the key \"{}\" is not one of {}", shown(key), join(known, ", "));
  }
}

template <typename Type>
Type read_key(const Json& object, const char* key, const char* expected) {
  try {
    return object.value(key, Type());
  } catch (const Json::type_error&) {
    throw Error("\"{}\" must be {}", key, expected);
  }
}

void read_entry(const Json& entry, RemedyFile& file) {
  if (!entry.is_object() || !entry.value("id", Json()).is_string()) throw Error("it has no \"id\"");
  Choice choice{entry["id"]};
  const remedies::Action* action = remedies::find_action(choice.id);
  if (action == nullptr) throw Error("this opscope cannot apply '{}'", shown(choice.id));
  if (std::ranges::count(file.remedies, choice.id, &Choice::id) > 0)
    throw Error("'{}' is listed twice", choice.id);
  std::vector<std::string> keys{"id", "allowed"};
  if (action->most_amount > 0) keys.emplace_back("amount");
  if (action->remedy_class == RemedyClass::Approximate) keys.emplace_back("exact");
  check_keys(entry, keys);
  if (action->most_amount > 0) {
    const Json amount = entry.value("amount", Json());
    if (!amount.is_number() || amount < 1 || amount > action->most_amount ||
        amount != amount.get<int64_t>())
      throw Error("'{}' needs an \"amount\" from 1 to {}", choice.id, action->most_amount);
    choice.amount = amount.get<int64_t>();
  }
  choice.exact_layers = read_key<std::vector<std::string>>(entry, "exact", "a list of layers");
  if (read_key<bool>(entry, "allowed", "true or false")) file.allowed.insert(choice.id);
  file.remedies.push_back(choice);
}

RemedyFile read_parts(const Json& root) {
  if (!root.is_object() || !root.contains(kFormatKey) || !root.value("remedies", Json()).is_array())
    throw Error("it is no file of remedies; `opscope tune` writes one");
  if (!root[kFormatKey].is_number()) throw Error("\"{}\" must be a number", kFormatKey);
  if (root[kFormatKey] != kRemedyFormat) throw Error("it needs a newer opscope");
  check_keys(root, {kFormatKey, "remedies", "similarity", "cpu", "versions"});
  RemedyFile file{.cpu = read_key<std::string>(root, "cpu", "text"),
                  .versions = read_key<std::map<std::string, std::string>>(
                      root, "versions", "a text for each module")};
  for (const Json& entry : root["remedies"])
    in_context(fmt::format("remedy {}", file.remedies.size() + 1),
               [&] { read_entry(entry, file); });
  if (root.contains("similarity")) {
    const Json& similarity = root["similarity"];
    if (!similarity.is_number() || similarity <= 0 || similarity >= 1)
      throw Error("\"similarity\" must be a number between 0 and 1");
    file.similarity = similarity;
  }
  return file;
}

}  // namespace

RemedyFile remedy_file_of(const Tuning& tuning) {
  RemedyFile file{
      .remedies = tuning.kept(), .cpu = tuning.facts.cpu.text(), .versions = tuning.versions};
  for (const Choice& choice : file.remedies) {
    const RemedyClass remedy_class = remedies::find_action(choice.id)->remedy_class;
    if (remedy_class == RemedyClass::Assuming) file.allowed.insert(choice.id);
    if (remedy_class == RemedyClass::Approximate) file.similarity = tuning.least_similarity;
  }
  return file;
}

std::string encode_remedy_file(const RemedyFile& file) {
  Json list = Json::array();
  for (const auto& [id, amount, exact_layers] : file.remedies) {
    Json& entry = list.emplace_back(Json{{"id", id}});
    if (remedies::find_action(id)->most_amount > 0) entry["amount"] = amount;
    if (file.allowed.contains(id)) entry["allowed"] = true;
    if (!exact_layers.empty()) entry["exact"] = exact_layers;
  }
  Json root{{kFormatKey, kRemedyFormat},
            {"remedies", list},
            {"cpu", file.cpu},
            {"versions", file.versions}};
  if (file.similarity) root["similarity"] = *file.similarity;
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

RemedyFile read_remedy_file(const std::string& path) {
  // What is made of it must fit in one environment variable.
  constexpr size_t kMostBytes = 100 << 10;
  Input input(path);
  const std::string text = input.read_all(kMostBytes);
  return in_context(input.name(), [&] {
    try {
      return read_parts(parse_shallow<Json>(text));
    } catch (const Json::exception& error) {
      throw Error("it is no file of remedies: {}", error.what());
    }
  });
}

bool is_remedy_file(const std::string& path) {
  constexpr size_t kHead = 4096;
  return contains(Input(path).peek(kHead), fmt::format("\"{}\"", kFormatKey));
}

}  // namespace opscope::tuning
