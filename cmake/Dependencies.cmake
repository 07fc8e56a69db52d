find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
find_package(simdjson REQUIRED)
find_path(FCCP_INCLUDE_DIR libfccp/csv.h REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Makes the target `name` from the oneDNN under `prefix`, or from the system's if that is empty.
# oneDNN's own CMake package is not used: it can be loaded only once, and Debian's needs OpenCL.
function(opscope_import_onednn name prefix)
  if(prefix)
    set(where PATHS ${prefix} NO_DEFAULT_PATH)
  endif()
  find_path(${name}_INCLUDE_DIR oneapi/dnnl/dnnl.hpp ${where} PATH_SUFFIXES include)
  find_library(${name}_LIBRARY dnnl ${where} PATH_SUFFIXES lib lib64)
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
    if(prefix)
      # It may need a newer C++ runtime than the compiler's, and finds that beside itself when run.
      target_link_options(${name} INTERFACE LINKER:--allow-shlib-undefined)
    endif()
  elseif(prefix)
    message(FATAL_ERROR "There is no oneDNN under ${prefix}")
  endif()
endfunction()

set(OPSCOPE_OTHER_ONEDNN "" CACHE PATH "The prefix of a second oneDNN to build and test against")
opscope_import_onednn(onednn "")
if(OPSCOPE_OTHER_ONEDNN)
  opscope_import_onednn(onednn_other ${OPSCOPE_OTHER_ONEDNN})
endif()
