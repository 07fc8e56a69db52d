#pragma once

#include <cstdint>

namespace opscope {

/// What a finding wants changed, in terms that hold for every framework. A remedy makes that change
/// in one of them.
struct Change {
  enum class Kind : uint8_t {
    PackWeightsOnce,
    PackWeightsForTheRightKernel,
    KeepLayoutBetweenOps,
    ReplaceLayoutBreaker,
    KeepOneDataType,
    AlignReorderedChannels,
    WriteInPlace,
    PadInputs,
    StopEmptyingCache,
    RaiseCacheCapacity,
    KeepPrimitives,
    RunInF32,
    LeaveReferenceKernel,
    AlignChannels,
    Fuse,
    UseThreadedBuild,
    SetThreads,
    LookOutsideOnednn,
    KeepPages,
    RaiseCpuQuota,
    MoveProductsOntoOnednn,
    DropLayoutCopies,
    LoadInputsInParallel,
    RunAsGraph,
    BalanceRanks,
    LiftIsaCap,
    LowerCacheCapacity,
  };
  Kind kind{};
  int64_t amount = 0;  ///< a capacity or a number of threads
  bool folds_normalization = false;
};

}  // namespace opscope
