add_library(opscope_viewer STATIC
  document.cpp
  job.cpp
  main_window.cpp
  main_window_parts.cpp
  pages/cache_page.cpp
  pages/compare_page.cpp
  pages/layouts_page.cpp
  pages/ops_page.cpp
  pages/page.cpp
  pages/results_page.cpp
  pages/summary_page.cpp
  pages/timeline_page.cpp
  record_dialog.cpp
  result_model.cpp
  text.cpp
  theme.cpp
  widgets/cards.cpp
  widgets/flow_view.cpp
  widgets/heat_map.cpp
  widgets/plot.cpp
  widgets/table_card.cpp
  widgets/timeline_painter.cpp
  widgets/timeline_view.cpp
  resources.qrc)
set_target_properties(opscope_viewer PROPERTIES AUTOMOC ON AUTORCC ON)
opscope_show_folder(opscope_viewer PUBLIC gui)
target_link_libraries(opscope_viewer PUBLIC opscope_present Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg)

add_executable(opscope-gui main.cpp)
target_link_libraries(opscope-gui PRIVATE opscope_viewer)

install(TARGETS opscope-gui RUNTIME DESTINATION bin)
install(FILES opscope.desktop DESTINATION share/applications)
install(FILES opscope.svg DESTINATION share/icons/hicolor/scalable/apps)
