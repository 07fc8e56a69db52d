include_directories(${PROJECT_SOURCE_DIR})
find_package(benchmark REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(write_large_trace write_large_trace.cpp)
target_link_libraries(write_large_trace PRIVATE opscope_traces)

add_executable(tuning_simulation tuning_simulation.cpp)
target_link_libraries(tuning_simulation PRIVATE opscope_trials)

if(TARGET opscope_viewer)
  add_executable(timeline_benchmark timeline_benchmark.cpp)
  target_link_libraries(timeline_benchmark PRIVATE opscope_viewer benchmark::benchmark)
endif()

foreach(library onednn onednn_other)
  if(TARGET ${library})
    add_executable(tiny_primitive_${library} tiny_primitive.cpp)
    target_link_libraries(tiny_primitive_${library} PRIVATE opscope_base ${library})
  endif()
endforeach()

foreach(name count_allocations static_primitive)
  add_library(${name} MODULE ${name}.c)
  target_link_libraries(${name} PRIVATE opscope_base ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_executable(repeated_work repeated_work.cpp)
target_link_libraries(repeated_work PRIVATE opscope_base opscope_annotations onednn)
