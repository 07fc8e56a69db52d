file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER viewer_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(opscope_viewer STATIC ${viewer_sources} resources.qrc)
set_target_properties(opscope_viewer PROPERTIES AUTOMOC ON AUTORCC ON)
opscope_show_folder(opscope_viewer PUBLIC gui)
target_link_libraries(opscope_viewer PUBLIC opscope_present Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg)

add_executable(opscope-gui main.cpp)
target_link_libraries(opscope-gui PRIVATE opscope_viewer Boost::program_options)

install(TARGETS opscope-gui RUNTIME DESTINATION bin COMPONENT viewer)
install(FILES opscope.desktop DESTINATION share/applications COMPONENT viewer)
install(FILES opscope.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT viewer)
