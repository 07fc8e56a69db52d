// Uses ONNX's protobuf schema alone: the library's checker refuses files newer than itself.

#include "profiler/runner/model/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "traces/support/error.hpp"
#include "traces/support/input.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

namespace fs = std::filesystem;

bool is_standard_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string read_external(const onnx::TensorProto& proto, const fs::path& folder, size_t size) {
  std::map<std::string, std::string> entries{{"offset", "0"}, {"length", std::to_string(size)}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const std::string& location = entries["location"];
  if (folder.empty()) throw Error("its data is in another file, '{}'", location);
  // Links are followed, so that one cannot lead out either.
  std::error_code ignored;
  const fs::path path = fs::weakly_canonical(folder / location, ignored);
  const fs::path inside = path.lexically_relative(folder);
  if (fs::path(location).is_absolute() || inside.empty() || *inside.begin() == "..") {
    throw Error("its external data path '{}' leaves the model's folder", location);
  }
  if (!fs::is_regular_file(path, ignored))
    throw Error("its external data file '{}' is missing", location);
  const auto offset = parse_integer(entries["offset"]);
  if (!offset || *offset < 0 || entries["length"] != std::to_string(size)) {
    throw Error("its external data has offset {} and length {}, and its shape needs {} bytes",
                entries["offset"], entries["length"], size);
  }
  if (fs::file_size(path) < static_cast<uint64_t>(*offset) + size) {
    throw Error("its external data file '{}' is cut short", location);
  }
  require_memory(2 * static_cast<double>(size), "it");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).seekg(*offset).read(bytes.data(), std::ssize(bytes))) {
    throw Error("cannot read its external data file '{}'", location);
  }
  return bytes;
}

SharedTensor to_tensor(const onnx::TensorProto& proto, const fs::path& folder) {
  const TensorType type{element_type_from_onnx(proto.data_type()),
                        {proto.dims().begin(), proto.dims().end()}};
  const size_t width = raw_width(type.element);
  const size_t size = static_cast<size_t>(type.count()) * width;
  const bool is_external = proto.data_location() == onnx::TensorProto::EXTERNAL;
  const std::string external = is_external ? read_external(proto, folder, size) : "";
  const std::string& raw = is_external ? external : proto.raw_data();
  const int listed = type.is_float()                      ? proto.float_data_size()
                     : type.element == ElementType::Int64 ? proto.int64_data_size()
                                                          : proto.int32_data_size();
  const size_t held = raw.empty() ? static_cast<size_t>(listed) * width : raw.size();
  if (held != size)
    throw Error("it holds {} bytes, and its shape {} needs {}", held, shape_text(type.dims), size);
  auto tensor = std::make_shared<Tensor>(type);
  if (!raw.empty()) {
    tensor->assign_raw(raw);
  } else if (type.is_float()) {
    std::ranges::copy(proto.float_data(), tensor->floats.begin());
  } else if (type.is_8_bit()) {
    tensor->assign_raw(std::string(proto.int32_data().begin(), proto.int32_data().end()));
  } else if (type.element == ElementType::Int64) {
    std::ranges::copy(proto.int64_data(), tensor->integers.begin());
  } else {
    std::ranges::copy(proto.int32_data(), tensor->integers.begin());
  }
  return tensor;
}

Attribute to_attribute(const onnx::AttributeProto& proto, const fs::path& folder) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS: return Dims(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR: return to_tensor(proto.t(), folder);
    default: return {};
  }
}

/// PyTorch's exporter names a node "node_Conv_7", and keeps its module path in the node's metadata,
/// a field that is newer than the schema we may be built with.
std::string module_path(const onnx::NodeProto& proto) {
  google::protobuf::UnknownFieldSet fields;
  constexpr int kMetadataField = 9;
  if (!proto.name().starts_with("node_") || !fields.ParseFromString(proto.SerializeAsString()))
    return {};
  std::string scope;
  bool is_rewritten = false;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    onnx::StringStringEntryProto entry;
    if (field.number() != kMetadataField ||
        field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED ||
        !entry.ParseFromString(std::string(field.length_delimited()))) {
      continue;
    }
    is_rewritten |= entry.key() == "pkg.onnxscript.rewriter.rule_name";
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    // "['', 'layer1', 'layer1.0.conv1', 'conv2d_1']": the last but one is the innermost module.
    const auto parts = split(entry.value(), '\'');
    if (parts.size() >= 5) scope = parts[parts.size() - 4];
  }
  if (!scope.empty() && !is_rewritten) return scope;
  // A rewritten node has lost that, or has that of a layer that was folded into it. Its weights
  // still have the path.
  constexpr std::string_view kWeights = ".weight";
  const std::string second = proto.input_size() > 1 ? proto.input(1) : "";
  return second.ends_with(kWeights) ? second.substr(0, second.size() - kWeights.size()) : scope;
}

Graph to_graph(onnx::GraphProto& proto, const fs::path& folder);

void add_outer_values(const Graph& branch, std::set<std::string>& outer) {
  std::set<std::string> own{""};
  for (const auto& [name, tensor] : branch.weights) own.insert(name);
  for (const Node& node : branch.nodes) own.insert(node.outputs.begin(), node.outputs.end());
  const auto add = [&](const std::string& name) {
    if (!own.contains(name)) outer.insert(name);
  };
  for (const Node& node : branch.nodes) std::ranges::for_each(node.inputs, add);
  for (const DeclaredTensor& output : branch.outputs) add(output.name);
}

/// ONNX lets a branch read any value around it. Here those become inputs, of it and of its node.
void add_branches(onnx::NodeProto& proto, const fs::path& folder, Node& node) {
  std::map<std::string, Graph> branches;
  std::set<std::string> outer;
  for (auto& attribute : *proto.mutable_attribute()) {
    if (attribute.type() != onnx::AttributeProto::GRAPH) continue;
    add_outer_values(branches[attribute.name()] = to_graph(*attribute.mutable_g(), folder), outer);
  }
  for (auto& [name, branch] : branches) {
    branch.inputs.clear();
    for (size_t i = 0; i < node.inputs.size(); ++i)
      branch.inputs.push_back({fmt::format("(input {})", i)});
    for (const std::string& value : outer) branch.inputs.push_back({value});
    branch.sort_and_check();
    node.attributes[name] = std::make_shared<const Graph>(std::move(branch));
  }
  node.inputs.insert(node.inputs.end(), outer.begin(), outer.end());
}

Node to_node(onnx::NodeProto& proto, const fs::path& folder) {
  Node node{proto.op_type(),
            module_path(proto),
            {proto.input().begin(), proto.input().end()},
            {proto.output().begin(), proto.output().end()}};
  if (node.name.empty()) node.name = proto.name();
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  for (const auto& attribute : proto.attribute()) {
    node.attributes[attribute.name()] =
        in_context(fmt::format("attribute '{}' of node '{}'", attribute.name(), node.name),
                   [&] { return to_attribute(attribute, folder); });
  }
  in_context(fmt::format("a branch of node '{}'", node.name),
             [&] { add_branches(proto, folder, node); });
  return node;
}

DeclaredTensor to_declared(const onnx::ValueInfoProto& proto, bool is_input) {
  if (!is_input && !proto.has_type()) return {proto.name()};
  if (!proto.type().has_tensor_type()) throw Error("it is not a tensor");
  const auto& type = proto.type().tensor_type();
  DeclaredTensor declared{proto.name()};
  if (is_input) declared.element = element_type_from_onnx(type.elem_type());
  if (!type.has_shape()) return declared;
  declared.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    const bool is_fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    declared.shape->push_back(
        {is_fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return declared;
}

/// What the runner lacks, with how often the model uses it.
struct Missing {
  std::map<std::string, uint64_t> ops;
  std::map<int64_t, std::string> types;  ///< by ONNX's number: the first use, and the problem
};

void find_missing(const onnx::GraphProto& proto, bool (*is_supported)(const std::string&),
                  Missing& missing) {
  for (const auto& node : proto.node()) {
    if (!is_standard_domain(node.domain())) {
      ++missing.ops[node.domain() + "." + node.op_type()];
    } else if (!is_supported(node.op_type())) {
      ++missing.ops[node.op_type()];
    }
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_g()) find_missing(attribute.g(), is_supported, missing);
    }
  }
  const auto check_type = [&](const char* what, const std::string& name, int64_t code) {
    try {
      element_type_from_onnx(code);
    } catch (const Error& error) {
      missing.types.try_emplace(code, fmt::format("{} '{}': {}", what, name, error.what()));
    }
  };
  for (const auto& weights : proto.initializer())
    check_type("weight", weights.name(), weights.data_type());
  for (const auto& input : proto.input()) {
    if (input.type().has_tensor_type())
      check_type("input", input.name(), input.type().tensor_type().elem_type());
  }
}

void check_support(const std::string& name, const onnx::GraphProto& proto,
                   bool (*is_supported)(const std::string&)) {
  Missing missing;
  find_missing(proto, is_supported, missing);
  std::vector<std::string> ops, problems;
  for (const auto& [op, count] : missing.ops)
    ops.push_back(fmt::format("{} ({})", op, counted(count, "node")));
  if (!ops.empty()) problems.push_back("unsupported ops: " + join(ops, ", "));
  for (const auto& [code, problem] : missing.types) problems.push_back(problem);
  if (!problems.empty()) throw UnsupportedModel("{}: {}", name, join(problems, "; "));
}

Graph to_graph(onnx::GraphProto& proto, const fs::path& folder) {
  Graph graph;
  if (proto.sparse_initializer_size() > 0) throw Error("sparse weights are not supported");
  for (auto& initializer : *proto.mutable_initializer()) {
    graph.weights[initializer.name()] = in_context(fmt::format("weight '{}'", initializer.name()),
                                                   [&] { return to_tensor(initializer, folder); });
    std::string().swap(*initializer.mutable_raw_data());
  }
  // Older exporters list the weights among the inputs.
  for (const auto& input : proto.input()) {
    if (graph.weights.contains(input.name())) continue;
    graph.inputs.push_back(in_context(fmt::format("input '{}'", input.name()),
                                      [&] { return to_declared(input, true); }));
  }
  for (const auto& output : proto.output()) {
    graph.outputs.push_back(in_context(fmt::format("output '{}'", output.name()),
                                       [&] { return to_declared(output, false); }));
  }
  for (auto& node : *proto.mutable_node()) graph.nodes.push_back(to_node(node, folder));
  return graph;
}

}  // namespace

Graph load_onnx(const std::string& path, bool (*is_supported)(const std::string&)) {
  Input input(path, Input::Encoding::Binary);
  std::string bytes = input.read_all(size_t{2} << 30U);  // protobuf's own limit
  onnx::ModelProto model;
  if (!model.ParseFromString(std::exchange(bytes, {})) || !input.damage().empty() ||
      !model.has_graph())
    throw Error("{}: this is not an ONNX model, or it is cut short or damaged", input.name());
  check_support(input.name(), model.graph(), is_supported);
  return in_context(input.name(), [&] {
    int64_t opset = 0;
    for (const auto& imported : model.opset_import()) {
      if (is_standard_domain(imported.domain())) opset = imported.version();
    }
    if (opset == 0) throw Error("it names no ONNX opset, so it is cut short or malformed");
    Graph graph = to_graph(*model.mutable_graph(), fs::canonical(fs::absolute(path).parent_path()));
    graph.sort_and_check();
    graph.opset = opset;
    graph.name = input.name();
    return graph;
  });
}

SharedTensor parse_onnx_tensor(const std::string& bytes) {
  onnx::TensorProto proto;
  if (!proto.ParseFromString(bytes) || !proto.has_data_type())
    throw Error("this is neither a .npy file nor an ONNX tensor");
  return to_tensor(proto, {});
}

}  // namespace opscope::runner
