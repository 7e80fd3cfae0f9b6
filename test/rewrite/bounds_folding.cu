// Accesses of local arrays whose checks must not reach the PTX. Where a kernel unrolls many, they would take minutes to compile.
// RUN: %culprit --strict --bounds nvcc -arch=sm_90 -ptx %s -o %t.ptx
// RUN: %check < %t.ptx
// RUN: %culprit --bounds sites %s | %check --check-prefix=SITES --implicit-check-not "bounds in constant_offsets"
__device__ void mix(unsigned* state) {
#pragma unroll
  for (int round = 0; round < 4; ++round) state[round] += state[(round + 1) % 4] * 3;
}
__device__ void mix_twice(unsigned* state) {
  constexpr void (*step)(unsigned*) = mix;
  unsigned* const rest = state + 1;
  step(state);
  step(rest);
}

// CHECK-LABEL: .entry through_parameters(
// CHECK-NOT: culprit_record_access
// CHECK: ret;
extern "C" __global__ void through_parameters() {
  unsigned state[5] = {threadIdx.x, 1, 2, 3, 4};
  mix_twice(state);
  asm volatile("" ::"r"(state[0] ^ state[3]));
}

// The same function is still checked for a caller that passes global memory.
// CHECK-LABEL: .entry on_global_memory(
// CHECK: culprit_record_access
extern "C" __global__ void on_global_memory(unsigned* state) { mix(state); }

__device__ float constant_offsets(float2 (&pairs)[4]) {
  const float2 first = *&pairs[0];
  return first.x + (&pairs[1])->y + (&pairs[1])[2].x + (*(pairs + 2)).x;
}

__device__ float past_the_end(float2 (&pairs)[4]) {
  // SITES: bounds in past_the_end: (&pairs[3])[1]{{$}}
  const float last = (&pairs[3])[1].x;
  // SITES: bounds in past_the_end: (&pairs[0])[-1]{{$}}
  return last + (&pairs[0])[-1].x;
}
