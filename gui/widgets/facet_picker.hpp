#pragma once

#include <QWidget>

#include "gui/document.hpp"

class QComboBox;

namespace opscope::gui {

/// Chooses one phase, rank, host, set of inputs or source line.
class FacetPicker : public QWidget {
  Q_OBJECT

 public:
  FacetPicker();
  void show_view(const View& view);
  decltype(Narrowing::facet) chosen() const;

 signals:
  void changed();

 private:
  void list_values();

  std::vector<Facet> facets_;
  QComboBox *key_, *value_;
};

}  // namespace opscope::gui
