add_library(opscope_traces STATIC
  descriptor.cpp
  importers/capture_notes.cpp
  importers/chrome_trace.cpp
  importers/compiled_code.cpp
  importers/csv_cells.cpp
  importers/input.cpp
  importers/lines.cpp
  importers/load.cpp
  importers/mxnet_table.cpp
  importers/openvino_counters.cpp
  importers/own_csv.cpp
  importers/paddle_table.cpp
  importers/pytorch_table.cpp
  importers/spool.cpp
  importers/tables.cpp
  importers/verbose_log.cpp
  importers/verbose_record.cpp
  memory.cpp
  nesting.cpp
  output_file.cpp
  problem_shape.cpp
  results/csv_writer.cpp
  results/display.cpp
  results/json_writer.cpp
  results/markdown_writer.cpp
  results/result.cpp
  results/result_file.cpp
  results/terminal.cpp
  results/text_writer.cpp
  statistics.cpp
  steps/inferred.cpp
  steps/lane.cpp
  steps/marked.cpp
  steps/repetition.cpp
  steps/signatures.cpp
  steps/steps.cpp
  text.cpp
  totals.cpp
  trace.cpp
  trace_file_reader.cpp
  trace_file_writer.cpp)
# At -O2 GCC 12 vectorises no loop whose length it does not know, and the readers are made of those.
target_compile_options(opscope_traces PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
target_compile_definitions(opscope_traces PRIVATE ZLIB_CONST)
target_link_libraries(opscope_traces
  PUBLIC opscope_settings fmt::fmt
  PRIVATE ZLIB::ZLIB PkgConfig::zstd simdjson::simdjson)
target_include_directories(opscope_traces SYSTEM PRIVATE ${FCCP_INCLUDE_DIR})
