// Picks how `assert` is implemented. With no CHECKS_* macro it is the native one: the source that culprit is given.
//
// Two baselines hand their kernels extra parameters. For them, functions that assert end their parameters with
// CHECK_PARAMS, calls end with CHECK_ARGS, a class whose operators assert has CHECK_MEMBERS, and a `launch_check` goes round
// each launch. Otherwise all of these are empty.
#pragma once

#include "harness.h"

#include <cassert>

#if defined(CHECKS_PYTORCH)
#include "checks_pytorch.h"
#elif defined(CHECKS_STATUS)
#include "checks_status.h"
#else

#if defined(CHECKS_TRAP)
#include "checks_trap.h"
#endif

#define CHECK_PARAMS
#define CHECK_ARGS
#define CHECK_MEMBERS
#define CHECK_LAUNCH_ARGS(check)

struct launch_check {
  launch_check(dim3, cudaStream_t) {}
  void finish() const {}
};

#endif
