// A site that cannot be instrumented gets a warning, which --strict promotes and -Werror does not.
// RUN: %culprit nvcc -c -Werror all-warnings %s -o %t.o 2>&1 | %check -DLEVEL=warning
// RUN: not %culprit --strict rewrite %s -o %t.out 2>&1 | %check -DLEVEL=error
// RUN: %culprit sites --json %s | %expect JSON
__global__ void kernel(int n) {
  // CHECK: left_alone.cu:[[#@LINE+2]]:10: [[LEVEL]]: culprit: trap left alone: the trap is one of several instructions
  // CHECK-NEXT: {{^}}  if (n) asm(
  if (n) asm("membar.gl; trap;");
  // CHECK-NEXT: ^
  // JSON: "status": "left_alone",
  // JSON-NEXT: "reason": "the trap is one of several
  // JSON: "status": "instrumented"
  __trap();
}
