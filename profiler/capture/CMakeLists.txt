add_library(opscope_annotations INTERFACE)
target_include_directories(opscope_annotations INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(opscope_annotations PROPERTIES EXPORT_NAME annotations)

add_library(opscope_capture MODULE
  annotations.cpp
  diversion.cpp
  libc_hooks.cpp
  modules.cpp
  onednn_hooks.cpp
  pytorch.cpp
  recorder.cpp
  shared_onednn.cpp
  spool_writer.cpp
  user_verbosity.cpp)
target_link_libraries(opscope_capture PRIVATE
  opscope_base opscope_annotations Threads::Threads ${CMAKE_DL_LIBS})
# Its hooks take the names of libc functions that its other files call.
set_target_properties(opscope_capture PROPERTIES UNITY_BUILD OFF)
# It must not bring a C++ runtime into a program that has its own. -z defs proves that it needs none.
target_compile_options(opscope_capture PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fvisibility-inlines-hidden
  -ffunction-sections -U_GLIBCXX_ASSERTIONS
  # In every build: unoptimised, string_view calls into the runtime.
  -O2)
target_link_options(opscope_capture PRIVATE -nodefaultlibs LINKER:-z,defs,-z,now,--gc-sections)
target_link_libraries(opscope_capture PRIVATE c gcc)

foreach(file opscope.py startup/sitecustomize.py)
  configure_file(python/${file} ${PROJECT_BINARY_DIR}/share/opscope/python/${file} COPYONLY)
endforeach()
configure_file(include/opscope/opscope.h ${PROJECT_BINARY_DIR}/include/opscope/opscope.h COPYONLY)

install(TARGETS opscope_capture LIBRARY DESTINATION lib/opscope)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY python DESTINATION share/opscope PATTERN __pycache__ EXCLUDE)
