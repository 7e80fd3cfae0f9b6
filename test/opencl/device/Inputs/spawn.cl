#define SPAWN(range, body) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, range, body)

kernel void direct(global int* out, int group) {
  const ndrange_t range = ndrange_1D(8192, group);
  out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, range, ^{ atomic_inc(out + 1); });
}

kernel void by_macro(global int* out, int group) {
  void (^count)(void) = ^{ atomic_inc(out + 1); };
  out[0] = SPAWN(ndrange_1D(8192, group), count);
}
