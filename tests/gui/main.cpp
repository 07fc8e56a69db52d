// Usage: window_test [pages|navigation|recording|usability] [Qt Test's arguments]

#include "tests/gui/window_fixture.hpp"

/// Qt's X11 plugin loads D-Bus, which keeps a buffer to the end.
extern "C" const char* __lsan_default_suppressions() { return "leak:libdbus-1.so"; }

int main(int argc, char** argv) {
  using namespace opscope::gui;
  const QApplication application(argc, argv);
  const std::map<QString, int (*)(const QStringList&)> files{{"pages", test_pages},
                                                             {"navigation", test_navigation},
                                                             {"recording", test_recording},
                                                             {"usability", test_usability}};
  QStringList arguments = QApplication::arguments();
  const QString chosen = files.contains(arguments.value(1)) ? arguments.takeAt(1) : "";
  int failures = 0;
  for (const auto& [name, test] : files)
    failures += chosen.isEmpty() || chosen == name ? test(arguments) : 0;
  return failures;
}
