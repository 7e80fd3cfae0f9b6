# Packs an installation with its tests, and with what runs them on a machine that has a CUDA toolkit but no LLVM.
# Run as a script by the target `bundle`, with SOURCE, BUILD, NAME and TOOLS set.

set(root ${BUILD}/bundle/${NAME})
file(REMOVE_RECURSE ${BUILD}/bundle)
execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${root} --strip OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${SOURCE}/test ${SOURCE}/examples ${SOURCE}/bench ${SOURCE}/docs ${SOURCE}/README.md DESTINATION ${root} PATTERN __pycache__ EXCLUDE)
file(COPY_FILE ${SOURCE}/cmake/run_tests.sh ${root}/run-tests)

find_path(lit_parent lit/main.py HINTS ${TOOLS}/../utils/lit NO_DEFAULT_PATH)
if(NOT lit_parent)
  execute_process(COMMAND python3 -c "import lit; print(lit.__path__[0] + '/..', end='')"
    OUTPUT_VARIABLE lit_parent COMMAND_ERROR_IS_FATAL ANY)
endif()
file(COPY ${lit_parent}/lit DESTINATION ${root}/tools PATTERN __pycache__ EXCLUDE)

# Each tool starts through a script that finds its libraries.
foreach(name FileCheck count not split-file)
  find_program(path_of_${name} ${name} HINTS ${TOOLS} REQUIRED)
  file(REAL_PATH ${path_of_${name}} program)
  file(COPY ${program} DESTINATION ${root}/tools/libexec)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z|zstd)\\.so)")
  file(COPY ${libraries} DESTINATION ${root}/tools/libexec FOLLOW_SYMLINK_CHAIN)
  file(CONFIGURE OUTPUT ${root}/tools/bin/${name} @ONLY CONTENT [[#!/bin/sh
here=${0%/*}/../libexec
LD_LIBRARY_PATH=$here${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$here/@name@" "$@"
]])
  file(CHMOD ${root}/tools/bin/${name} PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endforeach()

set(archive ${SOURCE}/dist/${NAME}.tar.xz)
file(MAKE_DIRECTORY ${SOURCE}/dist)
execute_process(COMMAND tar --create --use-compress-program "xz -T0" --file ${archive} ${NAME}
  WORKING_DIRECTORY ${BUILD}/bundle COMMAND_ERROR_IS_FATAL ANY)
file(SIZE ${archive} bytes)
math(EXPR megabytes "(${bytes} + 999999) / 1000000")
if(megabytes GREATER_EQUAL 40)
  message(FATAL_ERROR "${archive} has ${megabytes} MB, and the limit is 40")
endif()
message(STATUS "${archive}: ${megabytes} MB")
