set(python_folder share/opscope/python)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} opscope/*.py opscope/py.typed)
foreach(file ${package_files})
  configure_file(${file} ${PROJECT_BINARY_DIR}/${python_folder}/${file} COPYONLY)
endforeach()
install(FILES ${package_files} DESTINATION ${python_folder}/opscope)

# The marks alone, for copying beside a program. Python prefers the package to it.
configure_file(opscope/marks.py ${PROJECT_BINARY_DIR}/${python_folder}/opscope.py COPYONLY)
install(FILES opscope/marks.py DESTINATION ${python_folder} RENAME opscope.py)

if(NOT SKBUILD)
  # Under /usr, this is where Debian's Python looks.
  file(CREATE_LINK ../../../${python_folder}/opscope ${CMAKE_CURRENT_BINARY_DIR}/opscope SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opscope DESTINATION lib/python3/dist-packages)
endif()
