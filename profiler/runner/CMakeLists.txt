find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(opscope_kernels OBJECT
  ops/activations.cpp
  ops/arithmetic.cpp
  ops/batch_norm.cpp
  ops/convolution.cpp
  ops/indexing.cpp
  ops/logic.cpp
  ops/loops.cpp
  ops/matrix.cpp
  ops/movement.cpp
  ops/normalization.cpp
  ops/op.cpp
  ops/pooling.cpp
  ops/quantization.cpp
  ops/reduction.cpp
  ops/resize.cpp
  ops/selection.cpp
  ops/shapes.cpp
  ops/window.cpp
  training/variables.cpp)
opscope_show_folder(opscope_kernels PRIVATE profiler/runner)
target_link_libraries(opscope_kernels PRIVATE opscope_layouts OpenMP::OpenMP_CXX)
# The reference kernels are the "before" of a comparison, so they get a fair compiler.
target_compile_options(opscope_kernels PRIVATE
  "$<$<CONFIG:Release>:-O3;-fno-math-errno;-fno-trapping-math;-ffp-contract=fast>")

# All that does not depend on oneDNN, built once for every runner.
add_library(opscope_models STATIC
  engine/bound_graph.cpp
  engine/empty_tensors.cpp
  engine/evaluation.cpp
  engine/fusion.cpp
  engine/int8.cpp
  engine/patterns.cpp
  measuring/recorded_spec.cpp
  model/builtin_models.cpp
  model/feeds.cpp
  model/graph.cpp
  model/onnx_file.cpp
  model/tensor.cpp
  model/tensor_file.cpp
  request.cpp
  training/backward.cpp
  training/data_set.cpp
  training/loss.cpp
  $<TARGET_OBJECTS:opscope_kernels>)
opscope_show_folder(opscope_models PUBLIC profiler/runner)
target_link_libraries(opscope_models
  PUBLIC opscope_traces opscope_layouts opscope_messages OpenMP::OpenMP_CXX
  PRIVATE onnx_proto protobuf::libprotobuf)

# These call the engine without seeing oneDNN, so they too are built once.
add_library(opscope_runner_commands OBJECT
  commands/commands.cpp
  commands/measure.cpp
  commands/run.cpp
  commands/train.cpp
  commands/trainer.cpp
  commands/verify.cpp
  main.cpp
  measuring/measurement_cache.cpp)
target_link_libraries(opscope_runner_commands PUBLIC opscope_models opscope_annotations)

function(add_runner name library)
  add_executable(${name}
    engine/attributes.cpp
    engine/compiler.cpp
    engine/descs.cpp
    engine/layout_requests.cpp
    engine/library.cpp
    engine/placement.cpp
    engine/primitives.cpp
    engine/program.cpp
    measuring/layout_costs.cpp
    measuring/plan.cpp
    measuring/race.cpp
    measuring/replay.cpp
    session.cpp)
  target_link_libraries(${name} PRIVATE opscope_runner_commands ${library})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} RUNTIME DESTINATION bin ${ARGN})
endfunction()

if(TARGET onednn)
  add_runner(opscope-runner onednn)
endif()
if(TARGET onednn_other)
  add_runner(opscope-runner-other onednn_other COMPONENT other_runner)
endif()
