#include "profiler/remedies/automatic.hpp"

#include <unistd.h>

#include <cstdlib>

namespace opscope::remedies {
namespace {

using Guess = std::optional<int64_t>;
using Scope = Automatic::Scope;

Guess worth_it(bool is_worth_it) { return is_worth_it ? Guess(0) : std::nullopt; }

bool is_torch_inference(const Workload& work) {
  return work.facts.ran_on(Framework::PyTorch) && !work.is_training &&
         work.facts.main_framework()->version >= Version{2, 3};
}

/// Half, since two hardware threads share a core's vector units; or else the CPUs that stand idle.
Guess other_thread_count(const Workload& work) {
  const auto cpus = work.facts.cpus.only(), threads = work.facts.threads.only();
  if (!cpus || !threads || !work.is_one_process) return std::nullopt;
  if (*threads > 1) return *threads / 2;
  return *cpus > 1 ? cpus : std::nullopt;
}

Activation with_threads(int64_t amount) {
  const std::string count = std::to_string(amount);
  return {.variables = {{"OMP_NUM_THREADS", count},
                        {"MKL_NUM_THREADS", count},
                        {"TF_NUM_INTRAOP_THREADS", count}},
          .runner_option = "threads",
          .runner_value = count};
}

Activation variable(const char* name, const std::string& value) {
  return {.variables = {{name, value}}};
}

Activation runner_switch(std::string_view option, const char* value) {
  return {.runner_option = option, .runner_value = value};
}

constexpr Automatic kAutomatic[]{
    {.id = "pack-convolution-weights",
     .scope = Scope::InferenceCalls,
     .guess =
         [](const Workload& w) { return worth_it(is_torch_inference(w) && w.has_convolutions); }},
    {.id = "pack-linear-weights",
     .scope = Scope::InferenceCalls,
     .guess = [](const Workload& w) { return worth_it(is_torch_inference(w) && w.has_products); }},
    {.id = "tf-function",
     .scope = Scope::Calls,
     .guess = [](const Workload& w) { return worth_it(w.facts.ran_on(Framework::TensorFlow)); }},
    {.id = "keep-pages",
     .activation =
         [](int64_t) {
           return Activation{
               {{"MALLOC_TRIM_THRESHOLD_", "1073741824"}, {"MALLOC_MMAP_THRESHOLD_", "33554432"}}};
         },
     .guess =
         [](const Workload&) {
           return worth_it(std::getenv("MALLOC_TRIM_THRESHOLD_") == nullptr);
         }},
    {.id = "fold-batch-norm",
     .scope = Scope::InferenceCalls,
     .guess =
         [](const Workload& w) {
           return worth_it(is_torch_inference(w) && w.has_convolutions && w.has_batch_norm);
         }},
    {.id = kInferenceMode,
     .scope = Scope::Calls,
     .guess = [](const Workload& w) { return worth_it(is_torch_inference(w)); }},
    {.id = "tf-onednn-on",
     .activation = [](int64_t) { return variable("TF_ENABLE_ONEDNN_OPTS", "1"); },
     .guess =
         [](const Workload& w) {
           return worth_it(w.facts.ran_on(Framework::TensorFlow) && !w.uses_onednn);
         }},
    {.id = "tf-onednn-off",
     .activation = [](int64_t) { return variable("TF_ENABLE_ONEDNN_OPTS", "0"); },
     .guess =
         [](const Workload& w) {
           return worth_it(w.facts.ran_on(Framework::TensorFlow) && w.uses_onednn);
         }},
    {.id = "bf16",
     .scope = Scope::InferenceCalls,
     .guess =
         [](const Workload& w) {
           return worth_it(is_torch_inference(w) &&
                           w.facts.cpu_isa.only().value_or(Isa()).has_bf16);
         },
     .lowers_precision = true},
    {.id = "compile-freezing",
     .scope = Scope::InferenceCalls,
     .guess = [](const Workload& w) { return worth_it(is_torch_inference(w)); },
     .compiles = true},
    {.id = "runner-plan",
     .scope = Scope::Runner,
     .activation = [](int64_t) { return runner_switch("layout", "auto"); },
     .guess =
         [](const Workload& w) {
           return worth_it(w.facts.layout == RunnerLayout::Fixed && !w.is_training);
         },
     .replaces = "runner-propagate"},
    {.id = "tcmalloc",
     .activation = [](int64_t) { return Activation{.library = kTcmalloc}; },
     .guess = [](const Workload&) { return worth_it(!installed_library(kTcmalloc).empty()); },
     .replaces = "keep-pages"},
    {.id = "jemalloc",
     .activation = [](int64_t) { return Activation{.library = kJemalloc}; },
     .guess =
         [](const Workload&) {
           return worth_it(installed_library(kTcmalloc).empty() &&
                           !installed_library(kJemalloc).empty());
         },
     .replaces = "keep-pages"},
    {.id = "threads", .activation = with_threads, .guess = other_thread_count, .most_amount = 4096},
    {.id = "bind-threads",
     .activation = [](int64_t) { return variable("OMP_PROC_BIND", "true"); },
     .guess =
         [](const Workload& w) {
           return worth_it(w.facts.runtime == Runtime::OpenMp && w.is_one_process &&
                           w.facts.threads.only() > 1 &&
                           !w.facts.variables.contains("OMP_PROC_BIND"));
         }},
    {.id = "channels-last", .scope = Scope::InferenceCalls},
    {.id = "torch-onednn-off"},
    {.id = "cache-capacity",
     .activation =
         [](int64_t amount) {
           return variable("ONEDNN_PRIMITIVE_CACHE_CAPACITY", std::to_string(amount));
         },
     .most_amount = INT32_MAX},
    {.id = "lift-isa-cap",
     .activation = [](int64_t) { return variable("ONEDNN_MAX_CPU_ISA", "DEFAULT"); }},
    {"runner-weights", Scope::Runner, [](int64_t) { return runner_switch("weights", "cached"); }},
    {"runner-propagate", Scope::Runner,
     [](int64_t) { return runner_switch("layout", "propagate"); }},
    {"runner-cache", Scope::Runner, [](int64_t) { return runner_switch("cache", "keep"); }},
    {"runner-fuse", Scope::Runner, [](int64_t) { return runner_switch("fuse", "on"); }},
    {"runner-no-reference-ops", Scope::Runner,
     [](int64_t) { return runner_switch("reference-ops", ""); }},
};

}  // namespace

Workload::Workload(const Trace& trace)
    : facts(trace.facts), is_one_process(trace.processes.size() == 1) {
  for (const Label& label : trace.labels) {
    is_training |= label.backward || label.op_class() == OpClass::GradientAccumulation;
    has_convolutions |= label.op_class() == OpClass::Convolution;
    has_batch_norm |= label.op_class() == OpClass::BatchNormalization;
    has_products |= label.op_class() == OpClass::Product;
  }
  std::vector<double> ms_by_descriptor(trace.descriptors.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Execution) continue;
    uses_onednn = true;
    ms_by_descriptor[trace.events.subject[event]] += trace.events.duration_ms[event];
  }
  std::map<LayerKind, double> ms_by_layer;
  for (size_t i = 0; i < ms_by_descriptor.size(); ++i) {
    is_training |= trace.descriptors[i].is_backward;
    const LayerKind layer = layer_kind(trace.descriptors[i]);
    if (is_convolution(layer) &&
        (ms_by_layer[layer] += ms_by_descriptor[i]) > ms_by_layer[main_convolution])
      main_convolution = layer;
  }
}

std::span<const Automatic> automatic_remedies() { return kAutomatic; }

const Automatic* find_automatic(std::string_view id) {
  const auto* found = std::ranges::find(kAutomatic, id, &Automatic::id);
  return found != std::end(kAutomatic) ? found : nullptr;
}

void sort_for_pasting(std::vector<Choice>& choices) {
  // Folding makes new layers, and compiling hides them.
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) {
    const Automatic& remedy = *find_automatic(choice.id);
    return std::tuple(remedy.acts_on_calls(), remedy.compiles, choice.id != "fold-batch-norm");
  });
}

std::string installed_library(std::string_view name) {
  // Loading an allocator to see whether it is there would make it ours.
  for (const char* folder : {"/usr/lib/x86_64-linux-gnu/", "/usr/lib/aarch64-linux-gnu/",
                             "/usr/lib64/", "/usr/lib/", "/usr/local/lib/"}) {
    std::string path = folder + std::string(name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

}  // namespace opscope::remedies
