#pragma once

#include <cstdint>

#include "traces/model/framework.hpp"
#include "traces/model/layer_kind.hpp"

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
    RestoreCacheCapacity,
    ReportSlowReorder,
    UseKeyValueCache,
    MoveInt8OntoOnednn,
    TurnOnednnOn,
    SkipTranspose,
    GiveWeightsPlainLayout,
    RunInBf16,
    SetShapeCache,
    SkipInputPipeline,
    RecordInFramework,
    PadToLongest,
    BatchByLength,
    SkipGradients,
    StopSpinning,
    StopOpenMpSpinning,
    UnpinThreads,
    RunRequestsSideBySide,
    FlushDenormals,
    StartAhead,
    ReportSlowCreation,
    UseChannelsLast,
    SpeedUpFunctions,
    SetUpModelOnce,
    StopRetracing,
    UseOneBlasThread,
    ShareCpus,
  };
  /// The sizes of an input that differ from call to call.
  struct Axes {
    bool batch = false, depth = false, height = false, width = false, tokens = false;
  };

  Kind kind{};
  int64_t amount = 0;  ///< a capacity or a number of threads
  bool folds_normalization = false;
  LayerKind layer = LayerKind::Unknown;  ///< where most of the saving is
  /// The program has put its tensors or weights into oneDNN's own layouts.
  bool has_opaque_tensors = false;
  Axes varying;
  bool has_chosen_layouts = false;  ///< oneDNN was left to choose them
  bool is_training = false;
  /// That ran the events in question; Other for the main one.
  Framework framework = Framework::Other;
};

}  // namespace opscope
