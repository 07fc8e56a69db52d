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

bool is_users_own(std::string_view file) {
  const auto is_part = [&](std::string_view part) {
    return file.find(part) != std::string_view::npos;
  };
  constexpr std::array kElsewhere{"/site-packages/", "/dist-packages/", "/lib/python3",
                                  "/torchinductor", "<frozen "};
  const std::string_view startup = recording_options().python_startup.data();
  return std::ranges::none_of(kElsewhere, is_part) &&
         (startup.empty() || !file.starts_with(startup));
}

/// Returns the text's length, or 0 if the frame is not the user's.
size_t describe_frame(Object frame, SourceText& text) {
  static Object file_name = nullptr;  // the interpreter's lock guards it
  if (file_name == nullptr) file_name = python.intern("co_filename");
  Object code = python.code_of(frame);
  Object name = python.attribute(code, file_name);
  const char* path = name != nullptr ? python.utf8(name) : nullptr;
  int length = 0;
  if (path == nullptr) {
    python.clear_error();
  } else if (std::string_view file = path; is_users_own(file)) {
    const std::string_view folder = working_folder.data();
    if (file.starts_with(folder) && rest(file, folder.size()).starts_with('/') && !folder.empty())
      file = rest(file, folder.size() + 1);
    length = std::snprintf(text.data(), text.size(), "%s:%d", file.data(), python.line_of(frame));
  }
  python.release(name);
  python.release(code);
  return std::min<size_t>(std::max(length, 0), text.size() - 1);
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
    length = describe_frame(frame, text);
    Object outer = length == 0 ? python.outer_frame(frame) : nullptr;
    python.release(frame);
    frame = outer;
  }
  python.unlock(lock);
  return {text.data(), length};
}

}  // namespace opscope::capture
