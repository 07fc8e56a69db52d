#include "traces/support/secrets.hpp"

#include <gtest/gtest.h>

namespace opscope {
namespace {

TEST(Secrets, AreMaskedInEverySpelling) {
  const std::pair<const char*, const char*> cases[]{
      {"app --token=X --batch 77", "app --token=*** --batch 77"},
      {"app --api-key X --password -X -v", "app --api-key *** --password *** -v"},
      {"app --password 'two words' a", "app --password *** a"},
      {"app '--db-password=two words' a", "app --db-password=*** a"},
      {"env HF_TOKEN=X AWS_SECRET_ACCESS_KEY=X PGPASSWORD=X WANDB_KEY=X app",
       "env HF_TOKEN=*** AWS_SECRET_ACCESS_KEY=*** PGPASSWORD=*** WANDB_KEY=*** app"},
      {"app --apiKey X +hub.token=X -Dauth_token=X",
       "app --apiKey *** +hub.token=*** -Dauth_token=***"},
      {"app postgres://me:X@db:5432/a", "app postgres://me:***@db:5432/a"},
      {"app --url=https://me:p@s/s@host/a", "app --url=https://me:***@host/a"},
      {"app redis://:a/b@host https://X@host/a.git",
       "app redis://:***@host https://***@host/a.git"},
      {"app 'https://h/a?n=1&access_token=X&sig=X'",
       "app 'https://h/a?n=1&access_token=***&sig=***'"},
      {"curl -H 'Authorization: Bearer X' -u me:X", "curl -H 'Authorization: ***' -u me:***"},
      {R"(app '{"api_key": "X Y", "n": 2}')", R"(app '{"api_key": "***", "n": 2}')"},
      {R"x(python -c 'login(token = "X"); run(3)')x",
       R"x(python -c 'login(token = "***"); run(3)')x"},
      {"sh -c 'HF_TOKEN=X python a.py --token X; ls'",
       "sh -c 'HF_TOKEN=*** python a.py --token ***; ls'"},
      {R"(sh -c 'app --token '\''X Y'\'' 3')", "sh -c 'app --token *** 3'"},
      {R"(ssh h "app --secret \"X Y\" 3")", "ssh h 'app --secret *** 3'"},
      {"app --password $'X\\303\\nY' 3", "app --password *** 3"},
      {"app -t hf_abcdefghijklmnopqrstuvwxyzABCDEFGH", "app -t ***"}};
  for (const auto& [command, masked] : cases) {
    EXPECT_EQ(without_secrets(command), masked);
    EXPECT_EQ(without_secrets(masked), masked);
  }
}

TEST(Secrets, TheRestStaysAsItWasTyped) {
  for (const char* command :
       {"python a.py --batch 77 --max-new-tokens 16 --tokenizer bert --eos-token-id 2",
        "app --pad-token '<pad>' --sort-key length --token-file ~/.token --keyframe 3",
        "app --use-auth-token --steps 4 --no-auth model.onnx --author me --bypass 1",
        "env TOKENIZERS_PARALLELISM=false PWD=/a  app \"a  b\" && sk-learn hf_model.py",
        "app http://host:80/a@b ssh://git@host/a.git me@host:path", "app 'unclosed \\"})
    EXPECT_EQ(without_secrets(command), command);
}

}  // namespace
}  // namespace opscope
