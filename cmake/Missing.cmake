# Stops with the command that installs these Debian packages, if there are any.
function(opscope_stop_for_missing)
  if(NOT ARGN)
    return()
  endif()
  list(JOIN ARGN " " packages)
  if("libzydis-dev" IN_LIST ARGN)
    set(note "Where there is no Zydis 4, give pip `--config-settings=cmake.define.OPSCOPE_PATCHING=OFF`. \
A static oneDNN is then recorded by its log.")
  endif()
  # CMake does not wrap an indented line.
  message(FATAL_ERROR "opscope cannot be built without some system packages. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${packages}\n" "Elsewhere, install their equivalents. ${note}")
endfunction()
