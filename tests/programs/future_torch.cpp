// Looks like a PyTorch far newer than any known, and runs one op. WITH_NEW_FIELD gives its
// callbacks a field that moves all the others.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace at {

enum class RecordScope : uint8_t {};

struct RecordFunction {
  const char* name() const;
};
const char* RecordFunction::name() const { return "aten::future"; }

struct RecordFunctionCallback {
#ifdef WITH_NEW_FIELD
  const void* owner;
#endif
  std::unique_ptr<int> (*start)(const RecordFunction&);
  void (*end)(const RecordFunction&, int*);
  double probability;
  std::array<bool, 10> scopes;
  std::array<bool, 3> needs;
};

struct StepCallbacks {
  StepCallbacks(const RecordFunctionCallback& only, RecordScope asked)
      : size(only.scopes[static_cast<size_t>(asked)] ? 1 : 0), scope(asked), needs(only.needs) {
    own[0] = {only.start, only.end};
    first = own.data();  // NOLINT(*-prefer-member-initializer): `own` is made after it
  }
  StepCallbacks(const StepCallbacks&) = delete;

  const void* first = nullptr;
  uint32_t size, capacity = 4;
  std::array<
      std::pair<decltype(RecordFunctionCallback::start), decltype(RecordFunctionCallback::end)>, 4>
      own;
  uint64_t thread = 1;
  RecordScope scope;
  std::array<bool, 3> needs;
};

namespace {
RecordFunctionCallback local;
std::vector<RecordFunctionCallback> global;
}  // namespace

uint64_t addThreadLocalCallback(RecordFunctionCallback callback) { return local = callback, 1; }
uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  return global.push_back(callback), 2;
}
void removeCallback(uint64_t /*handle*/) { local = {}; }
StepCallbacks getStepCallbacks(RecordScope scope) { return {local, scope}; }
void getStepCallbacksUnlessEmpty(RecordScope /*scope*/) {}
bool in_parallel_region() { return false; }

}  // namespace at

extern "C" uint64_t aoti_torch_abi_version() { return uint64_t{9} << 56U; }

extern "C" void run_op() {
  if (std::getenv("TORCH_CPP_LOG_LEVEL") != nullptr) std::abort();
  const at::RecordFunction function;
  for (const auto& callback : at::global) {
    if (callback.scopes[0]) callback.end(function, callback.start(function).get());
  }
}
