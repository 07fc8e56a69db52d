#include "profiler/runner/commands/commands.hpp"

#include <dlfcn.h>
#include <omp.h>

#include <filesystem>

#include "profiler/runner/engine/library.hpp"
#include "profiler/runner/model/onnx_file.hpp"
#include "profiler/runner/training/backward.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

NamedTexts facts_of(const Request& request, const std::string& fallbacks) {
  NamedTexts facts{{"framework", "opscope runner"},
                   {"model", request.model},
                   {"threads", std::to_string(omp_get_max_threads())}};
  facts.insert(facts.end(), request.switches.begin(), request.switches.end());
  if (request.warmup) facts.emplace_back("warmup_steps", std::to_string(*request.warmup));
  if (!fallbacks.empty()) facts.emplace_back("fallbacks", fallbacks);
  return facts;
}

}  // namespace

Graph load_model(const Request& request, const std::optional<DataShape>& data) {
  if (auto graph = builtin_model(request.model, request.feeds.seed, data)) return std::move(*graph);
  if (std::error_code ignored;
      request.model != "-" && !std::filesystem::exists(request.model, ignored)) {
    throw Error("{} is neither a file nor a built-in model ({})", request.model,
                join(builtin_model_names(), ", "));
  }
  Graph graph =
      load_onnx(request.model, [](const std::string& op) { return all_ops().contains(op); });
  if (request.settings.optimizer) clear_training_modes(graph);
  return graph;
}

void note_run(const Request& request, const Session& session) {
  // The public header has only notes, which no analysis reads.
  const auto add_fact = reinterpret_cast<void (*)(const char*, const char*)>(
      dlsym(RTLD_DEFAULT, "opscope_capture_fact"));
  if (add_fact == nullptr) return;
  for (const auto& [name, value] : facts_of(request, session.fallbacks()))
    add_fact(name.c_str(), value.c_str());
}

messages::RunInfo describe_run(const Request& request, const std::string& fallbacks) {
  return {request.model, onednn_version(), omp_get_max_threads(), fallbacks,
          facts_of(request, fallbacks)};
}

void draw_target(Session& session, size_t batch, Random& random) {
  Tensor& target = session.target(batch);
  for (int64_t& label : target.integers)
    label = static_cast<int64_t>(random.next() %
                                 static_cast<uint64_t>(session.output_type(batch, 0).dims[1]));
  if (target.type.is_float())
    std::ranges::copy(random.uniform(target.type.dims, -1, 1)->floats, target.floats.begin());
}

}  // namespace opscope::runner
