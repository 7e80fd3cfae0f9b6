// A failure goes to the host thread that launched the kernel, on whatever stream.
// RUN: %scenarios --default-stream per-thread %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent %t
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t
#include "threads.h"
