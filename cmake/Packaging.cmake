# What is installed beside the programs, and the packages that `cpack` makes of it all.

include(CMakePackageConfigHelpers)
install(TARGETS opscope_annotations EXPORT opscope)
install(EXPORT opscope NAMESPACE opscope:: FILE opscope-config.cmake DESTINATION share/cmake/opscope)
write_basic_package_version_file(opscope-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/opscope-config-version.cmake DESTINATION share/cmake/opscope)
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
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(TARGET opscope-gui)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
endif()
include(CPack)
