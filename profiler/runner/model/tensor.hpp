#pragma once

#include <memory>

#include "traces/model/descriptor.hpp"
#include "traces/support/memory.hpp"

namespace opscope::runner {

/// For reference kernels, 8-bit integers are held as floats, and other integers and booleans as
/// int64_t. The type matters when they are cast or saved, and to oneDNN.
enum class ElementType : uint8_t { Float, Int64, Int32, Bool, Int8, UInt8 };

std::string_view to_string(ElementType type);
/// From ONNX's TensorProto.DataType; throws for one that the runner does not have.
ElementType element_type_from_onnx(int64_t code);

constexpr size_t kMostDimensions = 12;

/// Throws if a size is negative, or the product or the rank is beyond any real tensor's.
int64_t checked_count(const Dims& dims);
/// "1x3x224x224", or "scalar".
std::string shape_text(const Dims& dims);
Dims dense_strides(const Dims& dims);

struct TensorType {
  ElementType element = ElementType::Float;
  Dims dims;

  int64_t rank() const { return std::ssize(dims); }
  int64_t count() const { return checked_count(dims); }
  bool is_float() const { return element == ElementType::Float; }
  bool is_8_bit() const { return element == ElementType::Int8 || element == ElementType::UInt8; }
  bool is_held_as_float() const { return is_float() || is_8_bit(); }
  size_t bytes() const {
    return static_cast<size_t>(count()) * (is_held_as_float() ? sizeof(float) : sizeof(int64_t));
  }
};

/// Dense, in row-major order.
struct Tensor {
  /// All zeros. Throws if it does not fit in memory.
  explicit Tensor(TensorType of_type);

  void* data() {
    return type.is_held_as_float() ? static_cast<void*>(floats.data()) : integers.data();
  }
  const void* data() const { return const_cast<Tensor*>(this)->data(); }
  /// Fills the tensor from little-endian values of its element type's own width.
  void assign_raw(std::string_view bytes);
  std::string raw() const;

  TensorType type;
  std::vector<float> floats;
  std::vector<int64_t> integers;
};

using SharedTensor = std::shared_ptr<const Tensor>;

size_t raw_width(ElementType type);
SharedTensor scalar(float value, ElementType type = ElementType::Float);

/// The same numbers on every machine and standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  uint64_t next();
  std::shared_ptr<Tensor> uniform(const Dims& dims, float low, float high);

 private:
  uint64_t state_;
};

}  // namespace opscope::runner
