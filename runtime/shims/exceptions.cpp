// The code that builds and throws exceptions, compiled once for libstdc++'s default layout. See culprit/detail/raise.h.
#include "culprit/detail/raise.h"

#define CULPRIT_RAISE_LINKAGE
#include "culprit/detail/exceptions.h"
