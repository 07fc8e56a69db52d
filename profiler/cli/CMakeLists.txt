file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opscope ${sources})
opscope_show_folder(opscope PRIVATE profiler/cli)
target_link_libraries(opscope PRIVATE opscope_trials opscope_present Boost::program_options)
add_dependencies(opscope opscope_capture)
if(SKBUILD)
  set_target_properties(opscope PROPERTIES INSTALL_RPATH $ORIGIN/../lib/opscope)
endif()
install(TARGETS opscope RUNTIME DESTINATION bin)

add_custom_command(TARGET opscope POST_BUILD
  COMMAND opscope --man-page > opscope.1
  COMMAND opscope --bash-completion > opscope.bash
  BYPRODUCTS opscope.1 opscope.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opscope.1 DESTINATION share/man/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opscope.bash
  DESTINATION share/bash-completion/completions RENAME opscope)
