// Baseline: a bare trap. The cheapest check there is, and it says nothing of what failed.
#pragma once

#undef assert
#define assert(condition) ((condition) ? (void)0 : __trap())
