#pragma once

// What the pages show. It is made on a worker and never changed afterwards.

#include <array>

#include "gui/job.hpp"
#include "profiler/analysis/advice/advise.hpp"
#include "profiler/analysis/cache/cache_report.hpp"
#include "profiler/analysis/common/selection.hpp"
#include "profiler/analysis/comparison/compare.hpp"
#include "profiler/analysis/layouts/layout_report.hpp"
#include "profiler/analysis/report/facets.hpp"
#include "profiler/analysis/report/report.hpp"
#include "profiler/analysis/report/series.hpp"
#include "profiler/analysis/report/timeline_index.hpp"
#include "profiler/present/layout_picture.hpp"
#include "profiler/table/result.hpp"
#include "profiler/tuning/result/tuning.hpp"
#include "profiler/tuning/result/tuning_folder.hpp"

namespace opscope::gui {

/// An analysis's result, or why the source cannot give it.
template <typename Analysis>
struct Outcome {
  Analysis result;
  std::string problem;
};

using Files = RunFiles;

struct Document {
  Files files;
  std::vector<std::shared_ptr<const Profile>> before, after;
  Outcome<Advice> advice;
  std::shared_ptr<const TimelineIndex> timeline;
  std::shared_ptr<const Conversions> conversions;
  std::vector<Naming> namings;  ///< by descriptor
  std::vector<Facet> facets;
  std::optional<tuning::Tuning> tuning;
  std::shared_ptr<const present::LayoutPicture>
      compared_layouts;  ///< null unless both sides have events

  /// The run that every page but the comparison shows.
  const Profile& profile() const { return *after.front(); }
  /// "before.opscope → after.opscope"
  QString title() const;
  /// The file behind profile().
  QString run_name() const;
};

/// What the user has narrowed the pages to.
struct Narrowing {
  bool steady_only = false;
  std::optional<Selection::TimeRange> time;
  std::optional<uint32_t> step;
  std::optional<std::pair<GroupKey, std::string>> facet;
  bool operator==(const Narrowing&) const = default;
};

Runs runs_of(const std::vector<std::shared_ptr<const Profile>>& side);

/// A document under a selection.
struct View {
  std::shared_ptr<const Document> document;
  Narrowing narrowing;
  Selection selection;
  /// For the summary: without a chosen range, the steady steps, so that start-up does not lead.
  Selection overview;
  Outcome<Report> report;
  /// Its time between ops belongs to no facet, so the split of a step is made without one.
  std::optional<Report> without_facet;
  Outcome<LayoutReport> layouts;
  std::shared_ptr<const present::LayoutPicture> picture;
  Outcome<CacheReport> cache;
  CacheHistory cache_history;
};

/// Whether it is the JSON of a measured result, rather than a trace.
bool holds_result(const std::string& path);
Result read_result(const std::string& path);
/// Starts `opscope whatif`, and waits for it.
Result run_whatif(const std::string& path, JobState& state);

std::shared_ptr<const Document> load_document(const Files& files, JobState& state);
std::shared_ptr<const Document> with_sides_swapped(const Document& document, JobState& state);
std::shared_ptr<const View> make_view(std::shared_ptr<const Document> document,
                                      const Narrowing& narrowing, JobState& state);

}  // namespace opscope::gui
