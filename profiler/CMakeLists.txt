add_subdirectory(capture)

opscope_layer(opscope_table profiler/table USES opscope_model
  PRIVATE simdjson::simdjson nlohmann_json::nlohmann_json)
opscope_layer(opscope_analysis profiler/analysis
  USES opscope_traces opscope_layouts Threads::Threads PRIVATE Boost::headers)
opscope_layer(opscope_remedies profiler/remedies USES opscope_model)
opscope_layer(opscope_messages profiler/messages
  USES opscope_layouts PRIVATE nlohmann_json::nlohmann_json)
opscope_layer(opscope_present profiler/present
  USES opscope_messages opscope_analysis opscope_remedies opscope_table)
opscope_layer(opscope_launch profiler/launch
  USES opscope_analysis opscope_messages opscope_remedies PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(cli)
if(TARGET onednn OR TARGET onednn_other)
  add_subdirectory(runner)
else()
  message(WARNING "There is no oneDNN, so the runner behind `opscope run` is not built")
endif()
