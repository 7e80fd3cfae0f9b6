# What users' builds see: the CMake package and pkg-config's file, in the build tree and installed; and the archives.

include(CMakePackageConfigHelpers)
set(package ${CULPRIT_STAGE}/lib/cmake/culprit)
list(JOIN CULPRIT_LINKER_OPTIONS " " linker_options)
list(JOIN CULPRIT_LINKER_OPTIONS "," linker_option_list)
configure_file(cmake/culprit-config.cmake.in ${package}/culprit-config.cmake @ONLY)
configure_file(cmake/culprit-instrument.cmake ${package}/culprit-instrument.cmake COPYONLY)
configure_file(cmake/culprit.pc.in ${CULPRIT_STAGE}/lib/pkgconfig/culprit.pc @ONLY)
write_basic_package_version_file(${package}/culprit-config-version.cmake COMPATIBILITY AnyNewerVersion)

# For a prefix whose include folder holds other packages too.
file(MAKE_DIRECTORY ${CULPRIT_STAGE}/lib/culprit/include)
file(CREATE_LINK ../../../include/culprit ${CULPRIT_STAGE}/lib/culprit/include/culprit SYMBOLIC)

# A project that adds this one as a subdirectory gets the same targets as one that finds it.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(${package}/culprit-config.cmake)
  add_dependencies(culprit::culprit culprit)
  add_dependencies(culprit::runtime culprit_runtime)
  return()
endif()

# The folders' names are fixed, because the tool finds the others from bin.
install(TARGETS culprit DESTINATION bin)
install(FILES ${CULPRIT_STAGE}/lib/libculprit.a ${CULPRIT_STAGE}/lib/libculprit_sim.a DESTINATION lib)
install(DIRECTORY include/culprit DESTINATION include)
install(DIRECTORY ${CULPRIT_STAGE}/lib/culprit ${CULPRIT_STAGE}/lib/cmake ${CULPRIT_STAGE}/lib/pkgconfig DESTINATION lib)
file(GLOB notices README.md LICENSE* NOTICE*)
install(FILES ${notices} DESTINATION share/doc/culprit)
install(DIRECTORY docs DESTINATION share/doc/culprit)
# The tool holds LLVM's code, and ships Clang's headers.
install(FILES /usr/share/doc/llvm-22-dev/copyright DESTINATION share/doc/culprit RENAME llvm-copyright OPTIONAL)

set(CPACK_GENERATOR TXZ DEB)
set(CPACK_PACKAGE_FILE_NAME culprit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The culprit developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A compiler launcher and a runtime library. They need the CUDA toolkit, 12 or later.")
include(CPack)
