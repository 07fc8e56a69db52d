#pragma once

// Hides the differences between oneDNN 2.6's API and 3.x's.

#include <oneapi/dnnl/dnnl.hpp>

#include "profiler/runner/ops/primitive_spec.hpp"

#define OPSCOPE_ONEDNN_3 (DNNL_VERSION_MAJOR >= 3)

namespace opscope::runner {

using Desc = dnnl::memory::desc;
using StoredType = dnnl::memory::data_type;

/// Whether an int8 kernel adds its bias before it applies its scales.
constexpr bool kScalesBias = !OPSCOPE_ONEDNN_3;

struct Argument {
  int number;  ///< DNNL_ARG_SRC and the like
  Desc desc;
};

Dims dims_of(const Desc& desc);
Dims strides_of(const Desc& desc);
StoredType stored_type(const Desc& desc);
Desc plain_desc(const Dims& dims, StoredType type = StoredType::f32);
Desc strided_desc(const Dims& dims, const Dims& strides, StoredType type = StoredType::f32);
Desc channels_last_desc(const Dims& dims);
/// Channels in blocks of this size, as in nChw8c.
Desc blocked_desc(const Dims& dims, int block);
/// Lets the primitive choose.
Desc any_desc(const Dims& dims, StoredType type = StoredType::f32);
/// In the same layout if that is an activation's usual one, and else plain.
Desc retyped(const Desc& desc, StoredType type);
/// From the words of a verbose log; the tag may be "any". Empty if this oneDNN does not know them.
std::optional<Desc> tagged_desc(const Dims& dims, const std::string& type, const std::string& tag);
/// An activation's layout, such as "nChw8c", with its type unless that is f32.
std::string layout_name(const Desc& desc);

/// The DNNL_ARG_ number of the first source; the others follow it.
int first_source_number(const PrimitiveSpec& spec);
/// The DNNL_ARG_ number of each operand.
std::vector<int> argument_numbers(const PrimitiveSpec& spec, const std::vector<Operand>& operands);

/// Null if this oneDNN can run the spec for some layout, else why it cannot.
const char* missing_in_this_version(const PrimitiveSpec& spec);

/// Throws dnnl::error if oneDNN has no implementation. The caller provides the scratchpad.
/// A backward pass is described by its forward pass's tensors.
dnnl::primitive_desc_base describe_primitive(const dnnl::engine& engine, const PrimitiveSpec& spec,
                                             const std::vector<Argument>& inputs,
                                             const Desc& result);
/// Whether oneDNN has more than its reference implementation for it.
bool has_fast_kernel(const dnnl::engine& engine, const PrimitiveSpec& spec,
                     const std::vector<Argument>& inputs, const Desc& result);
dnnl::primitive_desc_base describe_reorder(const dnnl::engine& engine, const Desc& from,
                                           const Desc& to);
/// The layout that the primitive settled on for an argument.
Desc chosen_desc(const dnnl::primitive_desc_base& primitive, int number);

}  // namespace opscope::runner
