# What users' builds see: the CMake package, pkg-config's file and the Python package, in the build tree and installed; and the
# archives.

include(CMakePackageConfigHelpers)
set(package ${CULPRIT_STAGE}/lib/cmake/culprit)
list(JOIN CULPRIT_LINKER_OPTIONS " " linker_options)
list(JOIN CULPRIT_LINKER_OPTIONS "," linker_option_list)
configure_file(cmake/culprit-config.cmake.in ${package}/culprit-config.cmake @ONLY)
configure_file(cmake/culprit-instrument.cmake ${package}/culprit-instrument.cmake COPYONLY)
configure_file(cmake/culprit-simulator.cmake ${package}/culprit-simulator.cmake COPYONLY)
configure_file(cmake/culprit.pc.in ${CULPRIT_STAGE}/lib/pkgconfig/culprit.pc @ONLY)
write_basic_package_version_file(${package}/culprit-config-version.cmake COMPATIBILITY AnyNewerVersion)

# For a prefix whose include folder holds other packages too.
file(MAKE_DIRECTORY ${CULPRIT_STAGE}/lib/culprit/include)
file(CREATE_LINK ../../../include/culprit ${CULPRIT_STAGE}/lib/culprit/include/culprit SYMBOLIC)

# For PYTHONPATH. A wheel has the package in its usual place instead.
file(GLOB python_files CONFIGURE_DEPENDS python/culprit/*.py python/culprit/py.typed)
file(MAKE_DIRECTORY ${CULPRIT_STAGE}/lib/culprit/python/culprit)
foreach(file IN LISTS python_files)
  configure_file(${file} ${CULPRIT_STAGE}/lib/culprit/python/culprit/ COPYONLY)
endforeach()

# A project that adds this one as a subdirectory gets the same targets as one that finds it.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(${package}/culprit-config.cmake)
  add_dependencies(culprit::culprit culprit)
  add_dependencies(culprit::runtime culprit_runtime culprit_sim)
  return()
endif()

# The folders' names are fixed, because the tool finds the others from bin.
install(TARGETS culprit DESTINATION bin)
get_property(simulators GLOBAL PROPERTY CULPRIT_SIMULATORS)
install(TARGETS culprit_runtime ${simulators} DESTINATION lib)
install(DIRECTORY include/culprit DESTINATION include)
install(TARGETS culprit_preload culprit_python DESTINATION lib/culprit)
install(DIRECTORY ${CULPRIT_STAGE}/lib/culprit ${CULPRIT_STAGE}/lib/cmake ${CULPRIT_STAGE}/lib/pkgconfig DESTINATION lib
  PATTERN *.so EXCLUDE PATTERN __pycache__ EXCLUDE)
# conda-forge's compiler adds its own library folder to the search path of all that it links.
install(CODE [[
  foreach(file bin/culprit lib/culprit/libculprit_preload.so lib/culprit/libculprit_python.so)
    file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${file}")
  endforeach()]])
if(SKBUILD)
  set(forwarding ${SKBUILD_DATA_DIR}/share/cmake/culprit)
  install(FILES packaging/forward-to-wheel.cmake RENAME culprit-config.cmake DESTINATION ${forwarding}
    COMPONENT wheel EXCLUDE_FROM_ALL)
  install(FILES ${package}/culprit-config-version.cmake DESTINATION ${forwarding} COMPONENT wheel EXCLUDE_FROM_ALL)
endif()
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
if(NOT CPACK_DEBIAN_PACKAGE_DEPENDS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A compiler launcher and a runtime library. They need the CUDA toolkit, 12 or later.")
include(CPack)
