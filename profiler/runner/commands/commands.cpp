#include "profiler/runner/commands/commands.hpp"

#include <dlfcn.h>
#include <omp.h>

#include <filesystem>

#include "profiler/runner/engine/library.hpp"
#include "profiler/runner/model/onnx_file.hpp"
#include "traces/support/terminal.hpp"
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

constexpr std::string_view kWayToProfileElsewhere =
    "To profile it all the same, record a Python program that runs it in ONNX Runtime or OpenVINO "
    "on real inputs:\n  opscope record -- python your_program.py";

}  // namespace

Graph load_model(const Request& request, const std::optional<DataShape>& data) {
  if (request.settings.uses_bf16 && !has_native_bf16()) {
    throw Error(
        "--precision bf16: this processor has no bf16 products (AVX-512 BF16 or AMX), or "
        "ONEDNN_MAX_CPU_ISA rules them out. oneDNN would emulate them, and the times would "
        "mislead");
  }
  if (auto graph = builtin_model(request.model, request.feeds.seed, data)) return std::move(*graph);
  if (std::error_code ignored;
      request.model != "-" && !std::filesystem::exists(request.model, ignored)) {
    throw Error("{} is neither a file nor a built-in model ({})", request.model,
                join(builtin_model_names(), ", "));
  }
  try {
    Graph graph =
        load_onnx(request.model, [](const std::string& op) { return all_ops().contains(op); });
    graph.will_be_trained = request.settings.optimizer.has_value();
    return graph;
  } catch (const UnsupportedModel& error) {
    throw Error("{}\n{}", printable(error.what()), kWayToProfileElsewhere);
  }
}

void note_run(const Request& request, const Session& session) {
  // The public header has only notes, which no analysis reads.
  const auto add_fact = reinterpret_cast<void (*)(const char*, const char*)>(
      dlsym(RTLD_DEFAULT, "opscope_capture_fact"));
  const auto add_warning =
      reinterpret_cast<void (*)(const char*)>(dlsym(RTLD_DEFAULT, "opscope_capture_warn"));
  for (const std::string& warning : session.warnings())
    add_warning != nullptr ? add_warning(warning.c_str()) : tell("warning: " + warning);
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
