# What is installed beside the programs, and the packages that `cpack` makes of it all.

include(CMakePackageConfigHelpers)
install(TARGETS opscope_annotations EXPORT opscope)
install(EXPORT opscope NAMESPACE opscope:: FILE opscope-config.cmake DESTINATION share/cmake/opscope)
write_basic_package_version_file(opscope-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/opscope-config-version.cmake DESTINATION share/cmake/opscope)
if(SKBUILD)
  return()
endif()
install(FILES README.md CHANGELOG.md DESTINATION share/doc/opscope)
install(DIRECTORY docs DESTINATION share/doc/opscope)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "op-level profiler for programs that run on oneDNN")
set(CPACK_PACKAGE_DESCRIPTION "opscope shows what each op costs, which layout conversions are waste,
how to remove them, and whether a change helped.")
set(CPACK_PACKAGE_CONTACT "The opscope project")
set(CPACK_STRIP_FILES ON)
# A second runner belongs to a oneDNN that only this machine has, so it is left out.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};opscope;Unspecified;/")
set(CPACK_COMPONENTS_UNSPECIFIED Unspecified)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME opscope)
# The viewer has a .deb of its own, so that a server needs no Qt.
if(TARGET opscope-gui)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};opscope;viewer;/")
  set(CPACK_COMPONENTS_VIEWER viewer)
  set(CPACK_DEBIAN_VIEWER_PACKAGE_NAME opscope-viewer)
  set(CPACK_DEBIAN_VIEWER_DESCRIPTION "This package has the desktop viewer behind `opscope view`.")
  set(CPACK_DEBIAN_VIEWER_PACKAGE_DEPENDS
    "opscope (= ${PROJECT_VERSION}), qt6-qpa-plugins, fonts-dejavu-core")
endif()
include(CPack)
