add_library(opscope_layouts STATIC
  activation_causes.cpp
  conversions.cpp
  dataflow.cpp
  layout.cpp
  names.cpp
  planner.cpp
  replay_script.cpp)
target_link_libraries(opscope_layouts PUBLIC opscope_traces)
