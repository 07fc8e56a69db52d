#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;
class QVBoxLayout;

namespace opscope::gui {

/// A titled panel.
class Card : public QFrame {
  Q_OBJECT

 public:
  explicit Card(const QString& title, QWidget* content = nullptr);

  const QString& title() const { return whole_title_; }
  void set_title(const QString& title);
  void add_control(QWidget* control);
  void add_button(const QString& text, const QString& tip, const std::function<void()>& action);
  void add_content(QWidget* content, int stretch = 1);

 protected:
  /// Asks for a file, and reports what `save` throws.
  void ask_and_save(const QString& suggested_name, const QString& filters,
                    const std::function<void(const QString& path)>& save);

  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  QString whole_title_;
  QLabel* title_;
  QHBoxLayout* header_;
  QVBoxLayout* body_;
};

class ChartCard : public Card {
  Q_OBJECT

 public:
  ChartCard(const QString& title, QWidget* chart, QWidget* container = nullptr);
  /// What a saved picture says under its title: the main result, and whose figures they are.
  void set_caption(const QString& headline, const QString& source) {
    headline_ = headline, source_ = source;
  }
  /// "run-flame-graph.png"
  QString suggested_name() const;
  /// As SVG if the name ends so, else as PNG. Throws if it cannot be written.
  void save(const QString& path);

 private:
  QWidget* chart_;
  bool can_grow_;  ///< a scroll area decides the size of what is in it
  QString headline_, source_;
};

/// Lower-case words with hyphens between them.
QString as_file_name(const QString& words);
/// At the screen's resolution. Throws if it cannot be written.
void save_picture(QWidget& widget, const QString& path);

}  // namespace opscope::gui
