// PyTorch, 1.13 and later.

#include <fmt/core.h>

#include "profiler/remedies/pytorch_code.hpp"

namespace opscope::remedies {
namespace {

constexpr const char* kLayoutIsNoCure = "Another memory format would not remove these reorders.";
constexpr const char* kPackedBlindly =
    "to_mkldnn and optimize_for_inference pack without knowing the input. In their place, ";

bool is_pytorch_1(const Situation& situation) {
  const auto release = situation.facts.main_framework();
  return release && release->version && release->version->major == 1;
}

bool is_pytorch_2(const Situation& situation) { return !is_pytorch_1(situation); }

/// Freezing leaves the weights of the other layers as they are.
bool freezing_packs(const Situation& situation) {
  const LayerKind layer = situation.change.layer;
  return layer != LayerKind::Recurrent && layer != LayerKind::Convolution1d;
}

bool can_pack_convolutions(const Situation& s) {
  return is_pytorch_2(s) && is_convolution(s.change.layer) && !s.change.has_opaque_tensors;
}

bool has_channels_last(const Situation& s) {
  return freezing_packs(s) && s.change.layer != LayerKind::Linear && !s.change.has_opaque_tensors;
}

Instructions leave_onednn(const Situation& /*situation*/) {
  return {
      "PyTorch cannot keep these layers in oneDNN's layout, even with freezing. Try its own "
      "kernels, "
      "which need no reorders.",
      {"torch.backends.mkldnn.enabled = False"},
      "They can be slower all the same, so measure it."};
}

Instructions freezing_script(const std::string& remark) {
  return {"freeze the model for inference.",
          {"model = torch.jit.optimize_for_inference(torch.jit.script(model.eval()))"},
          remark};
}

Instructions freezing_compiler(const std::string& lead, const std::string& remark) {
  return {lead + "compile the model with freezing, and call it under torch.no_grad().",
          {"import torch._inductor.config", "torch._inductor.config.freezing = True",
           "model = torch.compile(model.eval())"},
          remark};
}

Instructions upgrade(const std::string& lead) {
  return {lead + "move to PyTorch 2 and compile with freezing; PyTorch 1 has no fix for this."};
}

}  // namespace

Catalogue pytorch_remedies() {
  static constexpr Remedy kRemedies[]{
      {"compile-freezing", Change::Kind::RunAsGraph,
       [](const Situation&) { return freezing_compiler("for inference, ", ""); }, is_pytorch_2},
      {"upgrade-pytorch", Change::Kind::RunAsGraph, [](const Situation&) { return upgrade(""); },
       is_pytorch_1},
      {"jit-freeze", Change::Kind::PackWeightsOnce,
       [](const Situation&) { return freezing_script(kLayoutIsNoCure); },
       [](const Situation& s) { return is_pytorch_1(s) && freezing_packs(s); }},
      {"compile-freezing", Change::Kind::PackWeightsOnce,
       [](const Situation& s) {
         return freezing_compiler(s.change.has_opaque_tensors ? kPackedBlindly : "",
                                  kLayoutIsNoCure);
       },
       [](const Situation& s) { return is_pytorch_2(s) && freezing_packs(s); }},
      {"pack-convolution-weights", Change::Kind::PackWeightsOnce, pytorch::pack_convolutions,
       can_pack_convolutions},
      {"torch-onednn-off", Change::Kind::PackWeightsOnce, leave_onednn,
       [](const Situation& s) { return !freezing_packs(s) && !can_pack_convolutions(s); }},
      {"upgrade-pytorch", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) { return upgrade(kPackedBlindly); }, is_pytorch_1},
      {"compile-freezing", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) { return freezing_compiler(kPackedBlindly, ""); },
       [](const Situation& s) { return is_pytorch_2(s) && freezing_packs(s); }},
      {"jit-freeze", Change::Kind::Fuse,
       [](const Situation&) {
         return freezing_script("That folds the normalizations; PyTorch 1 fuses little else.");
       },
       [](const Situation& s) {
         return is_pytorch_1(s) && s.change.folds_normalization && freezing_packs(s);
       }},
      {"upgrade-pytorch", Change::Kind::Fuse, [](const Situation&) { return upgrade(""); },
       is_pytorch_1},
      {"compile-freezing", Change::Kind::Fuse,
       [](const Situation& s) {
         return freezing_compiler(s.change.has_opaque_tensors ? kPackedBlindly : "", "");
       },
       is_pytorch_2},
      {"fold-batch-norm", Change::Kind::Fuse, pytorch::fold_batch_norm,
       [](const Situation& s) { return s.change.folds_normalization && can_pack_convolutions(s); }},
      {"channels-last", Change::Kind::KeepLayoutBetweenOps, pytorch::channels_last,
       has_channels_last},
      {"pack-convolution-weights", Change::Kind::KeepLayoutBetweenOps, pytorch::pack_convolutions,
       can_pack_convolutions},
      {"compile-freezing", Change::Kind::KeepLayoutBetweenOps,
       [](const Situation&) { return freezing_compiler(kPackedBlindly, ""); },
       [](const Situation& s) {
         return is_pytorch_2(s) && s.change.has_opaque_tensors && freezing_packs(s);
       }},
      {"torch-onednn-off", Change::Kind::KeepLayoutBetweenOps, leave_onednn,
       [](const Situation& s) {
         return !freezing_packs(s) && !can_pack_convolutions(s) && !s.change.has_opaque_tensors;
       }},
      {"replace-op", Change::Kind::ReplaceLayoutBreaker,
       [](const Situation& s) {
         return Instructions{
             s.change.has_opaque_tensors
                 ? "replace that op with one that takes mkldnn tensors, or do without to_mkldnn "
                   "and optimize_for_inference."
                 : "replace that op with one that keeps its input's memory format."};
       }},
      {"pad-inputs", Change::Kind::PadInputs, pytorch::pad_inputs},
      {"no-autocast", Change::Kind::RunInF32,
       [](const Situation&) {
         return Instructions{"remove torch.autocast, and keep the model in f32.",
                             {"model = model.float()"}};
       }},
      {"threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{"set the number of threads.",
                             {fmt::format("torch.set_num_threads({})", s.change.amount)},
                             "Try half of that too, where cores have two hardware threads."};
       }},
      {"pack-linear-weights", Change::Kind::MoveProductsOntoOnednn, pytorch::pack_linear_layers},
      {"inference-mode", Change::Kind::SkipGradients,
       [](const Situation&) {
         return Instructions{"record no gradients.",
                             {"torch.set_grad_enabled(False)"},
                             "That holds for the thread that calls it."};
       }},
      {"bf16", Change::Kind::RunInBf16,
       [](const Situation&) {
         return Instructions{
             "compute in bf16.",
             {"model.forward = torch.autocast('cpu', torch.bfloat16)(model.forward)"},
             "The outputs are then bf16 too."};
       }},
      {"drop-layout-copies", Change::Kind::DropLayoutCopies,
       [](const Situation&) {
         return Instructions{
             "remove .contiguous() and changes of memory_format where the next op takes the tensor "
             "as it is. `opscope layouts` lists the copies, and `record --source` finds their "
             "lines."};
       }},
      {"loader-workers", Change::Kind::LoadInputsInParallel,
       [](const Situation&) {
         return Instructions{
             "load batches in worker processes, or in more of them.",
             {"DataLoader(dataset, num_workers=2, persistent_workers=True)"},
             "Workers that compute, and do not just wait for a disk, need CPUs of their own."};
       }},
      {"kv-cache", Change::Kind::UseKeyValueCache,
       [](const Situation&) {
         return Instructions{
             "keep the keys and values of earlier tokens. With transformers, drop use_cache=False "
             "from the call, and set this.",
             {"model.generation_config.use_cache = True"}};
       }},
      {"int8-engine", Change::Kind::MoveInt8OntoOnednn,
       [](const Situation&) {
         return Instructions{
             "PyTorch's x86 and fbgemm engines keep many int8 layers off oneDNN. To try oneDNN, "
             "set this before the model is converted or loaded.",
             {"torch.backends.quantized.engine = 'onednn'"},
             "It can be slower, and can round differently, so measure both."};
       }},
      {"torch-onednn-on", Change::Kind::TurnOnednnOn,
       [](const Situation&) {
         return Instructions{
             "PyTorch keeps convolutions off oneDNN if they are small, if they are f64, or if it "
             "is turned off. opscope cannot tell which. For the last, set this.",
             {"torch.backends.mkldnn.enabled = True"}};
       }},
  };
  return {Framework::PyTorch, "PyTorch", kRemedies};
}

}  // namespace opscope::remedies
