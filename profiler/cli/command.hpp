#pragma once

#include "profiler/cli/arguments.hpp"

namespace opscope::cli {

constexpr int kExitDone = 0;
constexpr int kExitGateFailed = 1;

struct Command {
  std::string name, usage, summary, examples;
  Options options;
  int (*run)(const Arguments& arguments);
  bool takes_command_line = false;
  std::string_view task;  ///< its heading in the overview
};

Command record_command();
Command tune_command();
Command apply_command();
Command snapshot_command();
Command run_command();
Command plan_command();
Command whatif_command();
Command train_command();
Command verify_command();
Command report_command();
Command layouts_command();
Command cache_command();
Command advise_command();
Command view_command();
Command diff_command();
Command ab_command();
Command export_command();

}  // namespace opscope::cli
