add_subdirectory(capture)
add_subdirectory(python)

opscope_layer(opscope_table profiler/table USES opscope_model
  PRIVATE simdjson::simdjson nlohmann_json::nlohmann_json)
opscope_layer(opscope_analysis profiler/analysis
  USES opscope_traces opscope_layouts Threads::Threads PRIVATE Boost::headers)
opscope_layer(opscope_remedies profiler/remedies/catalogue USES opscope_model)
opscope_layer(opscope_tuning_result profiler/tuning/result USES opscope_analysis opscope_remedies
  PRIVATE nlohmann_json::nlohmann_json)
opscope_layer(opscope_search profiler/tuning/search USES opscope_tuning_result)
opscope_layer(opscope_messages profiler/messages
  USES opscope_layouts PRIVATE nlohmann_json::nlohmann_json)
opscope_layer(opscope_present profiler/present
  USES opscope_messages opscope_analysis opscope_tuning_result opscope_table
  PRIVATE nlohmann_json::nlohmann_json)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/present/html)
opscope_embed_text(${CMAKE_CURRENT_BINARY_DIR}/embedded/page_files.hpp
  kPageStyle ${page}/page.css kElementsScript ${page}/elements.js kTablesScript ${page}/tables.js
  kTimelineScript ${page}/timeline.js kFlameScript ${page}/flame.js kLayoutsScript ${page}/layouts.js
  kPageScript ${page}/page.js)
target_include_directories(opscope_present SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
opscope_layer(opscope_launch profiler/launch USES opscope_analysis opscope_messages)
opscope_layer(opscope_trials profiler/tuning/trials USES opscope_launch opscope_search
  PRIVATE nlohmann_json::nlohmann_json)

# The packages that a program's Python loads at start-up go into one folder.
foreach(folder capture/python/startup remedies/python tuning/python)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.py)
  foreach(file ${files})
    configure_file(${folder}/${file} ${PROJECT_BINARY_DIR}/share/opscope/python/startup/${file} COPYONLY)
  endforeach()
  install(DIRECTORY ${folder}/ DESTINATION share/opscope/python/startup PATTERN __pycache__ EXCLUDE)
endforeach()

add_subdirectory(cli)
if(TARGET onednn OR TARGET onednn_other)
  add_subdirectory(runner)
elseif(NOT SKBUILD)
  message(WARNING "There is no oneDNN, so the runner behind `opscope run` is not built")
endif()
