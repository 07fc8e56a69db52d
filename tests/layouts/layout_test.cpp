// The layout algebra against oneDNN's own memory descriptors and reorders.

#include <gtest/gtest.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

#include "layouts/names.hpp"

namespace opscope {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

std::string tag_text(Tag tag) { return dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag)); }
memory::desc described(const Dims& dims, Tag tag) { return {dims, memory::data_type::f32, tag}; }

std::vector<Tag> tags_of_rank(size_t rank) {
  std::vector<Tag> tags;
  for (int number = dnnl_a; number < dnnl_format_tag_last; ++number) {
    const std::string text = tag_text(static_cast<Tag>(number));
    if (std::min(text.find_first_of("0123456789"), text.size()) != rank) continue;
    // oneDNN names a few tags that it cannot make.
    if (!memory::desc(Dims(rank, 1), memory::data_type::f32, static_cast<Tag>(number), true)
             .is_zero())
      tags.push_back(static_cast<Tag>(number));
  }
  return tags;
}

std::vector<float> laid_out(const Dims& dims, Tag tag) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const memory::desc plain = described(dims, Tag::abcd);
  std::vector<float> values(plain.get_size() / sizeof(float));
  std::iota(values.begin(), values.end(), 1.0F);
  std::vector<float> result(described(dims, tag).get_size() / sizeof(float));
  memory from(plain, engine, values.data());
  memory to(described(dims, tag), engine, result.data());
  dnnl::reorder(from, to).execute(dnnl::stream(engine), from, to);
  return result;
}

RC_GTEST_PROP(Layout, EveryTagHasOnednnsPaddedSize, ()) {
  const size_t rank = *rc::gen::inRange<size_t>(1, 7);
  const Dims dims =
      *rc::gen::container<Dims>(rank, rc::gen::resize(100, rc::gen::inRange<int64_t>(1, 70)));
  const auto tags = tags_of_rank(rank);
  RC_ASSERT(!tags.empty());
  for (const Tag tag : tags) {
    const auto layout = Layout::parse(tag_text(tag));
    RC_LOG() << tag_text(tag) << ' ';
    RC_ASSERT(layout.has_value());
    RC_ASSERT(layout->padded_elements(dims).value_or(0) * sizeof(float) ==
              static_cast<double>(described(dims, tag).get_size()));
  }
}

RC_GTEST_PROP(Layout, SameBytesIsWhatReordersProduce, ()) {
  const Dims dims = *rc::gen::container<Dims>(4, rc::gen::element<int64_t>(1, 1, 1, 3, 8, 16));
  std::vector<Tag> tags =
      *rc::gen::container<std::vector<Tag>>(4, rc::gen::elementOf(tags_of_rank(4)));
  tags.insert(tags.end(), {Tag::abcd, Tag::acdb, Tag::aBcd8b});
  std::vector<std::vector<float>> contents;
  for (const Tag tag : tags) contents.push_back(laid_out(dims, tag));
  for (size_t a = 0; a < tags.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      RC_LOG() << tag_text(tags[a]) << '/' << tag_text(tags[b]) << ' ';
      const bool same = contents[a] == contents[b];
      RC_ASSERT(
          Layout::parse(tag_text(tags[a]))->same_bytes(*Layout::parse(tag_text(tags[b])), dims) ==
          same);
    }
  }
}

TEST(Layout, FamiliarNamesAreOnednnsAliases) {
#define ALIAS(name, naming) std::tuple(#name, dnnl_##name, Naming::naming)
  for (const auto& [name, number, naming] :
       {ALIAS(x, Activation), ALIAS(nc, Activation), ALIAS(nwc, Activation),
        ALIAS(nchw, Activation), ALIAS(chwn, Activation), ALIAS(nChw8c, Activation),
        ALIAS(nCdhw16c, Activation), ALIAS(NChw16n16c, Activation), ALIAS(io, Weights),
        ALIAS(hwio, Weights), ALIAS(OIhw8i8o, Weights), ALIAS(Ohwi16o, Weights),
        ALIAS(OIhw4i16o4i, Weights), ALIAS(OIdhw8o8i, Weights), ALIAS(gOIhw8i8o, GroupedWeights),
        ALIAS(Goihw16g, GroupedWeights), ALIAS(hwigo, GroupedWeights)}) {
    const std::string tag = dnnl_fmt_tag2str(number);
    EXPECT_EQ(familiar_name(tag, naming), name);
    EXPECT_EQ(Layout::parse(name), Layout::parse(tag)) << name;
  }
  EXPECT_EQ(familiar_name("BA16a64b4a", Naming::Letters), "BA16a64b4a");
}

TEST(Layout, WhatIsNoTagDoesNotParse) {
  for (const char* text :
       {"", "any", "blocked", "aab", "acd", "aBcd", "aBcd8", "aBcd8z", "aBcd0b", "*"}) {
    EXPECT_FALSE(Layout::parse(text)) << text;
  }
}

}  // namespace
}  // namespace opscope
