# A wheel installs this file as culprit-config.cmake in the environment's share/cmake/culprit, where find_package(culprit) looks if
# the environment's bin is on the PATH. The package itself is among Python's.
file(GLOB _culprit_found "${CMAKE_CURRENT_LIST_DIR}/../../../lib*/python3*/*-packages/culprit/lib/cmake/culprit")
list(POP_FRONT _culprit_found _culprit_package)
include("${_culprit_package}/culprit-config.cmake")
unset(_culprit_found)
unset(_culprit_package)
