#include <algorithm>
#include <filesystem>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/model/tensor_file.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {
namespace {

void read_target(Session& session, size_t batch, const std::string& path) {
  const SharedTensor given = load_tensor(path);
  Tensor& target = session.target(batch);
  if (given->type.dims != target.type.dims || given->type.is_float() != target.type.is_float()) {
    throw Error("{}: it holds {} of shape {}, and the loss takes {} of shape {}", path,
                to_string(given->type.element), shape_text(given->type.dims),
                to_string(target.type.element), shape_text(target.type.dims));
  }
  for (const int64_t label : given->integers) {
    const int64_t classes = session.output_type(batch, 0).dims[1];
    if (label < 0 || label >= classes)
      throw Error("{}: it has the label {}, and the model scores {} classes", path, label, classes);
  }
  std::ranges::copy(given->floats, target.floats.begin());
  std::ranges::copy(given->integers, target.integers.begin());
}

void save_outputs(const Session& session, size_t batch, size_t model_outputs,
                  const std::filesystem::path& folder) {
  std::set<std::string> used;
  const auto save = [&](std::string name, const Tensor& tensor) {
    constexpr size_t kLongestName = 200;
    name.resize(std::min(name.size(), kLongestName));
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
    while (!used.insert(name).second) name += '_';
    save_npy(folder / (name + ".npy"), tensor);
  };
  const auto& names = session.output_names(batch);
  for (size_t i = 0; i < names.size(); ++i)
    save(i < model_outputs ? fmt::format("output_{}", i) : names[i], session.output(batch, i));
  for (const auto& [name, tensor] : session.variables()) save("weight_" + name, *tensor);
}

}  // namespace

void run(const Request& request) {
  const Graph graph = load_model(request);
  std::vector<Batch> cycle;
  for (auto& feeds : make_feeds(graph, request.feeds)) cycle.push_back({std::move(feeds)});
  Session session(graph, cycle, request.settings);
  Random random(request.feeds.seed + 1);
  for (size_t batch = 0; request.settings.optimizer && batch < cycle.size(); ++batch)
    request.target_file.empty() ? draw_target(session, batch, random)
                                : read_target(session, batch, request.target_file);
  const std::filesystem::path folder = request.outputs_folder;
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) throw Error("cannot make the folder {}: {}", folder.string(), error.message());
  note_run(request, session);

  const int64_t steps = request.warmup.value_or(0) + request.steps;
  Progress progress("step", steps);
  size_t batch = 0;
  for (int64_t step = 0; step < steps; ++step) {
    batch = static_cast<size_t>(step) % cycle.size();
    // Fixed labels would soon be learnt, and a gradient near 0 is not a usual one.
    if (request.settings.optimizer && request.target_file.empty() &&
        !session.target(batch).type.is_float())
      draw_target(session, batch, random);
    session.step(batch);
    progress.show(step + 1);
  }
  if (!folder.empty()) save_outputs(session, batch, graph.outputs.size(), folder);
}

}  // namespace opscope::runner
