#include "profiler/capture/python_source.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using Object = void*;

/// The parts of CPython's API, 3.9 and later, that walk a thread's frames.
struct Python {
  int (*is_initialized)();
  void* (*this_thread)();
  int (*lock)();
  void (*unlock)(int);
  Object (*current_frame)(void* thread);
  Object (*outer_frame)(Object frame);
  Object (*code_of)(Object frame);
  int (*line_of)(Object frame);
  Object (*intern)(const char* text);
  Object (*attribute)(Object object, Object name);
  const char* (*utf8)(Object text);
  Object (*pending_error)();
  void (*clear_error)();
  void (*release)(Object object);
  bool is_complete;
} python;
pthread_once_t bind_once = PTHREAD_ONCE_INIT;
std::array<char, PATH_MAX> working_folder;

void bind_python() {
  const Module library = Module::defining("PyGILState_Ensure");
  python.is_complete = true;
  const auto bind = [&]<typename Function>(Function*& function, const char* symbol) {
    function = library.find<Function>(symbol);
    python.is_complete &= function != nullptr;
  };
  bind(python.is_initialized, "Py_IsInitialized");
  bind(python.this_thread, "PyGILState_GetThisThreadState");
  bind(python.lock, "PyGILState_Ensure");
  bind(python.unlock, "PyGILState_Release");
  bind(python.current_frame, "PyThreadState_GetFrame");
  bind(python.outer_frame, "PyFrame_GetBack");
  bind(python.code_of, "PyFrame_GetCode");
  bind(python.line_of, "PyFrame_GetLineNumber");
  bind(python.intern, "PyUnicode_InternFromString");
  bind(python.attribute, "PyObject_GetAttr");
  bind(python.utf8, "PyUnicode_AsUTF8");
  bind(python.pending_error, "PyErr_Occurred");
  bind(python.clear_error, "PyErr_Clear");
  bind(python.release, "Py_DecRef");
  if (getcwd(working_folder.data(), working_folder.size()) == nullptr) working_folder[0] = '\0';
}

enum class Author : uint8_t { Framework, Library, User };

Author author_of(std::string_view file) {
  const auto is_part = [&](std::string_view part) {
    return file.find(part) != std::string_view::npos;
  };
  constexpr std::array kFramework{"-packages/torch/", "-packages/opscope/", "/torchinductor",
                                  "<frozen "};
  const std::string_view startup = recording_options().python_startup.data();
  if (std::ranges::any_of(kFramework, is_part) || (!startup.empty() && file.starts_with(startup)))
    return Author::Framework;
  if (is_part("/site-packages/") || is_part("/dist-packages/")) return Author::Library;
  return is_part("/lib/python3") ? Author::Framework : Author::User;
}

std::string_view short_path(std::string_view file, Author author) {
  constexpr std::string_view kPackages = "-packages/";
  if (author == Author::Library) return rest(file, file.rfind(kPackages) + kPackages.size());
  const std::string_view folder = working_folder.data();
  const bool is_below =
      !folder.empty() && file.starts_with(folder) && rest(file, folder.size()).starts_with('/');
  return is_below ? rest(file, folder.size() + 1) : file;
}

/// Adds the first line that is a library's or the user's, and then the user's. True once it has
/// that.
bool describe_frame(Object frame, SourceText& text, size_t& length) {
  static Object file_name = nullptr;  // the interpreter's lock guards it
  if (file_name == nullptr) file_name = python.intern("co_filename");
  Object code = python.code_of(frame);
  Object name = python.attribute(code, file_name);
  const char* path = name != nullptr ? python.utf8(name) : nullptr;
  if (path == nullptr) python.clear_error();
  const Author author = path != nullptr ? author_of(path) : Author::Framework;
  if (author == Author::User || (author == Author::Library && length == 0)) {
    const int added =
        std::snprintf(&text[length], text.size() - length, "%s%s:%d", length > 0 ? " from " : "",
                      short_path(path, author).data(), python.line_of(frame));
    length = std::min(length + static_cast<size_t>(std::max(added, 0)), text.size() - 1);
  }
  python.release(name);
  python.release(code);
  return author == Author::User;
}

}  // namespace

std::string_view calling_python_line(SourceText& text) {
  const ErrnoKeeper errno_keeper;
  pthread_once(&bind_once, bind_python);
  // An interpreter that is shutting down ends any thread that asks for its lock.
  void* thread =
      python.is_complete && python.is_initialized() != 0 ? python.this_thread() : nullptr;
  if (thread == nullptr) return {};
  const int lock = python.lock();
  size_t length = 0;
  Object frame = python.pending_error() == nullptr ? python.current_frame(thread) : nullptr;
  while (frame != nullptr) {
    Object outer = describe_frame(frame, text, length) ? nullptr : python.outer_frame(frame);
    python.release(frame);
    frame = outer;
  }
  python.unlock(lock);
  return {text.data(), length};
}

}  // namespace opscope::capture
