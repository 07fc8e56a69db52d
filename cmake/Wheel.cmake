# The libraries of a wheel, which may need only glibc and the C++ runtime once it is built.

# Makes `target` from the system's package. A static library is linked in, and a shared one is
# copied beside the recorder. Without a LIBRARY it has only headers.
function(opscope_take_along target package)
  cmake_parse_arguments(PARSE_ARGV 2 its "" "LIBRARY" "HEADERS;DEFINES")
  string(MAKE_C_IDENTIFIER ${target} name)
  list(GET its_HEADERS 0 header)
  find_path(${name}_INCLUDE_DIR ${header})
  if(its_LIBRARY)
    find_library(${name}_LIBRARY NAMES lib${its_LIBRARY}.a ${its_LIBRARY})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (its_LIBRARY AND NOT ${name}_LIBRARY))
    set(missing_packages ${missing_packages} ${package} PARENT_SCOPE)
    return()
  endif()

  # Only its own headers: the C library's beside them would override those of an older sysroot.
  set(headers ${PROJECT_BINARY_DIR}/taken/${name})
  file(MAKE_DIRECTORY ${headers})
  foreach(path ${its_HEADERS})
    string(REGEX REPLACE "/.*" "" top ${path})
    file(CREATE_LINK ${${name}_INCLUDE_DIR}/${top} ${headers}/${top} SYMBOLIC)
  endforeach()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
  target_compile_definitions(${target} INTERFACE ${its_DEFINES})
  target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})

  if(its_LIBRARY AND NOT ${name}_LIBRARY MATCHES "\\.a$")
    file(REAL_PATH ${${name}_LIBRARY} file)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "SONAME +([^\n]+)" soname "${facts}")
    install(FILES ${file} DESTINATION lib/opscope RENAME ${CMAKE_MATCH_1})
  endif()
  opscope_take_licence(${package} ${${name}_INCLUDE_DIR}/${header})
endfunction()

# Ships the licence of the Debian package that owns `file`, and the common texts that it refers to.
function(opscope_take_licence package file)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX REPLACE ":.*" "" owner "${owner}")
  if(NOT EXISTS /usr/share/doc/${owner}/copyright)
    message(STATUS "No licence found for ${file}; add it before you pass this wheel on")
    return()
  endif()
  file(REAL_PATH /usr/share/doc/${owner}/copyright licence)
  string(REGEX REPLACE "-dev$" ".txt" name ${package})
  install(FILES ${licence} DESTINATION share/licenses RENAME ${name})
  file(READ ${licence} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/Apache-2.0" common "${text}")
  if(common)
    install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION share/licenses)
  endif()
endfunction()

option(OPSCOPE_FMT_HEADER_ONLY "Compile more slowly, and do without the system's libfmt" OFF)
if(OPSCOPE_FMT_HEADER_ONLY)
  opscope_take_along(fmt::fmt libfmt-dev HEADERS fmt/format.h DEFINES FMT_HEADER_ONLY)
else()
  opscope_take_along(fmt::fmt libfmt-dev HEADERS fmt/format.h LIBRARY fmt)
endif()
opscope_take_along(ZLIB::ZLIB zlib1g-dev HEADERS zlib.h zconf.h LIBRARY z)
opscope_take_along(PkgConfig::zstd libzstd-dev HEADERS zstd.h zstd_errors.h LIBRARY zstd)
opscope_take_along(PkgConfig::utf8proc libutf8proc-dev HEADERS utf8proc.h LIBRARY utf8proc)
opscope_take_along(Boost::program_options libboost-program-options-dev
  HEADERS boost/program_options.hpp LIBRARY boost_program_options)
opscope_take_along(simdjson::simdjson libsimdjson-dev
  HEADERS simdjson.h LIBRARY simdjson DEFINES SIMDJSON_THREADS_ENABLED=1)
opscope_take_along(nlohmann_json::nlohmann_json nlohmann-json3-dev HEADERS nlohmann/json.hpp)
# Shared, because its licence (LGPL) wants it replaceable.
opscope_take_along(libcsv libcsv-dev HEADERS csv.h LIBRARY libcsv.so)
if(OPSCOPE_PATCHING)
  # That header is new in Zydis 4.
  opscope_take_along(Zydis::Zydis libzydis-dev HEADERS Zydis/Encoder.h Zycore LIBRARY Zydis)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  opscope_take_along(PkgConfig::unwind libunwind-dev
    HEADERS libunwind.h libunwind-x86_64.h libunwind-common.h libunwind-dynamic.h LIBRARY unwind-x86_64)
  opscope_take_along(lzma liblzma-dev HEADERS lzma.h LIBRARY lzma)
endif()
if(TARGET PkgConfig::unwind AND TARGET lzma)
  target_link_libraries(PkgConfig::unwind INTERFACE ${lzma_LIBRARY} Threads::Threads)
  # Debian's archive is not position-independent, and its shared library needs glibc 2.34. The other
  # half of libunwind would replace the C++ runtime's own unwinder, and only unw_resume needs it.
  target_link_options(PkgConfig::unwind INTERFACE -no-pie LINKER:--defsym=_Ux86_64_setcontext=0)
endif()
if(TARGET Boost::program_options)
  add_library(Boost::headers INTERFACE IMPORTED)
  target_include_directories(Boost::headers INTERFACE ${PROJECT_BINARY_DIR}/taken/Boost__program_options)
endif()

# The older kind of run path, which LD_LIBRARY_PATH does not override.
add_link_options(LINKER:--disable-new-dtags)
