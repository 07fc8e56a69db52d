#include <gmock/gmock.h>

#include <cmath>

#include "profiler/launch/experiment.hpp"
#include "profiler/messages/messages.hpp"

namespace opscope {
namespace {

TEST(Experiment, EverySecondRoundRunsBackwards) {
  const auto order = [](size_t sides, size_t rounds) {
    std::string letters;
    for (size_t number = 0; number < sides * rounds; ++number) {
      const launch::Turn turn = launch::nth_turn(number, sides);
      letters += static_cast<char>('A' + turn.side) + std::to_string(turn.round);
    }
    return letters;
  };
  EXPECT_EQ(order(2, 3), "A0B0B1A1A2B2");
  EXPECT_EQ(order(3, 2), "A0B0C0C1B1A1");
}

TEST(Messages, KeepAPathThatIsNotUtf8) {
  const messages::Request sent{messages::Task::Verify, "caf\xE9.onnx", {{"input", "\xC3\xA9\n"}}};
  const messages::Request got = messages::decode_request(messages::encode(sent));
  EXPECT_EQ(got.task, messages::Task::Verify);
  EXPECT_EQ(got.model, "caf\xE9.onnx");
  EXPECT_EQ(got.options, sent.options);
}

TEST(Messages, KeepNumbersThatAreNotFinite) {
  messages::Reply sent;
  sent.train.emplace().training.step_losses = {0.1, INFINITY, NAN};
  const messages::Reply got = messages::decode_reply(messages::encode(sent));
  EXPECT_THAT(got.train.value().training.step_losses,
              testing::ElementsAre(0.1, INFINITY, testing::IsNan()));
  EXPECT_FALSE(got.plan);
}

TEST(Messages, OfAnotherVersionOrCutShortAreRefused) {
  std::string json = messages::encode(messages::Reply());
  EXPECT_ANY_THROW(messages::decode_reply(json.substr(0, json.size() - 1)));
  json.insert(json.size() - 1, "0");  // the version is the last member
  EXPECT_ANY_THROW(messages::decode_reply(json));
}

}  // namespace
}  // namespace opscope
