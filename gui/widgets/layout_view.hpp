#pragma once

#include <QWidget>

#include "profiler/present/layout_picture.hpp"

namespace opscope::gui {

/// A step's layers in order, wrapped like text. Each has the colour of its layout, and above it a
/// mark for each conversion. In a comparison, before lies above after.
class LayoutView : public QWidget {
  Q_OBJECT

 public:
  struct Place {
    size_t column = 0, side = 0;
  };

  LayoutView();
  void show_picture(std::shared_ptr<const present::LayoutPicture> picture);
  const present::LayoutPicture& picture() const { return *picture_; }
  /// With its marks.
  QRect box_of(Place place) const;

  bool hasHeightForWidth() const override { return true; }
  int heightForWidth(int width) const override;

 signals:
  void chosen(opscope::gui::LayoutView::Place place);

 private:
  struct Grid {
    int cell_width = 0, per_band = 1, marks_height = 0, side_height = 0, band_height = 0, left = 0,
        top = 0;
  };
  Grid grid(int width) const;
  std::optional<Place> place_at(QPoint point) const;
  void choose(Place place);
  void move_by(int by, bool to_conversion);
  void paint_cell(QPainter& painter, Place place, const Grid& cells) const;
  void paint_block(QPainter& painter, size_t column, const Grid& cells) const;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool event(QEvent* event) override;

  std::shared_ptr<const present::LayoutPicture> picture_;
  std::optional<Place> chosen_;
};

}  // namespace opscope::gui
