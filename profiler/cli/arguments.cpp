#include "profiler/cli/arguments.hpp"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

namespace po = boost::program_options;

std::string long_name(const Option& option) { return option.name.substr(0, option.name.find(',')); }

po::options_description described(const Options& options) {
  constexpr unsigned kHelpWidth = 80;
  po::options_description description("Options", kHelpWidth, kHelpWidth / 2);
  for (const Option& option : options) {
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
      continue;
    }
    auto* value = po::value<std::vector<std::string>>()->value_name(option.value);
    if (option.arity == Option::Arity::List) value->multitoken();
    description.add_options()(option.name.c_str(), value, option.help.c_str());
  }
  return description;
}

/// Once a word is not an option, it and all after it are operands.
std::vector<po::option> take_command(std::vector<std::string>& words) {
  std::vector<po::option> operands;
  if (words.empty() || words.front().starts_with('-')) return operands;
  // Boost also calls this to ask whether an option's value looks like an option.
  if (words.size() == 1) return operands;
  for (const std::string& word : words) {
    operands.emplace_back("", std::vector{word}).original_tokens = {word};
    operands.back().position_key = INT32_MAX;
  }
  words.clear();
  return operands;
}

}  // namespace

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments::Arguments(const Options& options, const std::vector<std::string>& words,
                     bool stop_at_operand) {
  const po::options_description description = described(options);
  po::command_line_parser parser(words);
  // An abbreviation that works today could become ambiguous tomorrow.
  parser.options(description)
      .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
  if (stop_at_operand) parser.extra_style_parser(take_command);
  try {
    for (const po::option& parsed : parser.run().options) {
      if (parsed.string_key.empty()) {
        operands_.insert(operands_.end(), parsed.value.begin(), parsed.value.end());
        continue;
      }
      const auto option = std::ranges::find(options, parsed.string_key, long_name);
      if (has(parsed.string_key) && option->arity == Option::Arity::Once &&
          !option->value.empty()) {
        throw Error("--{} is given twice", parsed.string_key);
      }
      auto& values = values_[parsed.string_key];
      values.insert(values.end(), parsed.value.begin(), parsed.value.end());
    }
  } catch (const po::error& error) {
    throw Error("{}; see --help", error.what());
  }
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  const auto values = all(name);
  return values.empty() ? fallback : values.front();
}

std::optional<int64_t> Arguments::integer(const std::string& name, int64_t least,
                                          int64_t most) const {
  if (!has(name)) return std::nullopt;
  return parse_option_integer(name, text(name), least, most);
}

size_t Arguments::choice(const std::string& name, const std::vector<std::string>& choices) const {
  return parse_option_choice(name, text(name, choices.front()), choices);
}

const std::vector<std::string>& Arguments::operands(const char* what, size_t least,
                                                    size_t most) const {
  if (operands_.size() < least) throw Error("{} is missing; see --help", what);
  if (operands_.size() > most)
    throw Error("'{}' is one {} too many; see --help", operands_[most], what);
  return operands_;
}

std::string options_help(const Options& options) {
  std::ostringstream help;
  help << described(options);
  return help.str();
}

}  // namespace opscope::cli
