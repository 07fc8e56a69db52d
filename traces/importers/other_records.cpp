#include "traces/importers/other_records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/importers/tables.hpp"
#include "traces/importers/verbose_record.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::string_view last_field(std::string_view record) {
  return trim(record.substr(record.rfind(',') + 1));
}

std::string_view value_after(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  return text.substr(0, text.find(','));
}

/// "in0_f32:0:strided:undef:2x32:32s1 ..." as tensors of an opaque format, and as a shape.
std::pair<std::string, std::string> partition_tensors(std::string_view field) {
  std::vector<std::string> tensors, sizes;
  for (const std::string_view word : split(field, ' ')) {
    const auto parts = split(word, ':');
    if (parts.size() < 5) continue;
    const bool is_input = word.starts_with("in");
    tensors.push_back(fmt::format("{}:{}::{}:::f0", is_input ? "src" : "dst",
                                  parts[0].substr(parts[0].find('_') + 1), parts[2]));
    if (is_input) sizes.emplace_back(parts[4]);
  }
  return {join(tensors, " "), join(sizes, ":")};
}

struct ZendnnTensor {
  std::string sizes, type, layout;

  std::string spelled(std::string_view name) const {
    if (type.empty()) return "";
    if (layout != "contiguous") return fmt::format("{}:{}::{}:::f0 ", name, type, layout);
    const auto rank = static_cast<size_t>(std::ranges::count(sizes, 'x')) + 1;
    return fmt::format("{}:{}::blocked:{}::f0 ", name, type,
                       std::string_view("abcdefghijkl").substr(0, rank));
  }
};

/// "weights[5,4]:f32:contiguous"
ZendnnTensor zendnn_tensor(std::string_view line, std::string_view name) {
  const size_t open = line.find(fmt::format("{}[", name)), close = line.find("]:", open);
  if (close == std::string_view::npos) return {};
  std::string sizes(line.substr(open + name.size() + 1, close - open - name.size() - 1));
  std::ranges::replace(sizes, ',', 'x');
  auto words = split(value_after(line.substr(close), "]:"), ':');
  words.resize(2);
  return {sizes, std::string(words[0]), std::string(words[1])};
}

std::string zendnn_operator(std::string_view line) {
  const bool is_product = contains(line, "matmul_input[") || contains(line, "context - weights[");
  const std::string stem = is_product                         ? "matmul"
                           : contains(line, "reorder_input[") ? "reorder"
                                                              : "";
  const std::string_view name = value_after(line, "Operator execute - ");
  const ZendnnTensor source = zendnn_tensor(line, stem + "_input"),
                     weights = zendnn_tensor(line, "weights");
  return fmt::format("cpu,{},zendnn,undef,{}{}{},,,{}{}{}",
                     !stem.empty()  ? stem
                     : name.empty() ? "context"
                                    : name,
                     source.spelled("src"), weights.spelled("wei"),
                     zendnn_tensor(line, stem + "_output").spelled("dst"), source.sizes,
                     source.sizes.empty() || weights.sizes.empty() ? "" : ":", weights.sizes);
}

/// "LOWOHA matmul_direct: M=4, N=8, K=2, ..., kernel=aocl, time=0.1ms"
std::string zendnn_direct_call(std::string_view line) {
  const auto value = [&](std::string_view key) {
    return value_after(line, fmt::format(" {}=", key));
  };
  const std::string_view call = value_after(line, "LOWOHA ");
  const std::string_view kind = call.substr(0, std::min(call.find("_direct"), call.find(':')));
  if (kind != "matmul") return fmt::format("cpu,{},{},undef,,,,", kind, value("kernel"));
  const bool is_batched = parse_count(value("Batch_A")) > 1 || parse_count(value("Batch_B")) > 1;
  const auto batch = [&](const char* key) {
    return is_batched ? fmt::format("{}x", value(key)) : "";
  };
  const auto tensor = [&](const char* name, const char* type, const char* transposed) {
    const bool is_turned = value(transposed) == "true";
    return value(type).empty()
               ? ""
               : fmt::format("{}:{}::blocked:{}::f0 ", name, value(type),
                             is_batched ? (is_turned ? "acb" : "abc") : (is_turned ? "ba" : "ab"));
  };
  return fmt::format("cpu,matmul,{},undef,{}{}{},,,{}{}x{}:{}{}x{}", value("kernel"),
                     tensor("src", "input_dtype", "transA"),
                     tensor("wei", "weight_dtype", "transB"),
                     tensor("dst", "output_dtype", "transC"), batch("Batch_A"), value("M"),
                     value("K"), batch("Batch_B"), value("K"), value("N"));
}

}  // namespace

std::optional<Enclosure> parse_openvino_node(std::string_view record) {
  std::string_view time = last_field(record);
  if (time.ends_with("ms")) time.remove_suffix(2);
  const auto duration_ms = parse_verbose_time(time);
  const auto fields = split(record, ',');
  if (fields.size() < 6 || fields[0] != "exec" || !duration_ms) return std::nullopt;
  const auto is_ports = [](std::string_view field) {
    return trim(field).starts_with("src:") || trim(field).starts_with("dst:");
  };
  // The node's name may hold commas and colons; its type, algorithm and implementation do not.
  const auto ports = std::find_if(fields.begin() + 4, fields.end() - 1, is_ports);
  const bool has_ports = ports != fields.end() - 1;
  std::string node = join({fields.begin() + 2, has_ports ? ports - 1 : fields.begin() + 3}, ",");
  const bool has_algorithm_later =
      has_ports && ports + 2 < fields.end() && !contains(ports[1], ":");
  if (!has_algorithm_later) node.resize(std::min(node.rfind(':'), node.size()));
  const size_t colon = node.rfind(':');
  return Enclosure{{node.substr(colon + 1), node.substr(0, colon)}, *duration_ms};
}

std::optional<GraphExecution> parse_graph_execution(std::string_view body) {
  const auto fields = split(trim(body), ',');
  const auto tensors =
      std::ranges::find_if(fields, [](auto field) { return field.starts_with("in0_"); });
  const bool has_decimal_comma = fields.size() > 2 && all_digits(fields[fields.size() - 2]);
  const size_t time = fields.size() - (has_decimal_comma ? 2 : 1);
  const auto duration_ms =
      parse_verbose_time(join({fields.begin() + static_cast<ptrdiff_t>(time), fields.end()}, "."));
  if (!duration_ms || time < 5) return std::nullopt;
  GraphExecution execution{{.duration_ms = *duration_ms}};
  if (fields[time - 1].ends_with('}')) {
    execution.descriptor =
        fmt::format("{},{},,undef,,,,", fields[0], fields[1].substr(0, fields[1].find('(')));
    return execution;
  }
  if (!contains(body, ",fpm:") && !fields[time - 1].ends_with("backend")) return std::nullopt;
  const std::string_view before_backend = fields[time - 2];
  const auto [spelled, shape] = partition_tensors(tensors != fields.end() ? *tensors : "");
  execution.is_partition = true;
  execution.label = {fmt::format("{} (partition)", fields[2]), std::string(fields[3])};
  execution.descriptor = fmt::format(
      "{},{},{},undef,{},,,{}", fields[0], execution.label.name,
      contains(before_backend, ":") ? fields[time - 1] : before_backend, spelled, shape);
  return execution;
}

std::string zendnn_as_onednn(std::string_view operation, std::string_view body) {
  auto fields = split(body.substr(0, body.rfind(",ms")), ',');
  std::erase_if(fields, [](std::string_view field) { return field.starts_with("plugin_op"); });
  return std::string(operation) + join({fields.begin(), fields.end()}, ",");
}

std::string zendnn_profile_as_onednn(std::string_view line) {
  const bool is_direct = contains(line, "]:LOWOHA "),
             is_context = contains(line, "]:Operator context - ");
  if (!is_direct && !is_context && !contains(line, "]:Operator execute - ")) return "";
  const std::string_view time = trim(value_after(line, is_direct ? " time=" : ",time:"));
  const size_t unit_at = time.find_last_of("0123456789") + 1;
  const auto amount = parse_amount(time.substr(0, unit_at));
  const auto unit_ms = unit_in_ms(time.substr(unit_at) == "sec" ? "s" : time.substr(unit_at));
  // Without its time, the record is reported as cut short.
  return fmt::format("{},{}{}", is_context ? "create" : "exec",
                     is_direct ? zendnn_direct_call(line) : zendnn_operator(line),
                     amount && unit_ms ? fmt::format(",{}", *amount * *unit_ms) : "");
}

}  // namespace opscope
