#include <QApplication>
#include <QSettings>
#include <QThread>
#include <QThreadPool>
#include <boost/program_options.hpp>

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
  std::string page, screenshot, theme;
  std::optional<Dims> size;
  bool wants_help = false, wants_version = false;
};

/// Read before Qt starts, because a screenshot decides which platform it starts on.
Request parse_request(int argc, char** argv) {
  namespace po = boost::program_options;
  Request request;
  std::vector<std::string> first, second;
  std::string size;
  po::options_description options;
  options.add_options()("file", po::value(&first))("vs", po::value(&second)->multitoken())(
      "page", po::value(&request.page))("screenshot", po::value(&request.screenshot))(
      "theme", po::value(&request.theme))("size", po::value(&size))(
      "help,h", po::bool_switch(&request.wants_help))("version",
                                                      po::bool_switch(&request.wants_version));
  po::variables_map given;
  try {
    po::store(
        po::command_line_parser(argc, argv)
            .options(options)
            .positional(po::positional_options_description().add("file", -1))
            .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
            .run(),
        given);
    po::notify(given);
  } catch (const po::error& error) {
    throw Error("{}; see --help", error.what());
  }
  if (second.empty() ? first.size() > 2 : first.empty())
    throw Error("give FILE, BEFORE AFTER, or BEFORE... --vs AFTER...");
  request.files = !second.empty()     ? Files{first, second}
                  : first.size() == 2 ? Files{{first[0]}, {first[1]}}
                                      : Files{{}, first};
  std::vector<std::string> pages;
  for (const QString& page : MainWindow::page_names()) pages.push_back(page.toStdString());
  if (given.contains("page")) parse_option_choice("page", request.page, pages);
  if (given.contains("theme")) parse_option_choice("theme", request.theme, {"light", "dark"});
  if (!given.contains("size")) return request;
  request.size = parse_dims(size);
  if (!request.size || request.size->size() != 2 || std::ranges::min(*request.size) < 200 ||
      std::ranges::max(*request.size) > 8000)
    throw Error("--size takes WxH, each from 200 to 8000, not '{}'", size);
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
  const Request request = parse_request(argc, argv);
  if (request.wants_help || request.wants_version) {
    std::fputs(request.wants_help ? kUsage : "opscope-gui " OPSCOPE_VERSION "\n", stdout);
    return 0;
  }
  const bool is_screenshot = !request.screenshot.empty();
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
    if (!request.theme.empty()) window.use_theme(request.theme == "dark");
    if (!request.page.empty()) window.show_page(QString::fromStdString(request.page));
    if (request.size)
      window.resize(static_cast<int>(request.size->front()),
                    static_cast<int>(request.size->back()));
    if (!request.files.after.empty()) window.open(request.files);
    window.show();
    is_screenshot ? take_screenshot(window, request.screenshot)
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
