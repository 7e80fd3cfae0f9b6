// RUN: %culprit sites %s | %check --implicit-check-not "trap in"
// RUN: %rewritten %s | %expect TEXT
__global__ void kernel(int n, int* p) {
  // CHECK: traps.cu:[[#@LINE+2]]:{{[0-9]+}}: trap in kernel{{$}}
  // TEXT: if (n == 0) culprit_trap_{{[0-9]+}}();
  if (n == 0) __trap();
  // CHECK: traps.cu:[[#@LINE+1]]:{{[0-9]+}}: trap in kernel{{$}}
  if (n == 1) __builtin_trap();
  // CHECK: traps.cu:[[#@LINE+1]]:{{[0-9]+}}: trap in kernel{{$}}
  if (n == 2) __asm__ __volatile__("trap;"); else n = 3;
  // CHECK: traps.cu:[[#@LINE+1]]:{{[0-9]+}}: trap in kernel{{$}}
  if (n == 4) *(volatile int*)NULL = 0;
  // TEXT: {{^}}  *p = 0;
  *p = 0;
  // TEXT: {{^}}  asm("membar.gl;");
  asm("membar.gl;");
}

// TEXT: void on_host() { __builtin_trap(); }
void on_host() { __builtin_trap(); }
