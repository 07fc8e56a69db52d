#include "profiler/launch/tuning/remedy_file.hpp"

#include <nlohmann/json.hpp>

#include "profiler/remedies/automatic.hpp"
#include "traces/support/error.hpp"
#include "traces/support/input.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kRemedyFormat = 1;
constexpr const char* kFormatKey = "opscope_remedies";

remedies::Choice read_choice(const Json& entry) {
  if (!entry.is_object() || !entry.value("id", Json()).is_string()) throw Error("it has no \"id\"");
  const std::string id = entry["id"];
  const remedies::Automatic* remedy = remedies::find_automatic(id);
  if (remedy == nullptr)
    throw Error("this opscope cannot apply '{}'", shortened(valid_utf8(id), 60));
  if (remedy->most_amount == 0) return {id};
  const Json amount = entry.value("amount", Json());
  if (!amount.is_number_integer() || amount < 1 || amount > remedy->most_amount)
    throw Error("'{}' needs an \"amount\" from 1 to {}", id, remedy->most_amount);
  return {id, amount};
}

RemedyFile read_parts(const Json& root) {
  if (!root.is_object() || !root.contains(kFormatKey) || !root.value("remedies", Json()).is_array())
    throw Error("it is no file of remedies; `opscope tune` writes one");
  if (root[kFormatKey] != kRemedyFormat) throw Error("it needs a newer opscope");
  RemedyFile file;
  for (const Json& entry : root["remedies"]) {
    file.remedies.push_back(in_context(fmt::format("remedy {}", file.remedies.size() + 1),
                                       [&] { return read_choice(entry); }));
  }
  if (const Json cpu = root.value("cpu", Json()); cpu.is_string()) file.cpu = cpu;
  const Json versions = root.value("versions", Json::object());
  for (const auto& [module, version] : versions.items()) {
    if (version.is_string()) file.versions[module] = version;
  }
  return file;
}

}  // namespace

std::string encode_remedy_file(const RemedyFile& file) {
  Json list = Json::array();
  for (const auto& [id, amount] : file.remedies)
    list.push_back(amount != 0 ? Json{{"id", id}, {"amount", amount}} : Json{{"id", id}});
  const Json root{{kFormatKey, kRemedyFormat},
                  {"remedies", list},
                  {"cpu", file.cpu},
                  {"versions", file.versions}};
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

RemedyFile read_remedy_file(const std::string& path) {
  // Small enough that no nesting can exhaust the stack.
  constexpr size_t kMostBytes = 16 << 10;
  Input input(path);
  const std::string text = input.read_all(kMostBytes);
  return in_context(input.name(), [&] {
    try {
      return read_parts(Json::parse(text));
    } catch (const Json::exception& error) {
      throw Error("it is no file of remedies: {}", error.what());
    }
  });
}

}  // namespace opscope::launch
