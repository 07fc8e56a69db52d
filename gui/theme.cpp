#include "gui/theme.hpp"

#include <QApplication>
#include <QPalette>
#include <QProxyStyle>
#include <QStyleOption>
#include <QToolTip>
#include <array>

// Resources in a static library are registered from outside any namespace.
static void register_icon() { Q_INIT_RESOURCE(resources); }

namespace opscope::gui {

namespace {

/// On Linux, Fusion's arrow points up for a descending sort.
class Style : public QProxyStyle {
 public:
  Style() : QProxyStyle("Fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    const auto* header = qstyleoption_cast<const QStyleOptionHeader*>(option);
    // QHeaderView calls a descending sort SortUp.
    if (element == PE_IndicatorHeaderArrow && header != nullptr)
      element = header->sortIndicator == QStyleOptionHeader::SortUp ? PE_IndicatorArrowDown
                                                                    : PE_IndicatorArrowUp;
    QProxyStyle::drawPrimitive(element, option, painter, widget);
  }
};

}  // namespace

void set_dark_theme(bool dark) {
  QApplication::setStyle(new Style);
  QPalette palette(dark ? QColor(0x3A3D42) : QColor(0xF3F4F6),
                   dark ? QColor(0x2A2C30) : QColor(0xF0F1F3));
  const QColor text = dark ? QColor(0xE8EAED) : QColor(0x1B1D21);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, QColor(0x8A8F98));
  }
  palette.setColor(QPalette::Base, dark ? QColor(0x1E2023) : QColor(Qt::white));
  palette.setColor(QPalette::ToolTipBase, palette.color(QPalette::Base));
  palette.setColor(QPalette::AlternateBase, dark ? QColor(0x25272B) : QColor(0xF7F8FA));
  palette.setColor(QPalette::Mid, dark ? QColor(0x45484E) : QColor(0xD9DCE1));
  palette.setColor(QPalette::PlaceholderText, dark ? QColor(0xA0A5AD) : QColor(0x676C75));
  palette.setColor(QPalette::Highlight, dark ? QColor(0x35506B) : QColor(0xCFE3F7));
  palette.setColor(QPalette::HighlightedText, text);
  palette.setColor(QPalette::Link, dark ? QColor(0x7CC6F0) : QColor(0x0063A0));
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
  // Fusion outlines these in a shade of the window's colour, which is lost on a dark window.
  if (dark) palette.setColor(QPalette::Window, QColor(0x9096A0));
  for (const char* outlined : {"QLineEdit", "QCheckBox"})
    QApplication::setPalette(palette, outlined);
}

bool is_dark_theme() { return QApplication::palette().color(QPalette::Window).lightness() < 128; }

QColor colour(Ink ink) {
  switch (ink) {
    case Ink::Compute:
    case Ink::After:
    case Ink::Blocked: return is_dark_theme() ? QColor(0x56B4E9) : QColor(0x0072B2);
    case Ink::Reorder:
    case Ink::Slower: return {0xD55E00};
    case Ink::Creation: return {0xCC79A7};
    case Ink::Op:
    case Ink::Faster:
    case Ink::ChannelsLast: return {0x009E73};
    case Ink::Python:
    case Ink::Plain: return {0xF0E442};
    case Ink::Native: return {0xD9B98C};
    case Ink::Normalization: return is_dark_theme() ? QColor(0x0072B2) : QColor(0x56B4E9);
    case Ink::Pooling: return {0x8D6FD1};
    case Ink::Activations: return {0x9BD36A};
    case Ink::Range: return is_dark_theme() ? QColor(0x565B64) : QColor(0xC9CDD4);
    default: return {0x8A8F98};
  }
}

Ink ink_of_part(TimeSplit::Part part) {
  using enum Ink;
  // In the order of TimeSplit::Part.
  constexpr std::array kInks{Compute,     Reorder, Creation, Outside,       Range,
                             Compute,     Op,      Python,   Normalization, Pooling,
                             Activations, Native,  Outside,  Outside,       Range};
  return kInks.at(static_cast<size_t>(part));
}

QColor text_on(const QColor& background) {
  return qGray(background.rgb()) > 135 ? Qt::black : Qt::white;
}

QIcon application_icon() {
  register_icon();
  return QIcon(":/opscope.svg");
}

}  // namespace opscope::gui
