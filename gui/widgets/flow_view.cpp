#include "gui/widgets/flow_view.hpp"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "gui/text.hpp"
#include "gui/theme.hpp"
#include "gui/widgets/legend.hpp"
#include "traces/frameworks/frameworks.hpp"

namespace opscope::gui {
namespace {

constexpr size_t kMostLinks = 3000;
constexpr int kGap = 12;
constexpr int kWidestLink = 170;

Ink ink_of(LayoutFamily family) {
  switch (family) {
    case LayoutFamily::Blocked: return Ink::Blocked;
    case LayoutFamily::ChannelsLast: return Ink::ChannelsLast;
    case LayoutFamily::Plain: return Ink::Plain;
    case LayoutFamily::Unknown: break;
  }
  return Ink::Range;
}

}  // namespace

FlowView::FlowView() {
  QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  policy.setHeightForWidth(true);
  setSizePolicy(policy);
}

void FlowView::show_flow(const LayoutFlow& flow) {
  links_.clear();
  for (size_t i = 0; i < std::min(flow.links.size(), kMostLinks); ++i) {
    const FlowLink& from = flow.links[i];
    const auto& conversion = from.conversion;
    Link link{to_qt(short_op_name(from.name)), from.to.empty() && flow.shows_primitives ? "off oneDNN" : to_qt(from.to)};
    link.fill = colour(conversion ? Ink::Reorder : ink_of(from.family));
    if (conversion) {
      link.is_reorder = true;
      link.is_waste = conversion->is_avoidable;
      link.title = to_qt(to_string(conversion->cause));
      link.detail = to_qt(from.from + "→" + from.to);
    }
    QStringList tip{to_qt(from.name), to_qt(from.layer), to_qt(from.shape),
                    conversion ? to_qt(to_string(conversion->role)) : "",
                    to_qt(format_duration(from.ms))};
    tip.removeAll("");
    link.tip = tip.join('\n');
    link.width = std::min(kWidestLink, 14 + std::max(fontMetrics().horizontalAdvance(link.title),
                                                     fontMetrics().horizontalAdvance(link.detail)));
    links_.push_back(link);
  }
  if (flow.links.size() > kMostLinks)
    links_.push_back({QString("%1 more").arg(flow.links.size() - kMostLinks), "see --flow", "",
                      colour(Ink::Range), false, false, 110});
  updateGeometry();
  update();
}

std::vector<QRect> FlowView::boxes(int width) const {
  const int height = 2 * fontMetrics().height() + 6;
  std::vector<QRect> boxes;
  QPoint next(1, fontMetrics().height() + 12);
  for (const Link& link : links_) {
    if (next.x() + link.width + kGap > width && next.x() > 1) next = {1, next.y() + height + 8};
    boxes.emplace_back(next, QSize(link.width, height));
    next.rx() += link.width + kGap;
  }
  return boxes;
}

int FlowView::heightForWidth(int width) const {
  return links_.empty() ? 0 : boxes(width).back().bottom() + 4;
}

void FlowView::paintEvent(QPaintEvent* event) {
  QPainter painter(this);
  painter.fillRect(event->rect(), palette().base());
  draw_legend(painter, {0, 2},
              {{"plain", Ink::Plain},
               {"channels-last", Ink::ChannelsLast},
               {"blocked", Ink::Blocked},
               {"not known", Ink::Range},
               {"reorder (filled if avoidable)", Ink::Reorder}});
  painter.setRenderHint(QPainter::Antialiasing);
  const auto all = boxes(width());
  for (size_t i = 0; i < all.size(); ++i) {
    const Link& link = links_[i];
    const QRect& box = all[i];
    if (!box.adjusted(0, 0, kGap, 0).intersects(event->rect())) continue;
    // A reorder is round, and filled only if it is waste.
    const bool is_filled = !link.is_reorder || link.is_waste;
    painter.setPen(is_filled ? QPen(Qt::NoPen) : QPen(link.fill, 1.5));
    painter.setBrush(is_filled ? QBrush(link.fill) : QBrush());
    const double radius = link.is_reorder ? 14 : 3;
    painter.drawRoundedRect(box, radius, radius);
    painter.setPen(is_filled ? text_on(link.fill) : palette().color(QPalette::Text));
    const auto fitted = [&](const QString& text) {
      return fontMetrics().elidedText(text, Qt::ElideMiddle, box.width() - 8);
    };
    painter.drawText(box, Qt::AlignCenter, fitted(link.title) + '\n' + fitted(link.detail));
    painter.setPen(palette().color(QPalette::PlaceholderText));
    if (i + 1 < all.size())
      painter.drawText(QRect(box.right() + 1, box.top(), kGap, box.height()), Qt::AlignCenter, "›");
  }
}

bool FlowView::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto all = boxes(width());
  const auto box =
      std::ranges::find_if(all, [&](const QRect& one) { return one.contains(help->pos()); });
  QToolTip::showText(
      help->globalPos(),
      box == all.end() ? "" : as_html(links_[static_cast<size_t>(box - all.begin())].tip), this);
  return true;
}

}  // namespace opscope::gui
