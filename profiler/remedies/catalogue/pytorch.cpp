// PyTorch, 1.13 and later.

#include <fmt/core.h>

#include "profiler/remedies/catalogue/remedy.hpp"
#include "traces/support/text.hpp"

namespace opscope::remedies {
namespace {

constexpr std::string_view kLayoutIsNoCure =
    "Another memory format would not remove these reorders.";
constexpr std::string_view kPackedBlindly =
    "Take out to_mkldnn and optimize_for_inference, which pack without knowing the input.";
constexpr std::string_view kSkipGradients = "inference-mode";
constexpr Audience kTorch = Audience::PyTorch;

bool is_pytorch_1(const Situation& situation) {
  const auto release = situation.facts.main_framework();
  return release.framework == Framework::PyTorch && release.version && release.version->major == 1;
}

bool is_pytorch_2(const Situation& situation) { return !is_pytorch_1(situation); }

/// Freezing leaves the weights of the other layers as they are.
bool freezing_packs(const Situation& situation) {
  const LayerKind layer = situation.change.layer;
  return layer != LayerKind::Recurrent && layer != LayerKind::Convolution1d;
}

bool compiler_packs(const Situation& s) { return is_pytorch_2(s) && freezing_packs(s); }
bool replaces_blind_packing(const Situation& s) {
  return compiler_packs(s) && s.change.has_opaque_tensors;
}

bool can_pack_convolutions(const Situation& s) {
  return is_pytorch_2(s) && is_convolution(s.change.layer) && !s.change.has_opaque_tensors;
}

bool has_channels_last(const Situation& s) {
  return freezing_packs(s) && s.change.layer != LayerKind::Linear && !s.change.has_opaque_tensors;
}

bool nothing_packs(const Situation& s) { return !freezing_packs(s) && !can_pack_convolutions(s); }

bool has_torch_remedies(const Workload& work) {
  return work.framework() == Framework::PyTorch &&
         work.facts.main_framework().version >= Version{2, 3};
}
bool is_torch_inference(const Workload& work) {
  return has_torch_remedies(work) && !work.is_training;
}

std::vector<int64_t> for_products(const Workload& w) {
  return once_if(has_torch_remedies(w) && w.has_products);
}
std::vector<int64_t> for_convolutions(const Workload& w) {
  return once_if(has_torch_remedies(w) && w.has_convolutions);
}
std::vector<int64_t> for_inference(const Workload& w) { return once_if(is_torch_inference(w)); }

/// All of these act on calls, in a module that can be switched.
Action in_torch(Action action) {
  action.scope = Action::Scope::Calls;
  action.frameworks = {"torch"};
  action.switching = Action::Switching::Exactly;
  return action;
}

Instructions freezing_script(const Situation& /*situation*/) {
  return {"freeze the model for inference.",
          {"model = torch.jit.optimize_for_inference(torch.jit.script(model.eval()))"}};
}

Instructions channels_last_model(const Situation& situation) {
  const LayerKind layer = situation.change.layer;
  const bool is_3d = layer == LayerKind::Convolution3d;
  return {"make the convolutions' weights channels-last, and their results follow.",
          {"for m in model.modules():",
           fmt::format("    if isinstance(m, torch.nn.{}{}d):",
                       layer == LayerKind::Deconvolution ? "ConvTranspose" : "Conv", is_3d ? 3 : 2),
           fmt::format("        m.to(memory_format=torch.channels_last{})", is_3d ? "_3d" : "")},
          "Where .view() then fails, write .reshape()."};
}

Instructions pad_inputs(const Situation& situation) {
  constexpr const char* kChangesOutputs =
      "Cut the padding off the result. A model that mixes positions gives other outputs, unless it "
      "masks them.";
  const auto [batch, depth, height, width, tokens] = situation.change.varying;
  if (tokens)
    return {
        "pad the texts to a few lengths. With a Hugging Face tokenizer, pass "
        "pad_to_multiple_of=16.",
        {},
        "The attention mask keeps the outputs as they are."};
  std::vector<std::string> code, sides;
  // PyTorch counts from the last dimension.
  const bool from_last[]{width, height, depth};
  for (int axis = 0; axis < (depth ? 3 : height ? 2 : width ? 1 : 0); ++axis)
    sides.push_back(from_last[axis] ? fmt::format("0, -x.shape[-{}] % 32", axis + 1) : "0, 0");
  if (batch) code.emplace_back("x = torch.cat([x, x.new_zeros(-len(x) % 8, *x.shape[1:])])");
  if (!sides.empty())
    code.push_back(fmt::format("x = torch.nn.functional.pad(x, ({}))", join(sides, ", ")));
  if (code.empty()) {
    return {
        "pad the dimension that varies to a few sizes, as a tokenizer's pad_to_multiple_of does "
        "for text, or run each size once at start-up."};
  }
  return {"pad the inputs to a few sizes.", code, kChangesOutputs};
}

std::vector<Remedy> pytorch_edits() {
  using Kind = Change::Kind;
  constexpr std::string_view kUpgrade =
      "move to PyTorch 2 and compile with freezing; PyTorch 1 has no fix for this.";
  return {
      {"jit-freeze",
       {{kTorch, Kind::PackWeightsOnce,
         [](const Situation& s) { return is_pytorch_1(s) && freezing_packs(s); }, freezing_script,
         kLayoutIsNoCure},
        {kTorch, Kind::Fuse,
         [](const Situation& s) {
           return is_pytorch_1(s) && s.change.folds_normalization && freezing_packs(s);
         },
         freezing_script, "That folds the normalizations; PyTorch 1 fuses little else."}}},
      {"upgrade-pytorch",
       {told(kTorch, Kind::RunAsGraph, kUpgrade, is_pytorch_1),
        told(kTorch, Kind::PackWeightsForTheRightKernel, kUpgrade, is_pytorch_1),
        told(kTorch, Kind::Fuse, kUpgrade, is_pytorch_1),
        told(kTorch, Kind::MoveProductsOntoOnednn, kUpgrade, is_pytorch_1)}},
      {"channels-last-model",
       {{kTorch, Kind::KeepLayoutBetweenOps, has_channels_last, channels_last_model},
        {kTorch, Kind::UseChannelsLast, nullptr,
         [](const Situation&) {
           return Instructions{"make the model and its input channels-last.",
                               {"model = model.to(memory_format=torch.channels_last)",
                                "x = x.contiguous(memory_format=torch.channels_last)"},
                               "Where .view() then fails, write .reshape()."};
         }}}},
      {"replace-op",
       {told(kTorch, Kind::ReplaceLayoutBreaker,
             "replace that op with one that takes mkldnn tensors, or do without to_mkldnn and "
             "optimize_for_inference.",
             [](const Situation& s) { return s.change.has_opaque_tensors; }),
        told(kTorch, Kind::ReplaceLayoutBreaker,
             "replace that op with one that keeps its input's memory format.")}},
      {"pad-inputs",
       {{kTorch, Kind::PadInputs, nullptr, pad_inputs},
        told(Audience::AnyProgram, Kind::PadInputs,
             "pad the inputs to a few sizes, or run each size once at start-up.")}},
      {"no-autocast",
       {told(
           kTorch, Kind::RunInF32,
           "keep the model and its inputs in f32, with model.float() and x.float(), and remove "
           "any torch.autocast. Hugging Face loads a checkpoint in its own type unless it is given "
           "dtype=torch.float32.")}},
      {"no-grad",
       {{kTorch, Kind::SkipGradients, nullptr,
         [](const Situation&) {
           return Instructions{
               "turn gradients off, on each thread that calls the model. Have malloc keep the "
               "memory that this frees, or each call may fault it in again.",
               {"import opscope", "torch.set_grad_enabled(False)",
                R"(opscope.apply(remedies=["keep-pages"]))"},
               "If the program trains too, put `with torch.no_grad():` around the call."};
         }}}},
      {"drop-layout-copies",
       {told(kTorch, Kind::DropLayoutCopies,
             "remove .contiguous() and changes of memory_format where the next op takes the tensor "
             "as it is. `opscope layouts` lists the copies, and `record --source` finds their "
             "lines.")}},
      {"loader-workers",
       {told(kTorch, Kind::LoadInputsInParallel,
             "load batches in worker processes, or in more of them, through the DataLoader's "
             "num_workers and persistent_workers. Workers that compute, and do not just wait for a "
             "disk, need CPUs of their own.")}},
      {"kv-cache",
       {told(kTorch, Kind::UseKeyValueCache,
             "keep the keys and values of earlier tokens. With transformers, turn use_cache on, "
             "both in the call and in the model's generation_config.")}},
      {"int8-engine",
       {told(kTorch, Kind::MoveInt8OntoOnednn,
             "PyTorch's x86 and fbgemm engines keep many int8 layers off oneDNN. To try oneDNN, "
             "choose it in torch.backends.quantized.engine before the model is converted or "
             "loaded. It can be slower, and can round differently, so measure both.")}},
      {"torch-onednn-on",
       {told(kTorch, Kind::TurnOnednnOn,
             "PyTorch keeps convolutions off oneDNN if they are small, if they are f64, or if "
             "torch.backends.mkldnn.enabled is off. opscope cannot tell which.")}}};
}

std::vector<Remedy> pytorch_actions() {
  using Kind = Change::Kind;
  using Slot = Action::Slot;
  return {
      {"pack-linear-weights",
       {{kTorch, Kind::MoveProductsOntoOnednn, is_pytorch_2, nullptr,
         "The packed copies take memory."}},
       in_torch({.does = "multiply matrices on oneDNN, with each weight packed once",
                 .worth_trying = for_products,
                 .slot = Slot::Products})},
      {"products-on-onednn",
       {{kTorch, Kind::MoveProductsOntoOnednn, is_pytorch_2}},
       in_torch({.does = "multiply matrices on oneDNN, with no copy of the weights",
                 .worth_trying = for_products,
                 .slot = Slot::Products})},
      {"pack-convolution-weights",
       {{kTorch, Kind::PackWeightsOnce, can_pack_convolutions},
        {kTorch, Kind::KeepLayoutBetweenOps, can_pack_convolutions}},
       in_torch({.does = "pack each convolution's weights once, and convert its tensors faster or "
                         "not at all",
                 .worth_trying = for_convolutions,
                 .slot = Slot::Convolutions})},
      {"channels-last",
       {},
       in_torch({.does = "convert each convolution's tensors faster or not at all, with no copy of "
                         "the weights",
                 .worth_trying = for_convolutions,
                 .slot = Slot::Convolutions})},
      {"compile-freezing",
       {{kTorch, Kind::RunAsGraph, is_pytorch_2},
        {kTorch, Kind::PackWeightsOnce, replaces_blind_packing, nullptr, kPackedBlindly},
        {kTorch, Kind::PackWeightsOnce, compiler_packs, nullptr, kLayoutIsNoCure},
        {kTorch, Kind::PackWeightsForTheRightKernel, compiler_packs, nullptr, kPackedBlindly},
        {kTorch, Kind::Fuse, replaces_blind_packing, nullptr, kPackedBlindly},
        {kTorch, Kind::Fuse, is_pytorch_2},
        {kTorch, Kind::KeepLayoutBetweenOps, replaces_blind_packing, nullptr, kPackedBlindly}},
       in_torch(
           {.does = "compile the model with freezing, where it is called under torch.no_grad()",
            .remedy_class = RemedyClass::Assuming,
            .assumption =
                "no weight, buffer, attribute or part of the model changes after its first call, "
                "and that the program does not depend on the strides of its outputs",
            .worth_trying = for_inference,
            .needs = kSkipGradients,
            .compiles = true})},
      {"fold-batch-norm",
       {{kTorch, Kind::Fuse,
         [](const Situation& s) {
           return s.change.folds_normalization && can_pack_convolutions(s);
         }}},
       in_torch({.does = "fold each batch normalization into the convolution before it",
                 .remedy_class = RemedyClass::Assuming,
                 .assumption =
                     "a convolution's input does not change before its normalization is called, "
                     "and that their weights are not written through .data or an alias",
                 .worth_trying =
                     [](const Workload& w) {
                       return once_if(is_torch_inference(w) && w.has_convolutions &&
                                      w.has_batch_norm);
                     },
                 .needs = kSkipGradients})},
      {"torch-onednn-off",
       {{kTorch, Kind::PackWeightsOnce, nothing_packs, nullptr,
         "They can be slower all the same, so measure it."},
        {kTorch, Kind::KeepLayoutBetweenOps,
         [](const Situation& s) { return nothing_packs(s) && !s.change.has_opaque_tensors; },
         nullptr, "They can be slower all the same, so measure it."}},
       in_torch(
           {.does = "run convolutions and LSTMs on PyTorch's own kernels, which need no reorders",
            .slot = Slot::Convolutions})},
      {"flush-denormals",
       {{kTorch, Kind::FlushDenormals, nullptr,
         [](const Situation&) {
           return Instructions{
               "treat denormals as zero. Do it right after importing torch, so that the worker "
               "threads inherit it.",
               {"torch.set_flush_denormal(True)"}};
         }}},
       Action{.does = "treat denormal numbers as zero",
              .scope = Action::Scope::Calls,
              .remedy_class = RemedyClass::Assuming,
              .assumption = "nothing in the program needs numbers that small: NumPy and Python's "
                            "own floats lose them too",
              .frameworks = {"torch"}}},
      {kSkipGradients,
       {{kTorch, Kind::SkipGradients}},
       in_torch({.does = "record no gradients in a model that is in eval() mode",
                 .remedy_class = RemedyClass::Assuming,
                 .assumption = "nothing needs a gradient through such a model, and that the "
                               "program ignores a TransformerEncoder's outputs at padded places",
                 .worth_trying = for_inference,
                 .worth_trying_for_memory = for_inference})},
      {"bind-threads",
       {},
       in_torch({.does = "keep each of OpenMP's worker threads on one CPU",
                 .worth_trying =
                     [](const Workload& w) {
                       return once_if(has_torch_remedies(w) && w.is_one_process && !w.callers &&
                                      w.facts.cpus.only() > 1 &&
                                      !w.facts.variables.contains("OMP_PROC_BIND"));
                     }})},
      {"torch-threads",
       {},
       in_torch(
           {.does = "set the number of PyTorch's threads alone, so that they leave the CPUs to "
                    "the framework that runs the model",
            .worth_trying =
                [](const Workload& w) {
                  const auto& all = w.facts.framework.all();
                  const bool only_helps =
                      w.framework() != Framework::PyTorch &&
                      std::ranges::count(all, Framework::PyTorch, &FrameworkRelease::framework) > 0;
                  return only_helps ? std::vector<int64_t>{1} : std::vector<int64_t>();
                },
            .most_amount = 4096,
            .slot = Slot::Threads})},
      {"bf16",
       {{kTorch, Kind::RunInBf16, is_pytorch_2}},
       in_torch({.does = "compute products and convolutions in bf16",
                 .remedy_class = RemedyClass::Approximate,
                 .worth_trying =
                     [](const Workload& w) {
                       return once_if(is_torch_inference(w) && w.can_run_bf16());
                     },
                 .may_meet_a_tolerance = true})},
      {"int8",
       {},
       in_torch({.does = "compute in int8, in the layers that bear it",
                 .remedy_class = RemedyClass::Approximate,
                 .worth_trying = [](const Workload& w) {
                   return is_torch_inference(w) ? std::vector<int64_t>{1, 8, 64}
                                                : std::vector<int64_t>();
                 }})}};
}

}  // namespace

FrameworkRemedies pytorch_remedies() {
  std::vector<Remedy> remedies = pytorch_edits();
  std::ranges::move(pytorch_actions(), std::back_inserter(remedies));
  return {Framework::PyTorch, kTorch, remedies, "torch", true};
}

}  // namespace opscope::remedies
