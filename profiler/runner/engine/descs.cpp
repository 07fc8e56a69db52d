// oneDNN's memory descriptors, from sizes and names.

#include <oneapi/dnnl/dnnl_debug.h>

#include <map>

#include "layouts/names.hpp"
#include "profiler/runner/engine/primitives.hpp"
#include "profiler/runner/model/tensor.hpp"

namespace opscope::runner {
namespace {

using Tag = dnnl::memory::format_tag;
using Type = StoredType;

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

std::string type_name(Type type) { return dnnl_dt2str(static_cast<dnnl_data_type_t>(type)); }

/// Empty for a layout that is not one of an activation's usual ones.
std::string activation_tag(const Desc& desc) {
  const Dims dims = dims_of(desc);
  for (const std::string& tag :
       is_spatial(dims) ? activation_tags(dims.size()) : std::vector<std::string>()) {
    if (tagged_desc(dims, type_name(stored_type(desc)), tag) == desc) return tag;
  }
  return {};
}

}  // namespace

Desc strided_desc(const Dims& dims, const Dims& strides, Type type) {
  return {dims, type, strides};
}

Desc plain_desc(const Dims& dims, Type type) {
  return strided_desc(dims, dense_strides(dims), type);
}

Desc channels_last_desc(const Dims& dims) {
  if (!is_spatial(dims)) return plain_desc(dims);
  return {dims, Type::f32, dims.size() == 3 ? Tag::acb : dims.size() == 4 ? Tag::acdb : Tag::acdeb};
}

Desc blocked_desc(const Dims& dims, int block) {
  return is_spatial(dims) ? Desc(dims, Type::f32, known_tags().at(blocked_tag(dims.size(), block)))
                          : plain_desc(dims);
}

Desc any_desc(const Dims& dims, Type type) { return {dims, type, Tag::any}; }

Desc retyped(const Desc& desc, Type type) {
  if (stored_type(desc) == type) return desc;
  const Dims dims = dims_of(desc);
  if (desc == any_desc(dims, stored_type(desc))) return any_desc(dims, type);
  // With one pixel or one channel, both of these are the same bytes, and the strides tell them
  // apart.
  if (is_spatial(dims) && stored_type(desc) == Type::f32 &&
      strides_of(desc) == strides_of(channels_last_desc(dims)) && desc == channels_last_desc(dims))
    return strided_desc(dims, strides_of(desc), type);
  return tagged_desc(dims, type_name(type), activation_tag(desc)).value_or(plain_desc(dims, type));
}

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
  const std::string tag = activation_tag(desc);
  const bool is_f32 = desc.is_zero() || stored_type(desc) == Type::f32;
  return (!is_spatial(dims_of(desc)) ? "plain"
          : tag.empty()              ? "opaque"
                                     : familiar_name(tag, Naming::Activation)) +
         (is_f32 ? "" : " " + type_name(stored_type(desc)));
}

}  // namespace opscope::runner
