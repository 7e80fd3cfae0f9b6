// Compiled to an image that own_kernels.cpp embeds, beside the same kernels as PTX.

extern "C" __global__ void culprit_end_context() { __trap(); }

extern "C" __global__ void culprit_stamp(volatile unsigned long long* stamp, unsigned long long launch) {
  unsigned long long grid_id;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid_id));
  stamp[1] = grid_id;
  __threadfence_system();
  stamp[0] = launch;
}
