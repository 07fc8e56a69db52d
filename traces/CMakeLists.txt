opscope_layer(opscope_support traces/support USES fmt::fmt
  PRIVATE ZLIB::ZLIB PkgConfig::zstd PkgConfig::utf8proc Iconv::Iconv)
opscope_layer(opscope_model traces/model USES opscope_support)
opscope_layer(opscope_frameworks traces/frameworks USES opscope_model)
opscope_layer(opscope_steps traces/steps USES opscope_model)
opscope_layer(opscope_file traces/file USES opscope_model PRIVATE ZLIB::ZLIB PkgConfig::zstd)
opscope_layer(opscope_importers traces/importers
  USES opscope_frameworks opscope_steps opscope_file PRIVATE simdjson::simdjson libcsv $<TARGET_NAME_IF_EXISTS:PkgConfig::unwind>)

add_library(opscope_traces INTERFACE)
target_link_libraries(opscope_traces INTERFACE opscope_importers)

foreach(layer support model steps file importers)
  # At -O2 GCC 12 vectorises no loop whose length it does not know, and the readers are made of those.
  target_compile_options(opscope_${layer} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
  target_compile_definitions(opscope_${layer} PRIVATE ZLIB_CONST)
endforeach()
