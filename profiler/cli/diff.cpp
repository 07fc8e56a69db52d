#include "profiler/cli/command.hpp"
#include "profiler/cli/comparing.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int do_diff(const Arguments& arguments) {
  const Comparer comparer(arguments);
  const auto& files = arguments.operands("BEFORE", 1);
  if (arguments.has("vs")) return comparer.compare_files(files, arguments.all("vs"));
  if (files.size() != 2)
    throw Error("diff takes BEFORE AFTER, or BEFORE... --vs AFTER... for several runs a side");
  return comparer.compare_files({files[0]}, {files[1]});
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "BEFORE AFTER | BEFORE... --vs AFTER... [OPTIONS]",
      "Compare before and after, and say what changed",
      "  opscope diff before.opscope after.opscope --by layer --top 10\n"
      "  opscope diff main-*.opscope --vs branch-*.opscope --fail-if-slower 5% --format markdown\n",
      Options{{"vs", "AFTER...", "the runs after the change", Option::Arity::List}} +
          comparison_options(),
      do_diff};
}

}  // namespace opscope::cli
