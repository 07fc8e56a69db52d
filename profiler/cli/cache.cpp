#include "profiler/present/cache.hpp"
#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/trace_options.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

int do_cache(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  CacheOptions options{.lists_misses = arguments.has("misses")};
  for (const std::string& list : arguments.all("capacity")) {
    for (const std::string_view capacity : split(list, ','))
      options.capacities.push_back(parse_option_integer("capacity", capacity, 0, INT32_MAX));
  }
  const Profile profile = load_profile(arguments);
  if (!profile.trace.has_creations) profile.trace.require_primitives("cache");
  printer.show(in_context(join(arguments.operands(), ", "), [&] {
    return present::cache_result(profile, cache_report(profile, CacheModel(profile), options));
  }));
  return kExitDone;
}

}  // namespace

Command cache_command() {
  return {"cache",
          "FILE... [OPTIONS]",
          "Show creations, hits and misses, and predict misses at other capacities",
          "  opscope cache run.opscope --capacity 64,256,4096\n"
          "  opscope cache run.opscope --misses\n",
          Options{{"capacity", "N,...", "the capacities to predict"},
                  {"misses", "", "list each miss as a first use, a new shape or an eviction"}} +
              step_options() + format_options(),
          do_cache};
}

}  // namespace opscope::cli
