#include "profiler/messages/messages.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::messages {
namespace {

/// Raise it when a member or an enumerator of a message changes.
constexpr int kFormatVersion = 1;

template <typename Type, typename = void>
struct Codec : nlohmann::adl_serializer<Type> {};

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t,
                                  double, std::allocator, Codec>;

/// A path may be any bytes, and a JSON string may not. Such a text goes as a list of its bytes.
template <>
struct Codec<std::string> {
  static void to_json(Json& json, const std::string& text) {
    if (valid_utf8(text) == text) return nlohmann::adl_serializer<std::string>::to_json(json, text);
    json = std::vector<uint8_t>(text.begin(), text.end());
  }
  static void from_json(const Json& json, std::string& text) {
    if (json.is_string()) return nlohmann::adl_serializer<std::string>::from_json(json, text);
    const auto bytes = json.get<std::vector<uint8_t>>();
    text.assign(bytes.begin(), bytes.end());
  }
};

/// A loss or an error may be infinite or NaN, and a JSON number may not. Those go as text.
template <>
struct Codec<double> {
  static void to_json(Json& json, double number) {
    if (std::isfinite(number)) return nlohmann::adl_serializer<double>::to_json(json, number);
    json = std::to_string(number);
  }
  static void from_json(const Json& json, double& number) {
    if (!json.is_string()) return nlohmann::adl_serializer<double>::from_json(json, number);
    number = std::strtod(json.get<std::string>().c_str(), nullptr);
  }
};

template <typename Type>
struct Codec<std::optional<Type>> {
  static void to_json(Json& json, const std::optional<Type>& value) {
    json = value ? Json(*value) : Json();
  }
  static void from_json(const Json& json, std::optional<Type>& value) {
    if (!json.is_null()) json.get_to(value.emplace());
  }
};

template <>
struct Codec<Descriptor> {
  static void to_json(Json& json, const Descriptor& descriptor) { json = descriptor.text; }
  static void from_json(const Json& json, Descriptor& descriptor) {
    descriptor = parse_descriptor(json.get<std::string>());
  }
};

// NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, for our own Json.
#define OPSCOPE_MEMBERS(Type, ...)                                               \
  template <>                                                                    \
  struct Codec<Type> {                                                           \
    static void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {    \
      NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
    }                                                                            \
    static void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {  \
      NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
    }                                                                            \
  }

OPSCOPE_MEMBERS(Scenario, kind, layouts, packs_weights, threads);
OPSCOPE_MEMBERS(ReplayScript::Item, part, descriptor, consumer);
OPSCOPE_MEMBERS(ReplayScript, scenarios, items, weights_follow_layout);
OPSCOPE_MEMBERS(Request, task, model, options, first_traced_step, end_traced_step, script);

OPSCOPE_MEMBERS(ReplayedItem, ms, added_ms, is_dropped, is_changed, mismatch);
OPSCOPE_MEMBERS(LibraryInfo, onednn_version, isa, threads);
OPSCOPE_MEMBERS(RunInfo, model, onednn_version, threads, fallbacks, facts);
OPSCOPE_MEMBERS(PlannedLayer, layer, op, layout, impl, op_ms, reorder_ms);
OPSCOPE_MEMBERS(PlannedConversion, before_layer, from, to, shape, ms);
OPSCOPE_MEMBERS(PolicyTime, policy, step_ms);
OPSCOPE_MEMBERS(PlanReport, run, layers, conversions, policies, step_ms, measured_step_ms,
                unbeaten_policy, is_exact, is_cached);
OPSCOPE_MEMBERS(Epoch, loss, test_loss, ms, top1, top5);
OPSCOPE_MEMBERS(Training, epochs, step_losses);
OPSCOPE_MEMBERS(TrainReport, run, data, training);
OPSCOPE_MEMBERS(LayerError, op, layer, is_backward, error, drift);
OPSCOPE_MEMBERS(Convergence, data, onednn, reference);
OPSCOPE_MEMBERS(VerifyReport, run, tolerance, layers, reference_is_finite, convergence);
OPSCOPE_MEMBERS(Reply, train, verify, plan, replay, library);

template <typename Message>
std::string encode_message(const Message& message) {
  Json json = message;
  json["version"] = kFormatVersion;
  return json.dump();
}

template <typename Message>
Message decode_message(std::string_view text, const char* complaint) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version").get<int>() == kFormatVersion) return json.get<Message>();
  } catch (const Json::exception&) {
    throw Error("{}", complaint);
  }
  throw Error("{}", complaint);
}

}  // namespace

std::string encode(const Request& request) { return encode_message(request); }
std::string encode(const Reply& reply) { return encode_message(reply); }

Request decode_request(std::string_view json) {
  return decode_message<Request>(
      json, "the runner cannot read this opscope's request; use one of the same version");
}

Reply decode_reply(std::string_view json) {
  return decode_message<Reply>(
      json, "cannot read the runner's reply; use a runner of the same version as opscope");
}

}  // namespace opscope::messages
