#include <QApplication>
#include <QSettings>
#include <QThread>
#include <QThreadPool>

#include "gui/main_window.hpp"
#include "gui/widgets/cards.hpp"
#include "traces/support/error.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

constexpr const char* kUsage =
    R"(Usage: opscope-gui [FILE | BEFORE AFTER | BEFORE... --vs AFTER...] [OPTIONS]

  --page NAME           summary, ops, layouts, cache, timeline, compare, results, flame or resources
  --screenshot OUT.png  draw the page to a file and exit; needs no display
  --theme light|dark
  --size WxH            the window's size (default: 1280x800)
)";

struct Request {
  Files files;
  std::map<std::string, std::string> options;
  std::optional<Dims> size;
};

/// Read before Qt starts, because a screenshot decides which platform it starts on.
Request parse_request(const std::vector<std::string>& words) {
  Request request;
  bool has_vs = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    if (word == "--vs" && !std::exchange(has_vs, true)) {
      request.files.before.swap(request.files.after);
    } else if (name == "--page" || name == "--screenshot" || name == "--theme" ||
               name == "--size") {
      if (name == word && i + 1 == words.size()) throw Error("{} needs a value", name);
      request.options[name.substr(2)] = name == word ? words[++i] : word.substr(name.size() + 1);
    } else if (word.starts_with('-') && word != "-") {
      throw Error("'{}' is not an option; see --help", word);
    } else {
      request.files.after.push_back(word);
    }
  }
  const auto &before = request.files.before, &after = request.files.after;
  if (has_vs ? before.empty() || after.empty() : after.size() > 2)
    throw Error("give FILE, BEFORE AFTER, or BEFORE... --vs AFTER...");
  if (!has_vs && after.size() == 2) request.files = {{after[0]}, {after[1]}};
  std::vector<std::string> pages;
  for (const QString& page : MainWindow::page_names()) pages.push_back(page.toStdString());
  for (const auto& [name, value] : request.options) {
    if (name == "page") parse_option_choice(name, value, pages);
    if (name == "theme") parse_option_choice(name, value, {"light", "dark"});
    if (name != "size") continue;
    request.size = parse_dims(value);
    if (!request.size || request.size->size() != 2 || std::ranges::min(*request.size) < 200 ||
        std::ranges::max(*request.size) > 8000) {
      throw Error("--size takes WxH, each from 200 to 8000, not '{}'", value);
    }
  }
  return request;
}

void take_screenshot(MainWindow& window, const std::string& path) {
  // Layouts and charts settle over a few turns of the event loop.
  for (int idle_turns = 0; idle_turns < 10; idle_turns = window.is_busy() ? 0 : idle_turns + 1) {
    QApplication::processEvents();
    QThread::msleep(20);
  }
  if (!window.problem().isEmpty()) throw Error("{}", window.problem().toStdString());
  save_picture(window, QString::fromLocal8Bit(path.c_str()));
}

int run(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  for (const std::string& word : words) {
    if (word != "--help" && word != "-h" && word != "--version") continue;
    std::fputs(word == "--version" ? "opscope-gui " OPSCOPE_VERSION "\n" : kUsage, stdout);
    return 0;
  }
  Request request = parse_request(words);
  const bool is_screenshot = request.options.contains("screenshot");
  if (is_screenshot) qputenv("QT_QPA_PLATFORM", "offscreen");
  if (is_screenshot && !qEnvironmentVariableIsSet("QT_LOGGING_RULES"))
    qputenv("QT_LOGGING_RULES", "*.warning=false");
  if (std::ranges::all_of(std::array{"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"},
                          qEnvironmentVariableIsEmpty)) {
    throw Error("there is no display; --screenshot OUT.png draws a page without one");
  }
  int own_count = 1;
  const QApplication application(own_count, argv);
  QApplication::setDesktopFileName("opscope");
  QSettings settings("opscope", "opscope");
  int status = 0;
  {
    MainWindow window(is_screenshot ? nullptr : &settings);
    if (request.options.contains("theme")) window.use_theme(request.options["theme"] == "dark");
    if (request.options.contains("page"))
      window.show_page(QString::fromStdString(request.options["page"]));
    if (request.size)
      window.resize(static_cast<int>(request.size->front()),
                    static_cast<int>(request.size->back()));
    if (!request.files.after.empty()) window.open(request.files);
    window.show();
    is_screenshot ? take_screenshot(window, request.options["screenshot"])
                  : void(status = QApplication::exec());
  }
  QThreadPool::globalInstance()->waitForDone();
  return status;
}

}  // namespace
}  // namespace opscope::gui

int main(int argc, char** argv) {
  return opscope::run_reporting_errors([&] { return opscope::gui::run(argc, argv); });
}
