#pragma once

// The spool is the folder of raw records that recorded processes write and `opscope record` turns
// into a trace. It is private to one build. The recorder includes this file, so it needs libc only.
//
// The files lie in a folder with a secret name inside the one that users see.
//
//   control           a Control, mapped by every process
//   PID-START.spool   one process's chunks, each owned by one thread at a time
//   PID.live          exists from a process's first record until it exits or execs
//   PID.samples       the SampleRecords of the launcher with that pid
//   PID.threads       its ThreadSampleRecords
//   stacks            exists if stacks are asked for, to tell Python's start-up
//   PID-START.nodes   a profile by ONNX Runtime, whose times count from START
//   profiling...      exists while such a profile is being taken
//   facts             what the launcher knows of the run: keys and texts, each ended by a NUL

#include <array>
#include <cstdint>

#include "traces/model/data_type.hpp"
#include "traces/model/framework.hpp"

namespace opscope::spool {

constexpr const char* kFolderVariable = "OPSCOPE_SPOOL";
constexpr const char* kControlName = "control";
constexpr const char* kFactsName = "facts";
constexpr const char* kSamplesExtension = ".samples";
constexpr const char* kThreadsExtension = ".threads";
constexpr const char* kStacksName = "stacks";
constexpr const char* kNodesExtension = ".nodes";
constexpr const char* kOpenProfileName = "profiling";
constexpr uint64_t kMagic = 0x3130'4c4f'4f50'534f;
/// Of a chunk about threads and their ticks. It holds no events.
constexpr uint64_t kSamplingMagic = kMagic + 1;
/// Chunk sizes are multiples of this, which is a multiple of every page size.
constexpr uint32_t kChunkUnit = 1U << 16U;

/// Why a process is missing from the trace, wholly or from some point on.
enum class Obstacle : uint8_t { None, StaticProgram, OtherPlatform, SetuidProgram, NoAccess };

/// Noted in the control file, because the process in question cannot write records.
struct LostProcess {
  Obstacle obstacle;  ///< None for one that lost nothing, but could not remove its PID.live
  std::array<char, 59> name;
  int32_t pid;
};

/// Where the job stands in relation to the time that is to be recorded.
enum class Window : uint8_t { Open, Ahead, Past };

struct Control {
  uint64_t magic;
  bool with_dispatch, with_patching, with_shapes, with_memory, with_source, with_layers,
      with_stacks;
  /// The kernel keeps its own time by the time stamp counter, so that is the same on every CPU.
  bool has_steady_counter;
  uint32_t processes_loaded;
  int32_t write_errno;  ///< once set, no process starts another chunk
  uint32_t lost_count;  ///< may exceed what `lost` holds
  std::array<LostProcess, 16> lost;
  /// What every child's LD_PRELOAD and PYTHONPATH must hold; the second may be empty.
  std::array<char, 1024> recorder_path, python_startup;
  Window window;  ///< only the launcher changes it
  int64_t window_start_ns;
  /// A chunk that would take the job's claims past the limit stops the recording.
  uint64_t claimed_bytes, limit_bytes;
};

/// A process as the launcher saw it in /proc.
struct SampleRecord {
  int64_t pid, rank;  ///< the rank is below 0 outside a distributed job
  int64_t time_ns;
  int64_t page_faults, resident_bytes, peak_resident_bytes;
  int64_t user_ns, system_ns, throttled_ns;
};

/// A thread that has run since the launcher last looked. The counts are since its start.
struct ThreadSampleRecord {
  int32_t pid, tid;
  int64_t previous_ns, time_ns;
  int64_t run_ns, wait_ns;
  int16_t cpus, first_cpu, last_cpu;
};

struct ChunkHeader {
  uint64_t magic;
  uint32_t size;
  int32_t tid;
  /// Identifies the process image. A fork's child can execute primitives that its parent created.
  uint64_t image, parent_image;
  int64_t forked_ns;
  int32_t pid;
  std::array<char, 20> name;
};

enum class RecordType : uint8_t {
  Text = 1,
  Note,
  Line,
  Execution,
  Span,
  Creation,
  Ukernels,
  Thread,
  Details,
  Clock,
  CallCounts,
  Module,
  ThreadStart,
  ThreadEnd,
  Tick
};

/// `size` is stored last, so a record that a kill interrupts reads as the end of its chunk.
struct RecordHeader {
  uint32_t size;  ///< a multiple of 8, with this header and what trails the record
  RecordType type;
  uint8_t detail;
  uint16_t count;  ///< trailing bytes or buffers
};

/// Defines a text's id, which is its hash; `count` bytes follow.
struct TextRecord {
  RecordHeader header;
  uint64_t id;
};

/// `detail` is a NoteKind.
struct NoteRecord {
  RecordHeader header;
  uint64_t key, value;
};
/// Method and Shortfall have a CaptureMethod or a Shortfall as their `key`. GraphOwner gives the
/// graph that a call's `extra` names, and a text that only the graphs of one model share.
enum class NoteKind : uint8_t { Fact, UserNote, Variable, Warning, Method, Shortfall, GraphOwner };

/// How one copy of oneDNN's events were taken; from its log only for the reason in the name.
enum class CaptureMethod : uint8_t {
  LogUnknownCode,
  LogStripped,
  LogFileDiffers,
  LogNotWritable,
  LogNoPatcher,
  LogAskedFor,
  LogBypassed,
  Interposed,
  Patched,
};

enum class Shortfall : uint8_t { ExecLinesFail };

/// A verbose line without marker or timestamp: the text, then the tail, which holds the time.
/// `count` buffers follow, and `detail` holds the flags below.
struct LineRecord {
  RecordHeader header;
  int64_t earliest_ns, end_ns;
  uint64_t primitive;
  uint64_t text;
  std::array<char, 16> tail;
};
constexpr uint8_t kMkldnnMarker = 1;
/// Written during a pause, only to describe a primitive that may run after it.
constexpr uint8_t kDefinitionOnly = 2;

/// An execution timed by the recorder; `count` buffers follow. `detail` may be one of those below.
struct ExecutionRecord {
  RecordHeader header;
  int64_t start_ns, end_ns;
  uint64_t primitive;
};

constexpr uint8_t kOnlySubmitted = 1;
/// `primitive` is a text, as a CreationRecord's description.
constexpr uint8_t kDescribed = 2;

/// A creation timed by the recorder; `detail` is a CacheVerdict.
struct CreationRecord {
  RecordHeader header;
  int64_t start_ns, end_ns;
  uint64_t primitive;
  uint64_t description;  ///< a verbose line's fields from the engine to the shape
};
/// The numbers of oneDNN's cache_state_t, and one for a record that is no event.
enum class CacheVerdict : uint8_t {
  Miss,
  Hit,
  KernelHit,
  PersistentHit,
  NestedHit,
  DefinitionOnly = 0xFF
};

/// Sums that grow in place for as long as their chunk is in use.
struct UkernelsRecord {
  RecordHeader header;
  int64_t calls, total_ns;
};

/// The rest of the chunk is this thread's: it took the chunk over from one that had ended.
struct ThreadRecord {
  RecordHeader header;
  int64_t tid;
};

/// More about the next execution, creation or span of the same thread.
struct DetailsRecord {
  RecordHeader header;
  int64_t page_faults = -1;  ///< below 0 if usage was not measured
  int64_t allocated_bytes = 0;
  uint64_t inputs = 0, source = 0;  ///< texts; 0 for none
};

/// An op's inputs are kept as a text of 64-bit words: for each tensor one of these, then its sizes,
/// then its strides if it has them.
struct InputHeader {
  DataType type;
  bool has_sizes, has_strides;
  bool is_result;
  uint32_t rank;
};

/// Written when the span ends; `detail` is a SpanKind, and `count` a Framework.
struct SpanRecord {
  RecordHeader header;
  int64_t start_ns, end_ns;
  uint64_t name;
  /// An op's layer as a text id, a module's first and last autograd node, or a node's number + 1.
  uint64_t extra;
};
enum class SpanKind : uint8_t {
  Op,
  Range,
  Step,
  StepMark,
  Module,
  TorchFunction,
  TorchNode,
  Pause,
  TorchRange,
  Call,
  RequestPart
};

/// The thread's own counts as a call or a part of a request begins or ends.
struct ClockRecord {
  RecordHeader header;
  int64_t time_ns, cpu_ns, sleeps;
};

struct CallCountsRecord {
  RecordHeader header;
  int64_t time_ns, autograd_nodes;
  int64_t rows, length, longest, padding;
};

/// A loaded ELF object.
struct ModuleRecord {
  RecordHeader header;
  uint64_t begin, end;
  uint64_t path;  ///< a text
};

struct ThreadStartRecord {
  RecordHeader header;
  int64_t tid, time_ns;
  /// Its function, and the first word of that function's argument. Both are 0 for a main thread.
  uint64_t function, argument_word;
};

struct ThreadEndRecord {
  RecordHeader header;
  int64_t tid, time_ns, cpu_ns, sleeps;
  int64_t wait_ns;  ///< below 0 if unknown
};

/// `detail` holds the flags below. The texts of `count` Python functions follow, the innermost
/// first, and then perhaps Registers and the top of the stack.
struct TickRecord {
  RecordHeader header;
  int32_t tid;
  uint32_t weight_us;
  int64_t time_ns;
  uint64_t address;
};
constexpr uint8_t kMetDenormals = 1, kBlocked = 2;
/// The thread has not run since its last blocked tick.
constexpr uint8_t kStillBlocked = 4;

/// Those that a function must preserve on x86-64, which are all that unwinding needs.
struct Registers {
  uint64_t rsp, rbp, rbx, r12, r13, r14, r15;
};

/// A buffer is one word: the argument's number above the address.
constexpr unsigned kAddressBits = 48;
constexpr uint16_t kPostOpArgument = 0xFFFF;

static_assert(sizeof(ChunkHeader) == 64 && sizeof(RecordHeader) == 8 && sizeof(LineRecord) == 56 &&
              sizeof(ExecutionRecord) == 32 && sizeof(SpanRecord) == 40);

/// The only variables that a trace keeps. Whole names, since a prefix could match a secret's.
inline constexpr std::array kNotedVariables{"ONEDNN_VERBOSE",
                                            "DNNL_VERBOSE",
                                            "MKLDNN_VERBOSE",
                                            "ONEDNN_MAX_CPU_ISA",
                                            "DNNL_MAX_CPU_ISA",
                                            "ONEDNN_CPU_ISA_HINTS",
                                            "DNNL_CPU_ISA_HINTS",
                                            "ONEDNN_DEFAULT_FPMATH_MODE",
                                            "DNNL_DEFAULT_FPMATH_MODE",
                                            "ONEDNN_PRIMITIVE_CACHE_CAPACITY",
                                            "DNNL_PRIMITIVE_CACHE_CAPACITY",
                                            "ONEDNN_GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY",
                                            "ONEDNN_JIT_PROFILE",
                                            "DNNL_JIT_PROFILE",
                                            "ONEDNN_JIT_DUMP",
                                            "DNNL_JIT_DUMP",
                                            "OMP_NUM_THREADS",
                                            "OMP_THREAD_LIMIT",
                                            "OMP_DYNAMIC",
                                            "OMP_PROC_BIND",
                                            "OMP_PLACES",
                                            "OMP_WAIT_POLICY",
                                            "OMP_SCHEDULE",
                                            "GOMP_CPU_AFFINITY",
                                            "GOMP_SPINCOUNT",
                                            "KMP_AFFINITY",
                                            "KMP_BLOCKTIME",
                                            "KMP_HW_SUBSET",
                                            "MKL_NUM_THREADS",
                                            "LRU_CACHE_CAPACITY",
                                            "TORCHINDUCTOR_FREEZING",
                                            "TF_ENABLE_ONEDNN_OPTS",
                                            "TF_ONEDNN_ASSUME_FROZEN_WEIGHTS",
                                            "TF_NUM_INTRAOP_THREADS",
                                            "TF_NUM_INTEROP_THREADS",
                                            "MXNET_MKLDNN_ENABLED",
                                            "MXNET_MKLDNN_CACHE_NUM",
                                            "FLAGS_use_mkldnn"};

}  // namespace opscope::spool
