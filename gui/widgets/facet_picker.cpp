#include "gui/widgets/facet_picker.hpp"

#include <QAbstractItemView>
#include <QComboBox>
#include <QHBoxLayout>

#include "gui/text.hpp"

namespace opscope::gui {

FacetPicker::FacetPicker() : key_(new QComboBox), value_(new QComboBox) {
  key_->setObjectName("facet");
  key_->setAccessibleName("Filter by");
  key_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  value_->setObjectName("facet_value");
  value_->setAccessibleName("The filter's value");
  value_->setFixedWidth(200);
  value_->view()->setMinimumWidth(420);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(key_);
  row->addWidget(value_);
  setFocusProxy(key_);
  connect(key_, &QComboBox::activated, this, [this] {
    list_values();
    emit changed();
  });
  connect(value_, &QComboBox::activated, this, &FacetPicker::changed);
}

void FacetPicker::list_values() {
  value_->clear();
  value_->setVisible(key_->currentIndex() > 0);
  if (key_->currentIndex() <= 0) return;
  for (const std::string& value : facets_[static_cast<size_t>(key_->currentIndex() - 1)].values)
    value_->addItem(to_qt(value));
}

void FacetPicker::show_view(const View& view) {
  facets_ = view.document->facets;
  const auto& facet = view.narrowing.facet;
  setVisible(!facets_.empty());
  key_->clear();
  key_->addItem("No filter");
  for (const auto& [key, values] : facets_) {
    key_->addItem("Only " + to_qt(info(key).name));
    if (facet && facet->first == key) key_->setCurrentIndex(key_->count() - 1);
  }
  list_values();
  if (facet) value_->setCurrentText(to_qt(facet->second));
}

decltype(Narrowing::facet) FacetPicker::chosen() const {
  if (key_->currentIndex() <= 0) return std::nullopt;
  const Facet& facet = facets_[static_cast<size_t>(key_->currentIndex() - 1)];
  return {{facet.key, facet.values[static_cast<size_t>(value_->currentIndex())]}};
}

}  // namespace opscope::gui
