add_library(opscope_annotations INTERFACE)
target_include_directories(opscope_annotations INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(opscope_annotations PROPERTIES EXPORT_NAME annotations)

# These run inside someone else's program, and must not bring a C++ runtime into one that has its
# own. -z defs proves that they need none.
function(add_guest_library name)
  add_library(${name} MODULE ${ARGN})
  # The hooks take the names of libc functions that other files call.
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fvisibility-inlines-hidden
    -ffunction-sections -U_GLIBCXX_ASSERTIONS
    # In every build: unoptimised, string_view calls into the runtime.
    -O2)
  target_link_options(${name} PRIVATE -nodefaultlibs LINKER:-z,defs,-z,now,--gc-sections)
  target_link_libraries(${name} PRIVATE opscope_base c gcc)
  opscope_show_folder(${name} PRIVATE profiler/capture)
  opscope_show_folder(${name} PRIVATE traces/file/spool_layout.hpp)
  opscope_show_folder(${name} PRIVATE traces/model/data_type.hpp)
  opscope_show_folder(${name} PRIVATE traces/model/framework.hpp)
  install(TARGETS ${name} LIBRARY DESTINATION lib/opscope)
endfunction()

add_guest_library(opscope_capture
  annotations.cpp
  event_clock.cpp
  libc/child_environment.cpp
  libc/log_hooks.cpp
  libc/process_hooks.cpp
  modules.cpp
  onednn/calls.cpp
  onednn/diversion.cpp
  onednn/patched_hooks.cpp
  onednn/shared_hooks.cpp
  onednn/shared_onednn.cpp
  onednn/static_onednn.cpp
  onednn/user_verbosity.cpp
  openvino/itt_collector.cpp
  paddle/op_hooks.cpp
  python_source.cpp
  pytorch/callbacks.cpp
  pytorch/inputs.cpp
  pytorch/record_function.cpp
  recorder.cpp
  sampling/blocked_threads.cpp
  sampling/libraries.cpp
  sampling/python_frames.cpp
  sampling/signal_stack.cpp
  sampling/threads.cpp
  sampling/ticks.cpp
  spool_writer.cpp
  tensorflow/op_hooks.cpp
  tensorflow/trace_string.cpp
  usage.cpp)
# By name, since -nodefaultlibs drops what -pthread adds. From glibc 2.34 both are part of libc.
target_link_libraries(opscope_capture PRIVATE opscope_annotations pthread ${CMAKE_DL_LIBS})

if(TARGET Zydis::Zydis)
  add_guest_library(opscope_patching patching/patcher.cpp patching/symbol_table.cpp)
  target_link_libraries(opscope_patching PRIVATE Zydis::Zydis)
  set_target_properties(opscope_patching PROPERTIES INSTALL_RPATH $<$<BOOL:${SKBUILD}>:$ORIGIN>)
  add_dependencies(opscope_capture opscope_patching)
else()
  message(WARNING "Patching needs x86-64 and Zydis 4, so a static oneDNN will be recorded by its log")
endif()

configure_file(include/opscope/opscope.h ${PROJECT_BINARY_DIR}/include/opscope/opscope.h COPYONLY)

install(DIRECTORY include/ DESTINATION include)
