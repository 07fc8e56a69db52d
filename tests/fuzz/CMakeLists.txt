include_directories(${PROJECT_SOURCE_DIR})
# One program under a name per reader; the name chooses the reader.
add_executable(fuzz_readers readers.cpp)
target_link_libraries(fuzz_readers PRIVATE opscope_present opscope_models PkgConfig::zstd -fsanitize=fuzzer)
foreach(reader trace log table json csv onnx npy idx
        benchdnn breakdown openvino paddle tflite timeline zendnn graph)
  add_custom_command(TARGET fuzz_readers POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink fuzz_readers ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fuzz_${reader})
endforeach()
