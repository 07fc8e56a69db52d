#include "profiler/runner/model/tensor_file.hpp"

#include <algorithm>
#include <array>

#include <filesystem>
#include "profiler/runner/model/onnx_file.hpp"
#include "traces/support/error.hpp"
#include "traces/support/input.hpp"
#include "traces/support/npy.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

/// In the order of ElementType.
constexpr std::array<std::string_view, 6> kNpyTypes{"<f4", "<i8", "<i4", "|b1", "|i1", "|u1"};

/// A comment at the end of the header, which is Python.
constexpr std::string_view kOwnMark = " # opscope";

void check_replaceable(const std::string& path) {
  constexpr size_t kLongestHeader = 512;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return;
  if (Input file(path, Input::Encoding::Binary); !contains(file.peek(kLongestHeader), kOwnMark))
    throw Error("{} was not written by this opscope; remove it, or save to another folder", path);
}

std::string from_fortran_order(std::string_view bytes, const Dims& dims, size_t width) {
  std::string reordered(bytes.size(), '\0');
  const Dims strides = dense_strides(dims);
  for (size_t i = 0; i < bytes.size() / width; ++i) {
    auto rest = static_cast<int64_t>(i);
    int64_t target = 0;
    for (size_t axis = 0; axis < dims.size(); rest /= dims[axis++])
      target += rest % dims[axis] * strides[axis];
    bytes.copy(&reordered[static_cast<size_t>(target) * width], width, i * width);
  }
  return reordered;
}

}  // namespace

SharedTensor parse_npy(std::string_view bytes) {
  const auto [descr, dims, is_fortran_order, data] = split_npy(bytes);
  const auto* known = std::ranges::find(kNpyTypes, descr);
  if (known == kNpyTypes.end()) {
    throw Error(
        "its data type is '{}'; save it as little-endian float32, int64, int32, int8, uint8 or "
        "bool, with astype",
        descr);
  }
  const TensorType type{static_cast<ElementType>(known - kNpyTypes.begin()), dims};
  bytes = data;
  const size_t width = raw_width(type.element);
  if (const size_t needed = static_cast<size_t>(type.count()) * width; bytes.size() != needed) {
    throw Error("it holds {} bytes, and its shape {} needs {}", bytes.size(), shape_text(type.dims),
                needed);
  }
  auto tensor = std::make_shared<Tensor>(type);
  if (is_fortran_order) {
    tensor->assign_raw(from_fortran_order(bytes, type.dims, width));
  } else {
    tensor->assign_raw(bytes);
  }
  return tensor;
}

SharedTensor load_tensor(const std::string& path) {
  Input input(path, Input::Encoding::Binary);
  const std::string bytes = input.read_all();
  return in_context(input.name(), [&] {
    if (!input.damage().empty()) throw Error("its {}", input.damage());
    return bytes.starts_with(kNpyMagic) ? parse_npy(bytes) : parse_onnx_tensor(bytes);
  });
}

void save_npy(const std::string& path, const Tensor& tensor) {
  constexpr size_t kPreambleBytes = 10;
  constexpr size_t kAlignment = 64;
  std::string shape;
  for (const int64_t size : tensor.type.dims) shape += fmt::format("{}, ", size);
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                   kNpyTypes.at(static_cast<size_t>(tensor.type.element)), shape);
  header += kOwnMark;
  header.append(kAlignment - 1 - (kPreambleBytes + header.size()) % kAlignment, ' ') += '\n';
  check_replaceable(path);
  OutputFile file(path);
  file.write(kNpyMagic);
  file.write(
      std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8U)});
  file.write(header);
  file.write(tensor.raw());
  file.commit();
}

}  // namespace opscope::runner
