#include "profiler/cli/trace_options.hpp"

#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {

Options step_options() {
  return {{"step-op", "NAME", "take each call of this op, range or layer as a step"},
          {"warmup", "N", "take the first N steps as warm-up"}};
}

StepOptions read_step_options(const Arguments& arguments) {
  return {arguments.text("step-op"), arguments.integer("warmup", 0)};
}

Profile load_profile(const Arguments& arguments) {
  const StepOptions options = read_step_options(arguments);
  return Profile(load_traces(arguments.operands("FILE", 1)), options);
}

Options selection_options() {
  return {
      {"steps", "WHICH", "count only 'steady' steps, step N, or steps A:B (from 0, B excluded)"},
      {"time", "A:B", "count only what starts between these times (ms from the first event)"}};
}

Selection read_selection(const Arguments& arguments) {
  Selection selection;
  selection.parse_steps(arguments.text("steps", "all"));
  if (arguments.has("time")) selection.parse_time(arguments.text("time"));
  return selection;
}

Option depth_option() {
  return {"depth", "N",
          "group layers in blocks, by the first N parts of their paths: layer4 with 1, layer4.0 "
          "with 2"};
}

Options table_options() {
  return {{"by", "KEY,...",
           "group by " + group_key_names() + " (default: op, or primitive where there are no ops)"},
          depth_option(),
          {"tree", "", "show ops and primitives as they nest"},
          {"sort", "COLUMN",
           "total (default), calls, ave, max, event or any CSV column; add :asc or :desc to set "
           "the direction"},
          {"top", "N", "list N rows, and sum the rest in one"},
          {"filter", "PATTERN",
           "keep rows whose name holds this text or matches this regular expression"}};
}

ReportOptions read_table_options(const Arguments& arguments) {
  ReportOptions options;
  if (arguments.has("by")) options.keys = parse_group_keys(arguments.text("by"));
  options.depth = static_cast<size_t>(arguments.integer("depth", 1).value_or(0));
  if (options.depth > 0 && options.keys.empty()) options.keys = {GroupKey::Layer};
  if (options.depth > 0 &&
      (arguments.has("tree") || std::ranges::count(options.keys, GroupKey::Layer) == 0))
    throw Error("--depth groups layers, so it goes only with --by layer");
  options.tree = arguments.has("tree");
  options.sort = arguments.text("sort");
  options.top = static_cast<size_t>(arguments.integer("top", 1).value_or(0));
  options.filter = arguments.text("filter");
  return options;
}

Option dispatch_option() {
  return {
      "dispatch", "",
      "ask oneDNN why it passes over faster kernels; oneDNN 3.7 crashes on this in int8 models"};
}

}  // namespace opscope::cli
