// The host's calls in a report, with their files and lines.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %scenarios -g -O2 %s -o program
// RUN: ./program
#include "scenario.h"

#include <algorithm>
#include <cassert>
#include <csignal>

__global__ void fails(int n) { assert(n < 0); }

// The statements after the calls keep them from being tail calls, which leave no frame.
static volatile int steps_done;

__attribute__((always_inline)) inline void launch_it() {
  fails<<<1, 1>>>(3); // the launch
  steps_done = 1;
}
__attribute__((noinline)) void take_step() {
  launch_it(); // the inlined call
  steps_done = 2;
}
__attribute__((noinline)) void train() {
  take_step(); // the outer call
  steps_done = 3;
}

static std::vector<culprit::caller> in_this_file(std::vector<culprit::caller> calls) {
  const auto is_elsewhere = [](const culprit::caller& call) {
    return call.file.find("host_lines.cu") == std::string::npos;
  };
  calls.erase(std::remove_if(calls.begin(), calls.end(), is_elsewhere), calls.end());
  return calls;
}

static void expect_lines_of_training(const culprit::failure_report& report) {
  const auto calls = in_this_file(report.callers);
  EXPECT_AT(calls.at(0), "// the launch");
  EXPECT_AT(calls.at(1), "// the inlined call");
  EXPECT_AT(calls.at(2), "// the outer call");
  EXPECT_EQ(calls[0].function, "launch_it");
  EXPECT_EQ(calls[0].address, calls[1].address);
  EXPECT(calls[0].side == culprit::call_side::host && report.noticed_by.empty());
}

SCENARIO(a_launch_has_the_calls_that_made_it) {
  const auto report = RAISED(assertion_error, train());
  expect_lines_of_training(report);
  EXPECT_HAS(culprit::to_json(report), R"("side":"host")");
}

__attribute__((noinline)) void collect() {
  cudaDeviceSynchronize(); // the wait
  steps_done = 4;
}

SCENARIO(a_wait_is_not_passed_off_as_the_launch) {
  culprit::configure("check=deferred:on_error=return");
  train();
  culprit::configure("on_error=throw");
  // On a GPU the kernel may fail so soon that the launch itself reports it.
  const bool was_noticed_at_launch = static_cast<bool>(culprit::last_report());
  const auto report = RAISED(assertion_error, collect());
  if (was_noticed_at_launch) return expect_lines_of_training(report);
  EXPECT(report.callers.empty());
  EXPECT_AT(in_this_file(report.noticed_by).at(0), "// the wait");
  EXPECT_HAS(report.message, "noticed later, in these host calls, innermost first:\n    collect at ");
}

__attribute__((noinline)) void choose_device() {
  cudaSetDevice(99); // the failed call
  steps_done = 5;
}
__attribute__((noinline)) void validate() {
  culprit::assert_arg(false); // the library's check
  steps_done = 6;
}

SCENARIO(failed_calls_and_the_librarys_checks_have_lines) {
  EXPECT_AT(in_this_file(RAISED(device_not_found, choose_device()).callers).at(0), "// the failed call");
  const auto report = RAISED(invalid_argument, validate());
  EXPECT_AT(in_this_file(report.callers).at(0), "// the library's check");
  EXPECT_HAS(report.message, "innermost first:\n    validate at ");
}

SCENARIO(sigchld_may_be_ignored) {
  std::signal(SIGCHLD, SIG_IGN);
  expect_lines_of_training(RAISED(assertion_error, train()));
}

SCENARIO(the_standard_streams_may_be_closed) {
  on_device<int>();
  for (int stream = 0; stream < 3; ++stream) close(stream);
  expect_lines_of_training(RAISED(assertion_error, train()));
}

// RUN: ./program shown | %expect LINES
// LINES:      launched at {{.*}}host_lines.cu:17 as
// LINES-NEXT: from these host calls, innermost first:
// LINES-NEXT:   launch_it at {{.*}}host_lines.cu:17
// LINES-NEXT:   take_step at {{.*}}host_lines.cu:21
// LINES-NEXT:   train at {{.*}}host_lines.cu:25
// LINES:        main at {{.*}}scenario.h:
// LINES-NEXT: 1 thread failed
//
// The path of the program is never read by a shell, or as an option.
// RUN: cp program "./-e a'b\"; \$(c)" && "./-e a'b\"; \$(c)" shown | %expect LINES
//
// The debug information may be in a file of its own. Without any, there are only names.
// RUN: objcopy --only-keep-debug program split.debug && objcopy --strip-debug program bare
// RUN: objcopy --add-gnu-debuglink=split.debug bare split && ./split shown | %expect LINES
// RUN: ./bare shown | %expect NAMES
// NAMES:      launched at
// NAMES-NEXT: from take_step, called by train, called by
// NAMES-NEXT: 1 thread failed
//
// addr2line is run once for a place, and not at all for a program without debug information.
// RUN: mkdir bin && cp %S/Inputs/addr2line bin
// RUN: env PATH=%t/bin:%path ADDR2LINE_DOES=nothing ./bare shown | %expect NAMES && not ls runs
// RUN: env PATH=%t/bin:%path ADDR2LINE_DOES=nothing ./program shown | %expect NAMES && count 1 < runs && rm runs
//
// One that is missing, crashes or hangs costs only the lines.
// RUN: env PATH=%t/nowhere ./program shown | %expect NAMES
// RUN: env PATH=%t/bin:%path ADDR2LINE_DOES=crash ./program shown | %expect NAMES && count 1 < runs && rm runs
// RUN: env PATH=%t/bin:%path ADDR2LINE_DOES=hang ./program shown | %expect NAMES && count 1 < runs
NAMED_SCENARIO(shown) {
  std::string first;
  for (volatile int round = 0; round < 3; round = round + 1) {
    const auto report = RAISED(assertion_error, train());
    if (first.empty()) first = report.message;
    EXPECT_EQ(report.message, first);
  }
  std::puts(first.c_str());
}

// A program that has been rebuilt while it runs gets no lines, since they would be the new program's.
// RUN: cp program replaced && ./replaced rebuilt | %expect NAMES
NAMED_SCENARIO(rebuilt) {
  EXPECT_EQ(std::system("rm replaced && cp program replaced"), 0);
  std::puts(RAISED(assertion_error, train()).message.c_str());
}
