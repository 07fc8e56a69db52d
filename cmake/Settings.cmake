set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# -O3 costs build time and gains nothing outside the numeric kernels, which ask for it themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The build tree is laid out like an installation, so programs find their parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# What every target shares, also one that runs inside another program and so takes no sanitizer.
add_library(opscope_base INTERFACE)
target_compile_definitions(opscope_base INTERFACE OPSCOPE_VERSION="${PROJECT_VERSION}")
target_compile_options(opscope_base INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${OPSCOPE_WERROR}>:-Werror>
  # GCC 12 warns wrongly of overlap in `"text" + std::string` (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

add_library(opscope_settings INTERFACE)
target_link_libraries(opscope_settings INTERFACE opscope_base)
if(OPSCOPE_SANITIZERS)
  target_compile_options(opscope_settings INTERFACE
    -fsanitize=${OPSCOPE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_definitions(opscope_settings INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(opscope_settings INTERFACE -fsanitize=${OPSCOPE_SANITIZERS})
endif()
if(OPSCOPE_FUZZERS)
  target_compile_options(opscope_settings INTERFACE -fsanitize=fuzzer-no-link)
  target_compile_definitions(opscope_settings INTERFACE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

# Makes the library `name` from the sources of a folder. It can include only that folder and the
# layers that it USES: each layer's include root holds a link to its own folder and nothing else.
function(opscope_layer name folder)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  opscope_show_folder(${name} PUBLIC ${folder})
  target_link_libraries(${name} PUBLIC opscope_settings ${layer_USES} PRIVATE ${layer_PRIVATE})
endfunction()

# Lets a target include a folder or a file, by its path from the top of the source.
function(opscope_show_folder target scope path)
  string(MAKE_C_IDENTIFIER ${path} root)
  set(root ${PROJECT_BINARY_DIR}/layers/${root})
  get_filename_component(parent ${root}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/${path} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()
