// PyTorch, 1.13 and later.

#include <fmt/core.h>

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies {
namespace {

constexpr const char* kLayoutIsNoCure = "channels_last does not remove these reorders.";
constexpr const char* kPackedBlindly =
    "to_mkldnn and optimize_for_inference pack without knowing the input. In their place, ";

bool is_pytorch_1(const Situation& situation) {
  const auto release = situation.facts.main_framework();
  return release && release->version && release->version->major == 1;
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
      {"jit-freeze", Change::Kind::PackWeightsOnce,
       [](const Situation&) { return freezing_script(kLayoutIsNoCure); }, is_pytorch_1},
      {"compile-freezing", Change::Kind::PackWeightsOnce,
       [](const Situation&) { return freezing_compiler("", kLayoutIsNoCure); }},
      {"upgrade-pytorch", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) { return upgrade(kPackedBlindly); }, is_pytorch_1},
      {"compile-freezing", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) { return freezing_compiler(kPackedBlindly, ""); }},
      {"jit-freeze", Change::Kind::Fuse,
       [](const Situation&) {
         return freezing_script("That folds the normalizations; PyTorch 1 fuses little else.");
       },
       [](const Situation& s) { return is_pytorch_1(s) && s.change.folds_normalization; }},
      {"upgrade-pytorch", Change::Kind::Fuse, [](const Situation&) { return upgrade(""); },
       is_pytorch_1},
      {"compile-freezing", Change::Kind::Fuse,
       [](const Situation&) { return freezing_compiler("", ""); }},
      {"upgrade-pytorch", Change::Kind::RunAsGraph, [](const Situation&) { return upgrade(""); },
       is_pytorch_1},
      {"compile-freezing", Change::Kind::RunAsGraph,
       [](const Situation&) { return freezing_compiler("for inference, ", ""); }},
      {"channels-last", Change::Kind::KeepLayoutBetweenOps,
       [](const Situation&) {
         return Instructions{"keep activations channels-last.",
                             {"model = model.to(memory_format=torch.channels_last)",
                              "x = x.to(memory_format=torch.channels_last)"}};
       }},
      {"replace-op", Change::Kind::ReplaceLayoutBreaker,
       [](const Situation&) {
         return Instructions{
             "replace that op with one that takes mkldnn tensors, or use channels_last instead of "
             "to_mkldnn."};
       }},
      {"pad-inputs", Change::Kind::PadInputs,
       [](const Situation&) {
         return Instructions{"pad the inputs to a few sizes, as here for the last dimension.",
                             {"x = torch.nn.functional.pad(x, (0, -x.shape[-1] % 32))"}};
       }},
      {"no-autocast", Change::Kind::RunInF32,
       [](const Situation&) {
         return Instructions{"remove torch.autocast, and keep the model in f32.",
                             {"model = model.float()"}};
       }},
      {"threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{
             "start from this, and try half of it where cores have two hardware threads.",
             {fmt::format("torch.set_num_threads({})", s.change.amount)}};
       }},
      {"pack-linear-weights", Change::Kind::MoveProductsOntoOnednn,
       [](const Situation&) {
         return Instructions{
             "for f32 inference, pack each linear layer's weights once and call oneDNN.",
             {"ops = torch.ops.mkldnn",
              "for m in model.modules():", "    if type(m) is torch.nn.Linear:",
              "        w = ops._reorder_linear_weight(m.weight.detach(), None)",
              "        m.forward = lambda x, w=w, b=m.bias: (",
              "            ops._linear_pointwise(x, w, b, 'none', [], ''))"},
             "These operators are private to PyTorch, and the packed copies take memory."};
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
      {"profile-the-rest", Change::Kind::LookOutsideOnednn,
       [](const Situation&) {
         return Instructions{
             "check torch.backends.mkldnn.enabled and the data type. Eager mode sends little but "
             "convolutions to oneDNN; torch.profiler covers the rest."};
       }},
  };
  return {Framework::PyTorch, "PyTorch", kRemedies};
}

}  // namespace opscope::remedies
