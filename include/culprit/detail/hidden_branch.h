// The text of a *hidden branch*: one asm statement that tests, and on failure records and leaves. Only device passes include it.
//
// A branch that nvcc could see would split the code round it. nvcc would then fuse other multiplications and additions than it
// does without the test, which changes results in their last bits.
//
//   asm volatile(CULPRIT_UNLESS_PASSED "call f, (%1);\n\t" CULPRIT_THEN_LEAVE :: "r"(is_bad), ...);
//
// PTX must declare `f` before assembly calls it, and nvcc does that only for the calls that it can see. It writes the functions
// whose addresses are in variables first, such as virtual ones. So a header with such an `f` calls it from a function whose
// address it puts in a variable, which comes before any of the user's.
#pragma once
#pragma GCC system_header

// Without this hint, ptxas merges the failing sides of a loop's tests, and the passing side then needs more instructions.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 13
#define CULPRIT_FREQUENCY(times) ".pragma \"frequency " #times "\";\n\t"
#else
#define CULPRIT_FREQUENCY(times)
#endif
#define CULPRIT_UNLESS_PASSED                                                                                          \
  "{\n\t"                                                                                                              \
  ".reg .pred passes;\n\t"                                                                                             \
  "setp.eq.u32 passes, %0, 0;\n\t"                                                                                     \
  "@passes bra passed;\n\t" CULPRIT_FREQUENCY(1)
#define CULPRIT_THEN_LEAVE                                                                                             \
  "exit;\n"                                                                                                            \
  "passed:\n\t" CULPRIT_FREQUENCY(100000) "}"
