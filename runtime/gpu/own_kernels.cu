// The engine's own kernels. They are compiled to an image that driver.cpp embeds, beside the same kernels as PTX.

/// Ends the context.
extern "C" __global__ void culprit_trap() { __trap(); }

/// See runtime/launches/stamps.h.
extern "C" __global__ void culprit_stamp(volatile unsigned long long* stamp) {
  unsigned long long grid_id;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid_id));
  *stamp = grid_id;
  __threadfence_system();
}

/// Runs for as long as `word` is `closed`. Then it ends, or traps if every bit of the word is set.
extern "C" __global__ void culprit_gate(const volatile unsigned* word, unsigned closed) {
  unsigned seen;
  do seen = *word;
  while (seen == closed);
  if (seen == ~0U) __trap();
}
