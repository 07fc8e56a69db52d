#include "profiler/tuning/trials/program_trials.hpp"

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "profiler/analysis/common/costs.hpp"
#include "profiler/launch/experiment.hpp"
#include "profiler/remedies/catalogue/catalogue.hpp"
#include "profiler/tuning/search/session.hpp"
#include "profiler/tuning/trials/applying.hpp"
#include "profiler/tuning/trials/schedule.hpp"
#include "profiler/tuning/trials/server_load.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/text.hpp"

namespace opscope::tuning {

struct ProgramTrials::Plan {
  std::vector<Choices> ways;
  bool is_race = false, records = false;
  /// For a race, the way of each request; for a server, that of each load.
  std::vector<RaceTurn> turns;

  Choices all_remedies() const {
    Choices all;
    for (const Choices& way : ways) {
      for (const Choice& choice : way) {
        if (!holds(all, choice.id)) all.push_back(choice);
      }
    }
    return all;
  }
  bool compiles() const {
    return std::ranges::any_of(all_remedies(), [](const Choice& choice) {
      return remedies::find_action(choice.id)->compiles;
    });
  }
};

struct ProgramTrials::Start {
  launch::Recording recording;
  bool has_timed_out = false;
  std::optional<ServerLoad::State> server;
  int load_status = 0;
  CallLog log;
};

namespace {

namespace fs = std::filesystem;

/// A server's first load warms it up, and its second is timed.
const std::vector<RaceTurn> kTwoLoads{{0, false}, {0, true}};

/// Each after a line break.
std::string last_lines(const fs::path& path) {
  constexpr std::streamoff kMostBytes = 2000;
  constexpr ptrdiff_t kMostLines = 12;
  std::ifstream file(path, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kMostBytes, 0));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back('\n' + line);
  return join({lines.end() - std::min(std::ssize(lines), kMostLines), lines.end()}, "");
}

/// In place, since the program has it mapped.
void write_turn(const fs::path& folder, size_t way, size_t load) {
  const std::array turn{static_cast<int32_t>(way), static_cast<int32_t>(load)};
  std::fstream(folder / "turn", std::ios::in | std::ios::out | std::ios::binary)
      .write(reinterpret_cast<const char*>(turn.data()), sizeof turn);
}

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

std::optional<std::string> failure_of(const launch::Ending& ending) {
  if (ending.start_errno != 0)
    return fmt::format("it cannot be started: {}", std::strerror(ending.start_errno));
  if (ending.signal != 0) return "it died of " + launch::signal_name(ending.signal);
  if (ending.exit_code != 0) return fmt::format("it ended with status {}", ending.exit_code);
  return std::nullopt;
}

std::optional<std::string> failure_of_server(ServerLoad::State state, int load_status,
                                             const launch::Ending& ending) {
  switch (state) {
    case ServerLoad::State::Finished: return std::nullopt;
    case ServerLoad::State::NeverListened:
      return "it stands idle, and does not listen on any port or socket";
    case ServerLoad::State::LoadFailed:
      return fmt::format("the load ended with status {}", load_status);
    case ServerLoad::State::Starting:
      return failure_of(ending).value_or("it ended") + " before it listened";
    case ServerLoad::State::Loading: break;
  }
  return failure_of(ending).value_or("it ended") + " under the load";
}

}  // namespace

double ProgramTrials::seconds_spent() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool ProgramTrials::affords(size_t runs) const {
  return seconds_spent() + static_cast<double>(runs) * usual_seconds_ <= budget_seconds_;
}

Basis ProgramTrials::basis() const {
  return main_model_                          ? Basis::Request
         : profile_->steps.steady_count() > 0 ? Basis::Step
                                              : Basis::WholeRun;
}

std::optional<int64_t> ProgramTrials::callers() const {
  if (!is_server()) return std::nullopt;
  return main_model_ ? traffic_of(reference_, *main_model_, 1)
                           .value_or(Traffic{.most_at_once = 1})
                           .most_at_once
                     : 1;
}

launch::Program ProgramTrials::program_for(const Plan& plan) const {
  nlohmann::json ways = nlohmann::json::array(), schedule = nlohmann::json::array();
  for (const Choices& way : plan.is_race ? plan.ways : std::vector<Choices>()) {
    auto& amounts = ways.emplace_back(nlohmann::json::object());
    for (const Choice& choice : way) amounts[choice.id] = choice.amount;
  }
  for (const RaceTurn& turn : is_server() ? std::vector<RaceTurn>() : plan.turns)
    schedule.push_back(turn.way);
  write_file(
      folder() / "plan.json",
      nlohmann::json{
          {"ways", ways}, {"schedule", schedule}, {"anchor", main_model_ ? main_model_->name : ""}}
          .dump());
  write_file(folder() / "turn", std::string(2 * sizeof(int32_t), '\0'));

  launch::Program program = with_remedies(
      options_.command, {.remedies = plan.all_remedies(), .similarity = options_.similarity},
      {plan.is_race ? ApplyOptions::Moment::Race : ApplyOptions::Moment::Start});
  if (!plan.records) add_startup_hook(program);
  program.output_file = folder() / "output.txt";
  program.variables["OPSCOPE_TRIAL"] = folder();
  return program;
}

double ProgramTrials::time_limit(const Plan& plan) const {
  constexpr double kLongestFirstRun = 900, kPatience = 3, kSlack = 10;
  if (count_ == 1) return options_.budget_seconds.value_or(kLongestFirstRun);
  if (plan.compiles()) return usual_seconds_ + options_.compile_seconds;
  const double loads = is_server() ? static_cast<double>(plan.turns.size()) / 2 : 1;
  const double limit = kPatience * loads * first_seconds_ + kSlack;
  // A plain run that is cut short would only have to be made again.
  if (!options_.budget_seconds || plan.all_remedies().empty()) return limit;
  return std::min(limit, budget_seconds_ - seconds_spent() - usual_seconds_);
}

ProgramTrials::Start ProgramTrials::start_program(const Plan& plan) {
  launch::RecordOptions options{.program = program_for(plan),
                                .output = folder() / "trace.opscope",
                                .supervisor = std::make_shared<launch::Supervisor>(),
                                .temporary_folder = options_.work_folder};
  options.shown_command = shell_command(options.program.command);
  if (is_runner_command(options_.command)) {
    set_runner_option(options.program.command, "save-outputs", folder() / "outputs");
    set_runner_option(options.program.command, "output", folder() / "inner.opscope");
  }
  launch::Supervisor& supervisor = *options.supervisor;
  supervisor.time_limit = std::chrono::duration<double>(time_limit(plan));
  if (count_ == 1) supervisor.on_waiting = options_.on_waiting;
  std::optional<ServerLoad> load;
  if (is_server()) {
    load.emplace(supervisor,
                 launch::Program{.command = {"/bin/sh", "-c", options_.load},
                                 .output_file = folder() / "load.txt"},
                 plan.turns.size(),
                 [&](size_t number) { write_turn(folder(), plan.turns[number].way, number); });
    supervisor.on_tick = [&] { load->tick(); };
  }
  Start started{
      plan.records ? launch::record(options) : launch::Recording{supervisor.run(options.program)},
      supervisor.has_timed_out()};
  if (load)
    std::tie(started.server, started.load_status) = std::pair(load->state(), load->load_status());
  return started;
}

ProgramTrials::Start ProgramTrials::start(const Plan& plan, Run& run) {
  using enum Run::Outcome;
  ++count_;
  const double start_seconds = seconds_spent(), limit = time_limit(plan);
  Start started;
  std::error_code no_room;
  fs::remove_all(folder(), no_room);
  fs::create_directory(folder(), no_room);
  try {
    started = start_program(plan);
    last_remedies_ = plan.all_remedies();
    was_last_a_race_ = plan.is_race;
  } catch (const WriteError& error) {
    started.recording.write_errno = error.code;
    is_out_of_disk_ = true;
    run.outcome = OutOfDisk;
    return started;
  }
  const double seconds = seconds_spent() - start_seconds;
  if (count_ == 1) first_seconds_ = usual_seconds_ = seconds;
  if (plan.compiles()) {
    budget_seconds_ += seconds;
  } else if (!started.has_timed_out && !(plan.is_race && is_server())) {
    usual_seconds_ = (usual_seconds_ + seconds) / 2;
  }
  const launch::Ending& ending = started.recording.ending;
  const auto failure =
      started.has_timed_out
          ? fmt::format("it had not {} after {:.0f} s",
                        started.server == ServerLoad::State::Starting ? "listened" : "ended",
                        seconds)
      : started.server ? failure_of_server(*started.server, started.load_status, ending)
                       : failure_of(ending);
  run.failure = failure.value_or("");
  interruption_ = ending.interruption;
  has_last_finished_ = !failure && interruption_ == 0;
  is_out_of_disk_ =
      started.recording.write_errno != 0 || fs::space(options_.work_folder).available == 0;
  const bool hit_budget =
      count_ == 1 ||
      (options_.budget_seconds && limit >= budget_seconds_ - start_seconds - usual_seconds_ - 1);
  run.outcome = interruption_ != 0       ? Interrupted
                : is_out_of_disk_        ? OutOfDisk
                : !failure               ? Done
                : !started.has_timed_out ? Failed
                : plan.compiles()        ? CompiledTooLong
                : hit_budget             ? OutOfBudget
                                         : Failed;
  started.log = is_runner_command(options_.command) ? read_runner_outputs(folder() / "outputs")
                                                    : read_call_log(folder());
  run.failing_way = std::min(started.log.last_turn.value_or(0), plan.ways.size() - 1);
  if (ending.peak_resident_bytes > 0) run.peak_mb = to_mb(ending.peak_resident_bytes);
  if (run.outcome == Done && count_ > 1) report(plan, started.log, run);
  return started;
}

void ProgramTrials::report(const Plan& plan, const CallLog& log, Run& run) const {
  run.reasons = log.reasons;
  run.layer_errors = log.layer_errors;
  for (size_t number = 0; number < plan.ways.size(); ++number) {
    const Choices& way = plan.ways[number];
    const OutputStandard standard{
        options_.tolerance,
        std::ranges::any_of(way, is_approximate) ? options_.similarity : std::nullopt,
        way.empty() ||
            std::ranges::any_of(way, [](const Choice& choice) { return has_acted({}, choice.id); }),
        is_server() || (main_model_ && main_model_->is_concurrent)};
    WayReport& own =
        run.ways.emplace_back(WayReport{{}, compare_outputs(reference_, log, number, standard)});
    for (const Call& call : log.calls) {
      if (call.way == number) own.acted.insert(call.acted.begin(), call.acted.end());
    }
    // A remedy can also act outside any model, as on a bare product.
    if (!plan.is_race) own.acted.insert(log.acted.begin(), log.acted.end());
  }
}

void ProgramTrials::time_alone(const Start& start, Run& run) const {
  if (main_model_) {
    if (time_run(start.log, *main_model_, is_server() ? std::optional<size_t>(1) : std::nullopt,
                 run))
      return;
  } else {
    const Profile profile(start.recording.trace);
    const Steps &steps = profile.steps, &first = profile_->steps;
    // Inferred steps can be another unit of work once the ops have changed.
    const bool has_other_steps =
        steps.source() != first.source() || !steps.steady_wall_ms() ||
        (first.source() == Steps::Source::Inferred &&
         2 * std::max(steps.count(), first.count()) > 3 * std::min(steps.count(), first.count()));
    if (basis() == Basis::WholeRun) {
      run.cost_ms = run.mean_ms = run.median_ms = overview(profile, {}).wall_ms.value_or(0);
    } else if (!has_other_steps) {
      run.cost_ms = run.mean_ms = steps.mean_steady_ms();
      run.median_ms = *steps.steady_wall_ms();
      for (const Step& step : steps.all())
        run.setup_ms += step.lane == 0 && !step.steady ? step.wall_ms() - run.mean_ms : 0;
    }
    if (run.cost_ms > 0) return;
  }
  run.outcome = Run::Outcome::Failed;
  run.failure =
      "its requests cannot be matched with those of the first run; mark them with opscope.step()";
}

Run ProgramTrials::first_run() {
  constexpr double kUsualBudgetSeconds = 300, kFewestUsefulRuns = 24;
  Run run;
  Start started = start({{{}}, false, true, kTwoLoads}, run);
  const std::string shown = masked_command(options_.command);
  if (run.outcome == Run::Outcome::OutOfBudget)
    throw Error(
        "`{}` cannot be tuned: {}. tune needs a short run that ends by itself, or a server and "
        "--load; --budget allows a longer one",
        shown, run.failure);
  if (run.outcome == Run::Outcome::Failed)
    throw Error(
        "`{}` cannot be tuned: {}{}", shown, run.failure,
        last_lines(folder() /
                   (started.server == ServerLoad::State::LoadFailed ? "load.txt" : "output.txt")));
  if (run.outcome != Run::Outcome::Done) return run;
  const Trace& trace = started.recording.trace;
  if (trace.events.size() == 0)
    throw Error("`{}` cannot be tuned: nothing was recorded: {}", shown,
                join(trace.warnings, "; "));
  if (!options_.budget_seconds)
    budget_seconds_ = std::max(kUsualBudgetSeconds, kFewestUsefulRuns * first_seconds_);
  profile_ = std::make_shared<const Profile>(trace);
  reference_ = started.log;
  main_model_ = find_main_model(reference_);
  if (is_server() && !main_model_)
    throw Error(
        "`{}` cannot be tuned: the load led to too few calls of a model, so its "
        "requests cannot be told from its idle time",
        shown);
  time_alone(started, run);
  if (main_model_ && !is_server()) run.timings = requests_of(reference_, *main_model_);
  requests_ = run.timings.empty() ? 0 : static_cast<size_t>(run.timings.back().block + 1);
  request_ms_ = run.mean_ms;
  keep("trace.opscope", "before-001.opscope");
  return run;
}

Run ProgramTrials::race(const std::vector<Choices>& ways) {
  const auto fullest =
      static_cast<size_t>(std::ranges::max_element(ways, {}, &Choices::size) - ways.begin());
  Plan plan{ways, true, false};
  if (is_server()) {
    // Each way is warmed up, and then they go forwards and backwards.
    constexpr size_t kPasses = 3;
    for (size_t turn = 0; turn < kPasses * ways.size(); ++turn)
      plan.turns.push_back({launch::nth_turn(turn, ways.size()).side, turn >= ways.size()});
  } else {
    // One way's spinning threads would slow the next way's first request, however long that is.
    const bool lingers = main_traits(profile_->trace.facts).spins_after_calls;
    plan.turns = race_schedule(requests_, lingers ? 0 : request_ms_, ways.size(), fullest,
                               static_cast<uint32_t>(count_));
  }
  Run run;
  const Start started = start(plan, run);
  if (run.outcome != Run::Outcome::Done) return run;
  const auto number = static_cast<int64_t>(count_);
  for (size_t load = 0; is_server() && load < plan.turns.size(); ++load) {
    if (const auto traffic =
            plan.turns[load].is_timed ? traffic_of(started.log, *main_model_, load) : std::nullopt)
      run.timings.push_back({plan.turns[load].way,
                             (number << 8) + static_cast<int64_t>(load / ways.size()), 0,
                             traffic->cost_ms()});
  }
  for (Timing request :
       is_server() ? std::vector<Timing>() : requests_of(started.log, *main_model_)) {
    request.group = number;
    const auto index = static_cast<size_t>(request.block);
    if (index < plan.turns.size() && plan.turns[index].is_timed && request.way < ways.size())
      run.timings.push_back(request);
  }
  return run;
}

Run ProgramTrials::run_alone(const Choices& way, const std::string& trace_name) {
  Run run;
  // Without a model whose calls can be timed, the times come from a recording.
  const Start started = start({{way}, false, !main_model_ || !trace_name.empty(), kTwoLoads}, run);
  if (run.outcome == Run::Outcome::Done) time_alone(started, run);
  if (run.outcome == Run::Outcome::Done && !trace_name.empty()) keep("trace.opscope", trace_name);
  return run;
}

Run ProgramTrials::run(const Choices& way) { return run_alone(way, ""); }

Run ProgramTrials::last_run(const Choices& way, const std::string& trace_name) {
  budget_seconds_ = std::numeric_limits<double>::infinity();
  return run_alone(way, trace_name);
}

std::string ProgramTrials::keep(const std::string& file, const std::string& name) {
  std::error_code error;
  fs::rename(folder() / file, options_.work_folder / name, error);
  if (error) return {};
  files_[name] = options_.work_folder / name;
  return options_.shown_folder / name;
}

std::string ProgramTrials::keep_output(const std::string& name) {
  return last_lines(folder() / "output.txt").empty() ? "" : keep("output.txt", name);
}

}  // namespace opscope::tuning
