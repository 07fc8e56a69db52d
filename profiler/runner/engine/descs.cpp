// oneDNN's memory descriptors, from sizes and names.

#include <oneapi/dnnl/dnnl_debug.h>

#include <map>

#include "layouts/names.hpp"
#include "profiler/runner/engine/primitives.hpp"
#include "profiler/runner/model/tensor.hpp"

namespace opscope::runner {
namespace {

using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

bool is_spatial(const Dims& dims) { return dims.size() >= 3 && dims.size() <= 5; }

const std::map<std::string, Tag>& known_tags() {
  static const auto tags = [] {
    std::map<std::string, Tag> all;
    for (int tag = dnnl_format_tag_any; tag < dnnl_format_tag_last; ++tag)
      all.try_emplace(dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag)), static_cast<Tag>(tag));
    return all;
  }();
  return tags;
}

}  // namespace

Desc strided_desc(const Dims& dims, const Dims& strides) { return {dims, Type::f32, strides}; }

Desc plain_desc(const Dims& dims) { return strided_desc(dims, dense_strides(dims)); }

Desc channels_last_desc(const Dims& dims) {
  if (!is_spatial(dims)) return plain_desc(dims);
  return {dims, Type::f32, dims.size() == 3 ? Tag::acb : dims.size() == 4 ? Tag::acdb : Tag::acdeb};
}

Desc blocked_desc(const Dims& dims, int block) {
  return is_spatial(dims) ? Desc(dims, Type::f32, known_tags().at(blocked_tag(dims.size(), block)))
                          : plain_desc(dims);
}

Desc any_desc(const Dims& dims) { return {dims, Type::f32, Tag::any}; }

std::optional<Desc> tagged_desc(const Dims& dims, const std::string& type, const std::string& tag) {
  static const std::map<std::string, Type> types{{"f32", Type::f32}, {"bf16", Type::bf16},
                                                 {"f16", Type::f16}, {"s32", Type::s32},
                                                 {"s8", Type::s8},   {"u8", Type::u8}};
  if (!types.contains(type) || dims.empty()) return std::nullopt;
  const auto layout = Layout::parse(tag);
  if (tag != "any" && (!layout || layout->rank() != dims.size())) return std::nullopt;
  Desc desc;
  if (tag != "any" && layout->blocks.empty()) {
    Dims strides(dims.size());
    int64_t stride = 1;
    for (auto axis = layout->order.rbegin(); axis != layout->order.rend(); stride *= dims[*axis++])
      strides[*axis] = stride;
    desc = Desc(dims, types.at(type), strides, true);
  } else if (const auto known = known_tags().find(tag == "any" ? tag : layout->tag());
             known != known_tags().end()) {
    desc = Desc(dims, types.at(type), known->second, true);
  }
  return desc.is_zero() ? std::nullopt : std::optional(desc);
}

std::string layout_name(const Desc& desc) {
  const Dims dims = dims_of(desc);
  if (!is_spatial(dims)) return "plain";
  for (const std::string& tag : activation_tags(dims.size())) {
    if (tagged_desc(dims, "f32", tag) == desc) return familiar_name(tag, Naming::Activation);
  }
  return "opaque";
}

}  // namespace opscope::runner
