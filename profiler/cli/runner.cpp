#include "profiler/cli/runner.hpp"

#include <unistd.h>

#include <filesystem>

#include "profiler/cli/console.hpp"
#include "profiler/launch/machine.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

constexpr auto kRepeatable = Option::Arity::Repeatable;

}  // namespace

Options switch_options() {
  return {
      {"preset", "NAME", "eager (the wasteful settings of the next four) or tuned (the best)"},
      {"layout", "HOW",
       "propagate (default): keep oneDNN's layout between ops; eager: convert around every op; "
       "nchw or nhwc: force one; auto: measure, and take each layer's best"},
      {"weights", "WHEN", "reorder weights once (cached, the default) or on every-call"},
      {"cache", "HOW",
       "keep primitives (default); create them on each call from oneDNN's cache (library); or also "
       "clear that after each step"},
      {"fuse", "off|on",
       "fold normalization, activations, sums, transposes and quantizing into convolutions and "
       "products (default: off)"},
      {"precision", "TYPE", "f32 (default) or bf16, which needs a processor that has it"},
      {"backend", "NAME", "onednn (default) or reference"},
      {"reference-ops", "OP,...", "run these ops on the reference kernels", kRepeatable}};
}

Options machine_options() {
  return {{"threads", "N", "threads to use (default: OpenMP's)"},
          {"seed", "N", "for random inputs and built-in weights (default: 0)"},
          {"runner", "PATH", "a runner that is built against another oneDNN"}};
}

Options feed_options() {
  return {
      {"batch", "N",
       "the first size of the inputs, where the model leaves it open (default: 1, or 64 with "
       "--data)"},
      {"shape", "NAME=1x3x224x224",
       "an input's sizes; in `run`, repeat it for one input to cycle through them", kRepeatable},
      {"dim", "NAME=N", "a size that the model leaves open and names, such as sequence=128",
       kRepeatable},
      {"input", "NAME=FILE", "an input's values, from .npy or an ONNX .pb", kRepeatable}};
}

Options optimizer_options() {
  return {{"optimizer", "NAME", "adam (default) or sgd"},
          {"lr", "RATE", "the learning rate (default: 0.001 for adam, 0.01 for sgd)"},
          {"momentum", "M", "of sgd (default: 0.9)"}};
}

Options data_options() {
  return {{"data", "DIR", "a folder with the four files of a data set in MNIST's format"},
          {"epochs", "N", "passes over the training set (default: 1)"},
          {"limit", "N", "use only the first N training and test images"}};
}

std::string find_runner(const Arguments& arguments) {
  if (!arguments.has("runner")) return launch::default_runner();
  std::string path = std::filesystem::absolute(arguments.text("runner"));
  if (access(path.c_str(), X_OK) != 0 || std::filesystem::is_directory(path))
    throw Error("--runner: {} is not a program", path);
  return path;
}

launch::RunnerJob runner_job(const std::string& command, messages::Task task,
                             const Arguments& arguments, const Options& passed) {
  const std::string& model = arguments.operands("MODEL", 1, 1).front();
  messages::Request request{task, model};
  const std::string runner = find_runner(arguments);
  launch::RecordOptions options{
      .output = arguments.text("output"),
      .name = model,
      .dispatch = arguments.has("dispatch"),
      .shown_command = fmt::format("opscope {} {}", command, shell_quoted(model))};
  if (std::error_code ignored; std::filesystem::equivalent(model, options.output, ignored))
    throw Error("{} is the model, and the trace would replace it", options.output);
  for (const Option& option : passed) {
    if (option.name == "runner" || !arguments.has(option.name)) continue;
    for (const std::string& value :
         option.value.empty() ? std::vector<std::string>{""} : arguments.all(option.name)) {
      if (value.empty() && !option.value.empty()) throw Error("--{} needs a value", option.name);
      request.options.emplace_back(option.name, value);
      options.shown_command +=
          " --" + option.name + (value.empty() ? "" : " " + shell_quoted(value));
    }
  }
  return {runner, request, !options.output.empty(), options};
}

Answer run_job(const launch::RunnerJob& job) {
  auto [recording, reply] = launch::ask_runner(job);
  warn(recording.problems);
  if (!recording.path.empty()) tell("wrote " + recording.path);
  launch::throw_if_unexplained(job.runner, recording.ending);
  if (recording.ending.signal != 0) return {.exit_status = launch::pass_on(recording.ending)};
  if (recording.ending.exit_code != 0) return {.exit_status = kExitUnusable};
  if (!reply) throw Error("{} gave no reply, so it is no runner", job.runner);
  Answer answer{std::move(*reply)};
  answer.machine.command.set(job.options.shown_command);
  launch::describe_machine(answer.machine);
  if (job.records && recording.path.empty()) answer.exit_status = kExitUnusable;
  return answer;
}

}  // namespace opscope::cli
