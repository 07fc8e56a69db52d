add_executable(opscope
  ab.cpp
  advise.cpp
  arguments.cpp
  cache.cpp
  child_process.cpp
  comparing.cpp
  console.cpp
  diff.cpp
  export.cpp
  installation.cpp
  job_processes.cpp
  layouts.cpp
  machine.cpp
  main.cpp
  manuals.cpp
  plan.cpp
  record.cpp
  recording.cpp
  recording_warnings.cpp
  replaying.cpp
  report.cpp
  run.cpp
  runner.cpp
  spool_folder.cpp
  trace_options.cpp
  train.cpp
  verify.cpp
  view.cpp
  whatif.cpp)
target_link_libraries(opscope PRIVATE opscope_analysis Boost::program_options)
add_dependencies(opscope opscope_capture)
install(TARGETS opscope RUNTIME DESTINATION bin)

add_custom_command(TARGET opscope POST_BUILD
  COMMAND opscope --man-page > opscope.1
  COMMAND opscope --bash-completion > opscope.bash
  BYPRODUCTS opscope.1 opscope.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opscope.1 DESTINATION share/man/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opscope.bash
  DESTINATION share/bash-completion/completions RENAME opscope)
