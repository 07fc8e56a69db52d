#include "profiler/capture/pytorch/inputs.hpp"

#include <pthread.h>

#include "profiler/capture/modules.hpp"

namespace opscope::capture::torch {
namespace {

constexpr uint32_t kTensorTag = 1;

/// The fields of c10::TensorImpl from its sizes on.
struct Geometry {
  static constexpr size_t kInlineRank = 5, kLargestRank = 16;

  size_t rank;
  union {
    const int64_t* sizes_then_strides;
    std::array<int64_t, 2 * kInlineRank> in_place;
  };
  int64_t storage_offset, element_count;
  uint16_t scalar_type;

  InputList::Sizes sizes() const {
    return {rank <= kInlineRank ? in_place.data() : sizes_then_strides, rank};
  }
  InputList::Sizes strides() const { return {sizes().data() + std::max(rank, kInlineRank), rank}; }
  /// A tensor whose sizes are kept elsewhere leaves these at values that disagree.
  bool is_consistent() const {
    if (rank > kLargestRank) return false;
    uint64_t product = 1;
    for (const int64_t size : sizes()) product *= static_cast<uint64_t>(size);
    return product == static_cast<uint64_t>(element_count);
  }
};

pthread_once_t learn_once = PTHREAD_ONCE_INIT;
size_t geometry_word = 0;
const void* undefined_tensor = nullptr;
const void* dense_class = nullptr;

/// PyTorch's one undefined tensor has known values, which show where the fields lie.
void learn_layout() {
  constexpr const char* kUndefined = "_ZN3c1019UndefinedTensorImpl10_singletonE";
  const Module library = Module::defining(kUndefined);
  const auto* words = library.find<const int64_t>(kUndefined);
  const auto* virtual_table = library.find<const void*>("_ZTVN3c1010TensorImplE");
  if (words == nullptr || virtual_table == nullptr) return;
  undefined_tensor = words;
  dense_class = virtual_table + 2;
  constexpr size_t kFirstWord = 5, kLastWord = 12;
  for (size_t word = kFirstWord; geometry_word == 0 && word <= kLastWord; ++word) {
    const auto& geometry = *reinterpret_cast<const Geometry*>(words + word);
    if (geometry.rank == 1 && geometry.sizes()[0] == 0 && geometry.strides()[0] == 1 &&
        geometry.storage_offset == 0 && geometry.element_count == 0) {
      geometry_word = word;
    }
  }
}

/// Null for any other argument.
const Geometry* geometry_of(const Argument& argument) {
  if (argument.tag != kTensorTag || argument.payload == undefined_tensor) return nullptr;
  return reinterpret_cast<const Geometry*>(static_cast<const int64_t*>(argument.payload) +
                                           geometry_word);
}

DataType data_type(uint16_t scalar_type) {
  using enum DataType;
  // In the order of c10::ScalarType, which saved models rely on. 8 to 10 are complex.
  constexpr std::array kTypes{U8,      S8,      S16,     S32,     S64, F16, F32, F64,
                              Unknown, Unknown, Unknown, Boolean, S8,  U8,  S32, Bf16};
  return scalar_type < kTypes.size() ? kTypes[scalar_type] : Unknown;
}

/// An argument that the op's schema says is a list of integers. It is checked by its class's name.
std::span<const Argument> integer_list(const Argument& argument, uint32_t integer_tag) {
  struct TypeInfo {
    const void* virtual_table;
    const char* name;
  };
  struct List {
    const TypeInfo* const* virtual_table;
    uint64_t reference_counts;
    std::array<const Argument*, 3> rest;
  };
  const auto* list = static_cast<const List*>(argument.payload);
  if (argument.tag <= integer_tag || list == nullptr ||
      std::strcmp(list->virtual_table[-1]->name, "N3c106detail8ListImplE") != 0)
    return {};
  // A vector's two ends follow. Older releases have a second count before them, which is no
  // address.
  constexpr uintptr_t kLowestAddress = 4096;
  const auto first_word = reinterpret_cast<uintptr_t>(list->rest[0]);
  const size_t begin = first_word != 0 && first_word < kLowestAddress ? 1 : 0;
  const ptrdiff_t count = list->rest[begin + 1] - list->rest[begin];
  if (count < 0 || count > static_cast<ptrdiff_t>(Geometry::kInlineRank)) return {};
  const std::span<const Argument> values(list->rest[begin], static_cast<size_t>(count));
  return std::ranges::all_of(values,
                             [&](const Argument& value) { return value.tag == integer_tag; })
             ? values
             : std::span<const Argument>();
}

/// aten::convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding,
/// groups). Its arithmetic depends on the result's sizes, and those on the arguments in between.
void add_convolution_result(std::span<const Argument> arguments, InputList& list) {
  constexpr size_t kArguments = 9;
  if (arguments.size() != kArguments) return;
  const Geometry* input = geometry_of(arguments[0]);
  const Geometry* weights = geometry_of(arguments[1]);
  const bool is_transposed = (reinterpret_cast<uintptr_t>(arguments[6].payload) & 0xFFU) != 0;
  if (input == nullptr || weights == nullptr || is_transposed || !input->is_consistent() ||
      input->rank != weights->rank || input->rank > Geometry::kInlineRank || input->rank < 3) {
    return;
  }
  std::array<int64_t, Geometry::kInlineRank> result{input->sizes()[0], weights->sizes()[0]};
  for (size_t axis = 2; axis < input->rank; ++axis) {
    std::array<int64_t, 3> window{};  // stride, padding and dilation
    for (size_t i = 0; i < window.size(); ++i) {
      const auto values = integer_list(arguments[3 + i], arguments[8].tag);
      if (values.empty()) return;
      window[i] = reinterpret_cast<intptr_t>(values[std::min(axis - 2, values.size() - 1)].payload);
    }
    const auto [stride, padding, dilation] = window;
    if (stride < 1) return;
    result[axis] =
        (input->sizes()[axis] + 2 * padding - dilation * (weights->sizes()[axis] - 1) - 1) /
            stride +
        1;
  }
  list.add_result({result.data(), input->rank});
}

}  // namespace

bool can_read_tensors() {
  pthread_once(&learn_once, learn_layout);
  return geometry_word != 0;
}

void read_inputs(std::string_view op, std::span<const Argument> arguments, InputList& list) {
  for (const Argument& argument : arguments) {
    const Geometry* tensor = geometry_of(argument);
    if (tensor == nullptr) continue;
    const DataType type = data_type(tensor->scalar_type);
    const bool is_dense = *static_cast<const void* const*>(argument.payload) == dense_class;
    if (tensor->is_consistent()) {
      list.add(type, tensor->sizes(), is_dense ? tensor->strides() : InputList::Sizes());
    } else {
      list.add_without_sizes(type);
    }
  }
  if (op == "aten::convolution") add_convolution_result(arguments, list);
}

}  // namespace opscope::capture::torch
