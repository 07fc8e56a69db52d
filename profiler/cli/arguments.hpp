#pragma once

// A thin face on Boost.Program_options, which keeps its headers out of every command's file.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace opscope::cli {

struct Option {
  std::string name;   ///< "top", or "output,o" with a short form
  std::string value;  ///< how the help names its value; empty for a switch
  std::string help;
  enum class Arity : uint8_t { Once, Repeatable, List } arity = Arity::Once;
};
using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

class Arguments {
 public:
  /// With `stop_at_operand`, all from the first operand on is a command and its own arguments.
  Arguments(const Options& options, const std::vector<std::string>& words, bool stop_at_operand);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::string text(const std::string& name, const std::string& fallback = "") const;
  std::vector<std::string> all(const std::string& name) const;
  std::optional<int64_t> integer(const std::string& name, int64_t least,
                                 int64_t most = INT32_MAX) const;
  /// The index of the value among `choices`; 0 when the option is absent.
  size_t choice(const std::string& name, const std::vector<std::string>& choices) const;

  const std::vector<std::string>& operands() const { return operands_; }
  /// Throws unless there are between `least` and `most`; `what` is their name in the usage line.
  const std::vector<std::string>& operands(const char* what, size_t least,
                                           size_t most = SIZE_MAX) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> operands_;
};

std::string options_help(const Options& options);

}  // namespace opscope::cli
