// Under --use_fast_math, nvcc makes one instruction of a square root and a division. It still does so with checks.
// RUN: %culprit --strict --nan --inf nvcc --use_fast_math -ptx %s -o %t.ptx && %check < %t.ptx
// CHECK: rsqrt.approx
__global__ void normalise(float* values) { values[0] = 1.0f / sqrtf(values[1] + 1e-5f); }
