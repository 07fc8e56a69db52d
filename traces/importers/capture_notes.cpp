#include "traces/importers/capture_notes.hpp"

namespace opscope {

using spool::CaptureMethod;

std::string_view method_name(CaptureMethod method) {
  if (method == CaptureMethod::Interposed) return "interposed";
  return method == CaptureMethod::Patched ? "patched" : "log";
}

std::string_view reason_for_log(CaptureMethod method) {
  switch (method) {
    case CaptureMethod::LogUnknownCode: return "its code is not what opscope knows how to patch";
    case CaptureMethod::LogStripped: return "the library is stripped";
    case CaptureMethod::LogFileDiffers: return "the library's file is not what is in memory";
    case CaptureMethod::LogNotWritable: return "its code cannot be made writable";
    case CaptureMethod::LogNoPatcher:
      return "this opscope has no patcher, which needs x86-64 and Zydis";
    case CaptureMethod::LogAskedFor: return "--no-patch was given";
    case CaptureMethod::LogBypassed: return "the program's calls go round the recorder";
    case CaptureMethod::Interposed:
    case CaptureMethod::Patched: break;
  }
  return {};
}

std::string_view shortfall_warning(spool::Shortfall shortfall) {
  switch (shortfall) {
    case spool::Shortfall::ExecLinesFail:
      return "executions that only oneDNN's log shows are missing. Thread-pool builds of oneDNN "
             "3.13, as in OpenVINO, fail an execution when they log it. This library may be one, "
             "so only its creations were logged";
  }
  return {};
}

}  // namespace opscope
