#include "gui/pages/ops_page.hpp"

#include <QComboBox>
#include <QScrollArea>
#include <QSplitter>

#include <QSpinBox>
#include "gui/text.hpp"
#include "gui/widgets/link_list.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/analysis/report/report.hpp"
#include "profiler/analysis/report/series.hpp"
#include "profiler/present/plain_words.hpp"
#include "profiler/present/report.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

/// A row opens into its layers, if it has any, and those into primitives.
std::vector<GroupKey> with_finer_keys(const Profile& profile, std::vector<GroupKey> keys) {
  const Trace& trace = profile.trace;
  if (keys.empty()) keys = {default_group_key(profile)};
  if (keys[0] == GroupKey::Function) return keys;
  if (has_layers(trace) && keys[0] != GroupKey::Layer && !info(keys[0]).of_primitive)
    keys.push_back(GroupKey::Layer);
  if (trace.has_compute && keys[0] != GroupKey::Shape) keys.push_back(GroupKey::Shape);
  return keys;
}

}  // namespace

OpsPage::OpsPage()
    : table_(new TableCard("Calls, totals and ratios")),
      grouping_(grouping_box(true)),
      depth_(depth_box(grouping_)),
      words_(plain_label()),
      links_(new LinkList),
      distribution_(new Plot),
      grouping_job_(new Job(this)),
      details_job_(new Job(this)) {
  table_->add_control(grouping_);
  table_->add_control(depth_);
  connect(depth_, &QSpinBox::valueChanged, this, &OpsPage::regroup);
  words_->setAlignment(Qt::AlignTop);
  words_->setObjectName("words");
  auto* details =
      split_between(Qt::Horizontal, {{new Card("The selected row", scrolling(words_)), 4},
                                     {new Card("From this row", links_), 3},
                                     {new ChartCard("Its calls' times", distribution_), 5}});
  set_parts({{split_between(Qt::Vertical, {{table_, 5}, {details, 3}}), 1}});
  set_main_part(table_);
  connect(table_, &TableCard::row_activated, links_, qOverload<>(&QWidget::setFocus));
  connect(links_, &LinkList::followed, this, &Page::link_followed);
  connect(grouping_, &QComboBox::currentIndexChanged, this, &OpsPage::regroup);
  connect(table_, &TableCard::row_chosen, this, &OpsPage::show_row);
  connect(grouping_job_, &Job::failed, this, [this](const QString& message) {
    table_->show_levels({{}});
    words_->setText(prose(message.toStdString()));
    distribution_->show_message({});
  });
  connect(details_job_, &Job::failed, words_, &QLabel::setText);
}

std::string OpsPage::fill() {
  links_->show_links({});
  regroup();
  return {};
}

void OpsPage::show_grouping(GroupKey key, const QString& search) {
  depth_->setValue(0);
  choose_grouping(*grouping_, key);
  table_->search(search);
}

void OpsPage::show_row_named(GroupKey key, const std::string& name) {
  show_grouping(key, {});
  wanted_row_ = name;
  regroup();
}

size_t OpsPage::depth() const {
  return depth_->isHidden() ? 0 : static_cast<size_t>(depth_->value());
}

void OpsPage::regroup() {
  details_job_->cancel();
  grouping_job_->start([this, view = shared_view(), chosen = chosen_grouping(*grouping_),
                        depth = depth()](JobState& state) {
    const Profile& profile = view->document->profile();
    const std::vector<GroupKey> keys = with_finer_keys(profile, chosen);
    std::vector<ResultModel::Level> levels;
    std::vector<std::string> columns;
    ReportOptions options{.selection = view->selection, .depth = depth};
    for (const GroupKey key : keys) {
      state.check();
      options.keys.push_back(key);
      columns.emplace_back(info(key).name);
      levels.push_back({present::report_table(profile, report(profile, options)),
                        levels.empty() ? std::vector<std::string>{"event"} : columns});
    }
    return [this, keys, levels] {
      keys_ = keys;
      const std::string wanted = wanted_row_;
      table_->show_levels(levels, {{"p50_ms", "Median"}});
      if (!table_->select_named(wanted)) table_->select_first();
    };
  });
}

void OpsPage::show_row(const std::vector<std::string>& names) {
  links_->show_links({});
  if (!names.empty()) wanted_row_ = names.front();
  if (names.empty() || keys_[0] == GroupKey::Function) {
    details_job_->cancel();
    words_->setText(names.empty()
                        ? "No row is selected."
                        : to_qt(names[0]) +
                              "\n\nIts time is sampled. The Flame page shows its callers.");
    return distribution_->show_message({});
  }
  const std::vector<GroupKey> keys(keys_.begin(), keys_.begin() + std::ssize(names));
  details_job_->start([this, view = shared_view(), keys, names, depth = depth()](JobState&) {
    const Profile& profile = view->document->profile();
    RowDetails details = row_details(profile, keys, names, view->selection, depth);
    QStringList lines{to_qt(names.back())};
    constexpr size_t kDescribed = 3;
    for (size_t i = 0; i < std::min(details.primitives.size(), kDescribed); ++i) {
      const auto [descriptor, ms] = details.primitives[i];
      lines << to_qt(format_duration(ms) + ": " +
                     present::in_plain_words(profile.trace.descriptors[descriptor],
                                             view->document->namings[descriptor]));
    }
    if (details.primitives.size() > kDescribed)
      lines << to_qt("and " + counted(details.primitives.size() - kDescribed, "other primitive"));
    if (lines.size() == 1)
      lines << (profile.trace.has_compute ? "No oneDNN primitive ran in it."
                                          : "This source does not show oneDNN's primitives.");
    NamedLinks links = links_from(*view->document, to_qt(names.back()), std::move(details.calls));
    const bool is_op = keys[0] == GroupKey::Op || keys[0] == GroupKey::Primitive;
    if (is_op && std::ranges::count(view->layouts.result.rows, names[0], &ConversionRow::op) > 0)
      links.emplace(links.begin(), "Its conversions", ToConversions{names[0]});
    return [this, lines, links = std::move(links), bins = histogram({details.call_ms})] {
      links_->show_links(links);
      words_->setText(lines.join("\n\n"));
      distribution_->show_histogram(bins, {{"calls", Ink::Compute}});
    };
  });
}

}  // namespace opscope::gui
