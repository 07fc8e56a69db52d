#include "gui/text.hpp"

#include <QFileInfo>

#include <QRegularExpression>
#include "traces/support/text.hpp"

namespace opscope::gui {

QString to_qt(std::string_view text) {
  QStringList lines;
  for (const std::string_view line : split(text, '\n'))
    lines << QString::fromStdString(printable(line));
  return lines.join('\n');
}

QString prose(std::string_view text) {
  return to_qt(text).replace(QRegularExpression("`([^`]+)`"), "“\\1”");
}

QString key_as_words(std::string_view key) {
  QString words = to_qt(key);
  return words != words.toLower() ? words : words.replace('_', ' ').replace("onednn", "oneDNN");
}

QString file_name(const std::string& path) { return QFileInfo(to_qt(path)).fileName(); }

QString as_html(const QString& plain) {
  return "<span>" + plain.toHtmlEscaped().replace('\n', "<br>") + "</span>";
}

QLabel* plain_label(const QString& text, bool bold) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setMinimumWidth(1);  // a long word must not widen the window
  QFont font = label->font();
  font.setBold(bold);
  label->setFont(font);
  return label;
}

QString remarks_text(const std::vector<Result::Remark>& remarks) {
  QStringList lines;
  for (const auto& [label, text] : remarks) lines << prose(label + ": " + text);
  return lines.join('\n');
}

QString cell_text(const Table& table, size_t row, std::string_view key) {
  const auto* text = std::get_if<std::string>(&table.at(row, key));
  return text != nullptr ? to_qt(*text) : QString();
}

double cell_number(const Table& table, size_t row, std::string_view key) {
  return as_number(table.at(row, key)).value_or(0);
}

}  // namespace opscope::gui
