#include "profiler/runner/model/feeds.hpp"

#include <algorithm>
#include <set>

#include "profiler/runner/model/tensor_file.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

using Symbols = std::map<std::string, int64_t>;

std::string declared_text(const DeclaredTensor& input) {
  if (!input.shape) return "unknown";
  std::vector<std::string> parts;
  for (const DeclaredSize& dim : *input.shape) {
    parts.push_back(dim.size ? std::to_string(*dim.size) : dim.symbol.empty() ? "?" : dim.symbol);
  }
  return "[" + join(parts, ", ") + "]";
}

/// Splits "NAME=VALUE". The name may be left out if the model has one input.
std::pair<size_t, std::string> assignment(const Graph& graph, const char* option,
                                          const std::string& text) {
  std::vector<std::string> names;
  for (const DeclaredTensor& input : graph.inputs) {
    if (text.starts_with(input.name + "="))
      return {names.size(), text.substr(input.name.size() + 1)};
    names.push_back(input.name);
  }
  if (names.size() == 1 && !contains(text, "=")) return {0, text};
  throw Error("--{} {}: the inputs of {} are: {}", option, text, graph.name, join(names, ", "));
}

void check_shape(const DeclaredTensor& input, const Dims& dims, Symbols& symbols) {
  if (!input.shape) return;
  bool fits = dims.size() == input.shape->size();
  for (size_t i = 0; fits && i < dims.size(); ++i) {
    const DeclaredSize& dim = (*input.shape)[i];
    fits = !dim.size || dim.is_default || *dim.size == dims[i];
    if (!dim.symbol.empty()) symbols.try_emplace(dim.symbol, dims[i]);
  }
  if (!fits)
    throw Error("input '{}' has the shape {}, which {} does not fit", input.name,
                declared_text(input), shape_text(dims));
}

Dims resolved_shape(const DeclaredTensor& input, std::optional<int64_t> batch,
                    const Symbols& symbols) {
  Dims dims;
  for (const DeclaredSize& dim : input.shape.value_or(std::vector<DeclaredSize>(2))) {
    if (dim.size) {
      dims.push_back(*dim.size);
    } else if (symbols.contains(dim.symbol)) {
      dims.push_back(symbols.at(dim.symbol));
    } else if (dims.empty()) {
      dims.push_back(batch.value_or(1));
    } else {
      throw Error("input '{0}' has the shape {1}; give its sizes with --shape {0}=AxBx...{2}",
                  input.name, declared_text(input),
                  dim.symbol.empty()
                      ? ""
                      : fmt::format(", or with --dim {}", shell_quoted(dim.symbol + "=N")));
    }
  }
  return dims;
}

SharedTensor random_tensor(const TensorType& type, Random& random) {
  if (type.is_float()) return random.uniform(type.dims, -1, 1);
  // 0 and 1 are valid as indices, token ids and masks alike.
  auto tensor = std::make_shared<Tensor>(type);
  for (float& value : tensor->floats) value = static_cast<float>(random.next() % 128);
  for (int64_t& value : tensor->integers) value = static_cast<int64_t>(random.next() % 2);
  return tensor;
}

Symbols read_symbols(const Graph& graph, const std::vector<std::string>& assignments) {
  std::set<std::string> known;
  for (const DeclaredTensor& input : graph.inputs) {
    for (const DeclaredSize& dim : input.shape.value_or(std::vector<DeclaredSize>())) {
      if (!dim.size && !dim.symbol.empty()) known.insert(dim.symbol);
    }
  }
  Symbols symbols;
  for (const std::string& text : assignments) {
    const size_t equals = text.rfind('=');
    const std::string name = text.substr(0, equals);
    if (!known.contains(name)) {
      throw Error("--dim {}: the open sizes of {} are: {}", text, graph.name,
                  known.empty() ? "none" : join({known.begin(), known.end()}, ", "));
    }
    symbols[name] = parse_option_integer(
        "dim " + name, text.substr(std::min(equals, text.size() - 1) + 1), 0, INT32_MAX);
  }
  return symbols;
}

struct InputRequest {
  std::vector<Dims> shapes;
  SharedTensor file;
};

std::vector<InputRequest> read_requests(const Graph& graph, const FeedOptions& options) {
  std::vector<InputRequest> requests(graph.inputs.size());
  for (const std::string& text : options.shapes) {
    const auto [index, shape] = assignment(graph, "shape", text);
    const auto dims = parse_dims(shape);
    if (!dims || std::ranges::count(*dims, 0) > 0)
      throw Error("--shape {}: write positive sizes, as in 1x3x224x224", text);
    requests[index].shapes.push_back(*dims);
  }
  for (const std::string& text : options.files) {
    const auto [index, path] = assignment(graph, "input", text);
    const DeclaredTensor& input = graph.inputs[index];
    InputRequest& request = requests[index];
    if (request.file) throw Error("--input: '{}' is given twice", input.name);
    request.file = load_tensor(path);
    const TensorType& type = request.file->type;
    if (type.element != input.element) {
      throw Error("{}: it holds {}, and input '{}' takes {}", path, to_string(type.element),
                  input.name, to_string(input.element));
    }
    if (!request.shapes.empty() && request.shapes != std::vector<Dims>{type.dims}) {
      throw Error("{}: its shape is {}, which --shape contradicts", path, shape_text(type.dims));
    }
    request.shapes = {type.dims};
  }
  return requests;
}

}  // namespace

std::vector<std::vector<Feed>> make_feeds(const Graph& graph, const FeedOptions& options) {
  const std::vector<InputRequest> requests = read_requests(graph, options);
  size_t cycle = 1;
  for (const InputRequest& request : requests) {
    if (request.shapes.size() > 1 && cycle > 1 && request.shapes.size() != cycle) {
      throw Error("--shape: inputs that cycle through sizes need the same number of them");
    }
    cycle = std::max(cycle, request.shapes.size());
  }
  const Symbols named = read_symbols(graph, options.dims);
  Random random(~options.seed);
  std::vector<std::vector<Feed>> feeds(cycle);
  for (size_t turn = 0; turn < cycle; ++turn) {
    const auto given = [&](size_t i) {
      return requests[i].shapes[turn % requests[i].shapes.size()];
    };
    in_context(graph.name, [&] {
      Symbols symbols = named;
      for (size_t i = 0; i < requests.size(); ++i) {
        if (!requests[i].shapes.empty()) check_shape(graph.inputs[i], given(i), symbols);
      }
      bool batch_applies = !options.batch;
      for (size_t i = 0; i < requests.size(); ++i) {
        const DeclaredTensor& input = graph.inputs[i];
        const Dims dims =
            requests[i].shapes.empty() ? resolved_shape(input, options.batch, symbols) : given(i);
        batch_applies |= !dims.empty() && dims[0] == options.batch;
        const SharedTensor& file = requests[i].file;
        feeds[turn].push_back(
            {file ? file : random_tensor({input.element, dims}, random), file != nullptr});
      }
      if (!batch_applies)
        throw Error(
            "--batch has no effect: the model, --shape, --dim or --input fixes the first size of "
            "every input");
    });
  }
  return feeds;
}

}  // namespace opscope::runner
