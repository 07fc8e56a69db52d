#include <gmock/gmock.h>

#include "layouts/layout.hpp"
#include "tests/support/traces.hpp"

namespace opscope::test {
namespace {

using testing::ElementsAre;

TEST(Descriptor, GroupedConvolution) {
  const Descriptor d = parse_descriptor(
      "cpu,convolution,jit,forward_training,src_f32::blocked:abcd:f0 wei_f32::blocked:abcde:f0 "
      "bia_undef::undef::f0 "
      "dst_f32::blocked:abcd:f0,,,mb2_g4ic8oc12_ih10oh5kh3sh2dh0ph1_iw6ow3kw1sw2dw0pw0");
  EXPECT_THAT(d.tensor("src")->dims, ElementsAre(2, 8, 10, 6));
  EXPECT_THAT(d.tensor("wei")->dims, ElementsAre(4, 3, 2, 3, 1));
  EXPECT_THAT(d.tensor("dst")->dims, ElementsAre(2, 12, 5, 3));
  EXPECT_EQ(d.tensor("bia"), nullptr);
  EXPECT_EQ(d.flops(), 2 * 2 * 12 * 2 * (5 * 3) * (3 * 1));
  EXPECT_EQ(moved_bytes(d), 4 * (960 + 72 + 360));
}

TEST(Descriptor, FlopsOfOtherKinds) {
  const auto flops = [](const std::string& kind, const std::string& shape) {
    return parse_descriptor("cpu," + kind + ",,,,,," + shape).flops();
  };
  EXPECT_EQ(flops("deconvolution", "mb1_ic2oc3_ih4oh8kh2sh2dh0ph0_iw4ow8kw2sw2dw0pw0"),
            2 * 2 * 3 * 16 * 4);
  EXPECT_EQ(flops("inner_product", "mb3ic4ih2iw2oc5"), 2 * 3 * 4 * 4 * 5);
  EXPECT_EQ(flops("matmul", "1x5x7:6x7x3"), 2 * 6 * 5 * 7 * 3);
  EXPECT_EQ(flops("matmul", "b2m3n4k5"), 2 * 2 * 3 * 4 * 5);
  EXPECT_EQ(flops("matmul", "*x7:7x3"), std::nullopt);
  EXPECT_EQ(flops("prelu", "2x3:1x3"), std::nullopt);
}

TEST(Descriptor, NamesAndTypesWithUnderscores) {
  const Descriptor d =
      parse_descriptor("cpu,rnn,,,src_layer_f8_e4m3:p0:blocked:abc:8x2x1:f8:s8m1,,,");
  const TensorDesc& tensor = d.tensors.at(0);
  EXPECT_EQ(tensor.name, "src_layer");
  EXPECT_EQ(tensor.type.text, "f8_e4m3");
  EXPECT_EQ(tensor.strides, "8x2x1");
  EXPECT_EQ(tensor.flags, "f8:s8m1");
}

TEST(Descriptor, BytesCountPaddingAndAreUnknownWithoutAType) {
  EXPECT_EQ(moved_bytes(parse_descriptor(reorder("abcd", "ABcd4b16a4b", "17x3x1x1"))),
            4 * (51 + 32 * 16));
  EXPECT_EQ(moved_bytes(parse_descriptor("cpu,reorder,,,in:f32_nchw out:s8_nChw8c,,,1x3x2x2")),
            48 + 32);
  EXPECT_EQ(moved_bytes(parse_descriptor("cpu,eltwise,,,fdata:nChw8c,,,mb1ic8ih2iw2")),
            std::nullopt);
}

}  // namespace
}  // namespace opscope::test
