#include "gui/file_order.hpp"

#include <QDateTime>
#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>

namespace opscope::gui {
namespace {

/// Below 0 for "before", above 0 for "after".
int lateness_of(const QString& name) {
  static const QStringList kEarly{"before", "old", "base", "baseline", "original", "eager", "slow"};
  static const QStringList kLate{"after", "new", "tuned", "fixed", "optimized", "fast"};
  int lateness = 0;
  for (const QString& word : name.toLower().split(QRegularExpression("[^a-z]+"))) {
    // "new-model-before" is before.
    const int weight = word == kEarly.front() || word == kLate.front() ? 100 : 1;
    lateness += kEarly.contains(word) ? -weight : kLate.contains(word) ? weight : 0;
  }
  return lateness;
}

}  // namespace

QStringList before_then_after(QStringList paths) {
  std::ranges::stable_sort(paths, {}, [](const QString& path) {
    const QFileInfo file(path);
    return std::tuple(lateness_of(file.fileName()), lateness_of(file.dir().dirName()),
                      file.lastModified().toMSecsSinceEpoch());
  });
  return paths;
}

}  // namespace opscope::gui
