#include "gui/document.hpp"

#include <QCoreApplication>
#include <QFile>
#include <QFileInfo>
#include <QProcess>

#include "gui/text.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/table/result_file.hpp"
#include "profiler/tuning/result/tuning_file.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"

namespace opscope::gui {
namespace {

constexpr size_t kPlottedPoints = 600;

class WatchedFile final : public ByteSource {
 public:
  WatchedFile(const std::string& path, JobState& state)
      : file_(QFile::decodeName(path.c_str())), state_(&state) {
    if (!file_.open(QIODevice::ReadOnly | QIODevice::Unbuffered)) fail();
  }

  size_t read(char* out, size_t capacity) override {
    state_->check();
    const qint64 count = file_.read(out, static_cast<qint64>(capacity));
    if (count < 0) fail();
    state_->percent =
        count == 0 ? -1 : static_cast<int>(100 * file_.pos() / std::max<qint64>(file_.size(), 1));
    return static_cast<size_t>(count);
  }

 private:
  [[noreturn]] void fail() const {
    throw Error("cannot read {}: {}", file_.fileName().toStdString(),
                file_.errorString().toStdString());
  }

  QFile file_;
  JobState* state_;
};

std::shared_ptr<const Profile> load_profile(const std::string& path, JobState& state) {
  Trace trace;
  if (QFileInfo(QFile::decodeName(path.c_str())).isFile()) {
    Input input(path, std::make_unique<WatchedFile>(path, state));
    trace = load_trace(input);
  } else {
    trace = load_trace(path);
  }
  trace.facts.file.set(path);
  state.percent = -1;
  return std::make_shared<Profile>(std::move(trace));
}

template <typename Analysis>
Outcome<std::invoke_result_t<Analysis>> attempt(JobState& state, Analysis analysis) {
  state.check();
  try {
    return {analysis(), {}};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

/// Ops count by their start, so a range inside one would hold nothing. It then takes that op in.
void take_in_enclosing_op(const Profile& profile, Selection::TimeRange& range) {
  const Events& events = profile.trace.events;
  auto event = static_cast<uint32_t>(std::ranges::lower_bound(events.start_ns, range.end_ns) -
                                     events.start_ns.begin());
  while (event-- > 0) {
    if (!profile.nesting.is_unit(event)) continue;
    if (events.end_ns(event) > range.start_ns)
      range.start_ns = std::min(range.start_ns, events.start_ns[event]);
    return;
  }
}

std::shared_ptr<const Document> analysed(Document document, JobState& state) {
  const Profile& profile = document.profile();
  document.advice = attempt(state, [&] { return advise(profile); });
  document.timeline = std::make_shared<TimelineIndex>(profile);
  state.check();
  document.conversions =
      std::make_shared<Conversions>(profile.trace, profile.nesting, profile.steps);
  document.namings = namings_by_descriptor(profile.trace, *document.conversions);
  document.facets = facets_of(profile);
  if (!document.before.empty() && !profile.trace.is_summary() &&
      !document.before.front()->trace.is_summary()) {
    const Profile& before = *document.before.front();
    const Advice earlier = attempt(state, [&] { return advise(before); }).result;
    document.compared_layouts = std::make_shared<present::LayoutPicture>(present::layout_picture(
        {{&before, layout_flow(before, {before.trace, before.nesting, before.steps}), &earlier},
         {&profile, layout_flow(profile, *document.conversions), &document.advice.result}}));
  }
  return std::make_shared<Document>(std::move(document));
}

QString name_of_side(const std::vector<std::string>& paths) {
  return file_name(paths.front()) +
         (paths.size() > 1 ? QString(" and %1 more").arg(paths.size() - 1) : "");
}

}  // namespace

QString Document::title() const {
  return files.before.empty() ? name_of_side(files.after)
                              : name_of_side(files.before) + " → " + name_of_side(files.after);
}

QString Document::run_name() const { return file_name(files.after.front()); }

Runs runs_of(const std::vector<std::shared_ptr<const Profile>>& side) {
  Runs runs;
  for (const auto& profile : side) runs.push_back(profile.get());
  return runs;
}

bool holds_result(const std::string& path) {
  constexpr size_t kHead = 4096;
  try {
    return QFileInfo(QFile::decodeName(path.c_str())).isFile() &&
           (is_result_file(Input(path).peek(kHead)) ||
            tuning::is_tuning_file(Input(path).peek(kHead)));
  } catch (const Error&) {
    return false;  // loading it as a trace gives the message
  }
}

Result read_result(const std::string& path) {
  const std::string text = Input(path).read_all();
  return tuning::is_tuning_file(text) ? present::tuning_result(tuning::read_tuning(path))
                                      : read_result_file(path, text);
}

Result run_whatif(const std::string& path, JobState& state) {
  QProcess process;
  process.setStandardInputFile(QProcess::nullDevice());
  process.start(QCoreApplication::applicationDirPath() + "/opscope",
                {"whatif", "--format=json", "--", QFile::decodeName(path.c_str())});
  while (!process.waitForFinished(100) && process.state() != QProcess::NotRunning) state.check();
  if (process.error() == QProcess::FailedToStart)
    throw Error("cannot start opscope: {}", process.errorString().toStdString());
  if (process.exitCode() != 0)
    throw Error("{}", process.readAllStandardError().trimmed().toStdString());
  return read_result_file("opscope whatif", process.readAllStandardOutput().toStdString());
}

std::shared_ptr<const Document> load_document(const Files& files, JobState& state) {
  Document document{with_tuning(files)};
  const auto& [before, after, tuning] = document.files;
  for (const std::string& path : before) document.before.push_back(load_profile(path, state));
  for (const std::string& path : after) document.after.push_back(load_profile(path, state));
  if (!tuning.empty()) document.tuning = opscope::tuning::read_tuning(tuning);
  return analysed(std::move(document), state);
}

std::shared_ptr<const Document> with_sides_swapped(const Document& document, JobState& state) {
  return analysed({{document.files.after, document.files.before}, document.after, document.before},
                  state);
}

std::shared_ptr<const View> make_view(std::shared_ptr<const Document> document,
                                      const Narrowing& narrowing, JobState& state) {
  const Profile& profile = document->profile();
  const Conversions& conversions = *document->conversions;
  const bool has_steady_steps = profile.steps.steady_count() > 0;
  Selection selection{.steady_only = narrowing.steady_only && has_steady_steps && !narrowing.step,
                      .time = narrowing.time};
  if (narrowing.step) selection.steps = {*narrowing.step, *narrowing.step + 1};
  if (selection.time) take_in_enclosing_op(profile, *selection.time);
  if (const auto& facet = narrowing.facet)
    selection.only = events_with(profile, facet->first, facet->second);
  auto view = std::make_shared<View>(View{std::move(document), narrowing, selection, selection});
  view->overview.steady_only |= !selection.time && !selection.steps && has_steady_steps;
  view->report = attempt(state, [&] { return report(profile, {.selection = view->overview}); });
  if (selection.only) {
    Selection unfiltered = view->overview;
    unfiltered.only = nullptr;
    view->without_facet = report(profile, {.selection = unfiltered});
  }
  view->layouts =
      attempt(state, [&] { return layout_report(profile, conversions, {.selection = selection}); });
  if (view->layouts.problem.empty())
    view->picture = std::make_shared<present::LayoutPicture>(
        present::layout_picture({{&profile, layout_flow(profile, conversions, selection),
                                  &view->document->advice.result}}));
  view->cache = attempt(state, [&] {
    if (!profile.trace.has_creations) profile.trace.require_primitives("The cache page");
    return cache_report(profile, CacheModel(profile),
                        {.lists_misses = true, .selection = selection});
  });
  view->cache_history = cache_history(profile, selection, kPlottedPoints);
  return view;
}

}  // namespace opscope::gui
