#include "gui/widgets/fix_block.hpp"

#include <QApplication>
#include <QClipboard>
#include <QGridLayout>
#include <QToolButton>

#include "gui/text.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

FixBlock::FixBlock(const QString& lead, const QString& code, const QString& remark,
                   const QString& pasted) {
  setBackgroundRole(QPalette::Window);
  setAutoFillBackground(true);
  auto* copy = new QToolButton;
  copy->setObjectName("copy");
  copy->setText("Copy fix");
  copy->setToolTip("Copy this fix alone, with its instructions as comments");
  connect(copy, &QToolButton::clicked, [pasted] { QApplication::clipboard()->setText(pasted); });
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins(6, 6, 6, 6);
  layout->setColumnStretch(0, 1);
  layout->addWidget(plain_label(lead), 0, 0);
  layout->addWidget(copy, 0, 1, Qt::AlignTop);
  if (!code.isEmpty()) {
    QLabel* lines = plain_label(code);
    QFont fixed = lines->font();
    fixed.setFamilies({"DejaVu Sans Mono", "monospace"});
    lines->setFont(fixed);
    layout->addWidget(lines, 1, 0, 1, 2);
  }
  if (!remark.isEmpty()) layout->addWidget(plain_label(remark), 2, 0, 1, 2);
}

FixBlock::FixBlock(const present::FixOption& option)
    : FixBlock(prose(present::fix_lead(option)), to_qt(join(option.instructions.code, "\n")),
               prose(option.instructions.remark), to_qt(present::pasteable(option.instructions))) {}

}  // namespace opscope::gui
