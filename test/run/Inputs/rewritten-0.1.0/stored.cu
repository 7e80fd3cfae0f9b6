/* Rewritten by culprit. Edit the original. */
#include "culprit_unit.h"
#line 1 "stored.cu"
#include <cassert>
#include <cstdio>
#include <culprit/culprit.h>

struct code {
  int value;
};

__device__ void give_up() { culprit_trap_3(); }

__global__ void fail_by(int way, int* p, int n) {
  __shared__ int tile[4];
  extern __shared__ int arena[];
  if (way == 0) culprit_assert_4(n < 2);
  if (way == 1) culprit_assert_5(!n);
  for (int i = 0; way == 2 && i < n; ++i) culprit_assert_6(CULPRIT_IN(in_allocation, 0x600cfb46526571b5, 0, p)[0]);
  if (way == 3) culprit_assert_7(n < 2, "n is %d", n);
  if (way == 4) (culprit_call_1 give_up());
  if (way == 5) *(CULPRIT_IN(in_allocation, 0x4041ae961c25249, 0, p) + n) = tile[0] + CULPRIT_IN(in_dynamic_shared, 0x3164cc6611c65dbf, 0, arena)[0];
  if (way == 6) CULPRIT_IN(in_array, 0xffa5ca7eb9ba32dd, 0, tile)[n] = 1;
  if (way == 7) atomicAdd(CULPRIT_IN(in_allocation, 0x2a253d217f622115, 0, p) + n, CULPRIT_IN(in_dynamic_shared, 0xc2a096ac33aade25, 0, arena)[n]);
  if (way == 8) culprit_throw_2( code{n});
}

int main() {
  int* p = nullptr;
  culprit::detail::checked(cudaMalloc(&p, 8), 0xd5525fdb90def437);
  culprit::detail::checked(cudaMemset(p, 0, 8), 0x1ef772f580ace273);
  for (int way = 0; way < 9; ++way) {
    try {
      (fail_by<<<1, 1, 4>>>(way, p, 5), culprit::detail::launched(0xac52d7bd14a6fadd));
      culprit::detail::waited((culprit::detail::waiting(), cudaDeviceSynchronize()), 0x97a5a0029d53069f);
    } catch (const culprit::error& error) {
      std::printf("%s at line %u\n", error.report().type.c_str(), error.report().line);
    } catch (const code& thrown) {
      std::printf("code %d\n", thrown.value);
    }
  }
}


CULPRIT_THROWN_TYPE(0x92dbdf94d49298c3, "code", ::code)
