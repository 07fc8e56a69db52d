#include "profiler/runner/model/tensor.hpp"

#include <array>
#include <cstring>

#include "traces/support/error.hpp"

namespace opscope::runner {

std::string_view to_string(ElementType type) {
  constexpr std::array kNames{"float32", "int64", "int32", "bool", "int8", "uint8"};
  return kNames.at(static_cast<size_t>(type));
}

ElementType element_type_from_onnx(int64_t code) {
  constexpr std::array kNames{"undefined",  "float32", "uint8",  "int8",   "uint16",
                              "int16",      "int32",   "int64",  "string", "bool",
                              "float16",    "float64", "uint32", "uint64", "complex64",
                              "complex128", "bfloat16"};
  const std::string name =
      code >= 0 && code < std::ssize(kNames) ? kNames[code] : fmt::format("number {}", code);
  for (const auto type : {ElementType::Float, ElementType::Int64, ElementType::Int32,
                          ElementType::Bool, ElementType::Int8, ElementType::UInt8}) {
    if (to_string(type) == name) return type;
  }
  throw Error("the data type {} is not supported (float32, int64, int32, int8, uint8 and bool are)",
              name);
}

int64_t checked_count(const Dims& dims) {
  constexpr int64_t kMostElements = int64_t{1} << 48U;
  if (dims.size() > kMostDimensions) {
    throw Error("a tensor has {} dimensions, and {} is the most", dims.size(), kMostDimensions);
  }
  // Zeros are left out of the bound, so that no stride can overflow either.
  int64_t bound = 1;
  bool is_empty = false;
  for (const int64_t size : dims) {
    if (size < 0) throw Error("the shape {} has a negative size", opscope::to_string(dims));
    is_empty |= size == 0;
    if (__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound) ||
        bound > kMostElements) {
      throw Error("a tensor of shape {} is larger than any memory", opscope::to_string(dims));
    }
  }
  return is_empty ? 0 : bound;
}

std::string shape_text(const Dims& dims) {
  return dims.empty() ? "scalar" : opscope::to_string(dims);
}

Dims dense_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t i = dims.size(); i-- > 1;)
    strides[i - 1] = strides[i] * std::max<int64_t>(dims[i], 1);
  return strides;
}

size_t raw_width(ElementType type) {
  return type == ElementType::Int64                                 ? 8
         : type == ElementType::Float || type == ElementType::Int32 ? 4
                                                                    : 1;
}

SharedTensor scalar(float value, ElementType type) {
  auto tensor = std::make_shared<Tensor>(TensorType{type, {}});
  tensor->floats.at(0) = value;
  return tensor;
}

Tensor::Tensor(TensorType of_type) : type(std::move(of_type)) {
  require_memory(static_cast<double>(type.bytes()), "a tensor of shape " + shape_text(type.dims));
  const auto count = static_cast<size_t>(type.count());
  type.is_held_as_float() ? floats.resize(count) : integers.resize(count);
}

void Tensor::assign_raw(std::string_view bytes) {
  if (bytes.empty()) return;
  if (type.is_float() || type.element == ElementType::Int64) {
    std::memcpy(data(), bytes.data(), type.bytes());
    return;
  }
  for (size_t i = 0; i < floats.size(); ++i) {
    floats[i] = type.element == ElementType::Int8 ? static_cast<int8_t>(bytes[i])
                                                  : static_cast<uint8_t>(bytes[i]);
  }
  for (size_t i = 0; i < integers.size(); ++i) {
    int32_t value = 0;
    std::memcpy(&value, &bytes[i * raw_width(type.element)], raw_width(type.element));
    integers[i] = type.element == ElementType::Bool ? static_cast<int>(value != 0) : value;
  }
}

std::string Tensor::raw() const {
  if (type.is_float()) return {reinterpret_cast<const char*>(floats.data()), type.bytes()};
  std::string bytes;
  for (const float value : floats) bytes += static_cast<char>(static_cast<int>(value));
  for (const int64_t& value : integers)
    bytes.append(reinterpret_cast<const char*>(&value), raw_width(type.element));
  return bytes;
}

// SplitMix64.
uint64_t Random::next() {
  uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
  mixed = (mixed ^ mixed >> 30U) * 0xBF58'476D'1CE4'E5B9;
  mixed = (mixed ^ mixed >> 27U) * 0x94D0'49BB'1331'11EB;
  return mixed ^ mixed >> 31U;
}

std::shared_ptr<Tensor> Random::uniform(const Dims& dims, float low, float high) {
  auto tensor = std::make_shared<Tensor>(TensorType{ElementType::Float, dims});
  for (float& value : tensor->floats)
    value = low + (high - low) * static_cast<float>(next() >> 40U) * 0x1p-24F;
  return tensor;
}

}  // namespace opscope::runner
