// culprit::on_failure and culprit::on_log.
// RUN: %scenarios %s -o %t
// RUN: %t
#include "scenario.h"

#include <atomic>
#include <cassert>
#include <future>
#include <thread>

__global__ void fails(int n) { assert(n < 0); }
__global__ void passes() {}

using report = culprit::failure_report;

/// The operand of each failure that on_failure has been given, or else its type.
static std::vector<std::string> given;
static void remember(const report& failure) {
  given.push_back(failure.values.empty() ? failure.type : failure.values[0].second);
}

SCENARIO(each_failure_is_given_once_before_it_is_thrown) {
  culprit::on_failure(remember);
  RAISED(assertion_error, fails<<<1, 1>>>(1));
  EXPECT_EQ(given, "1");
  RAISED(device_not_found, cudaSetDevice(99));
  RAISED(invalid_argument, culprit::assert_arg(false));
  culprit::configure("on_error=return:log=silent");
  fails<<<1, 1>>>(2);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
  EXPECT_EQ(given, "1, device_not_found, invalid_argument, 2");
}

SCENARIO(a_callback_is_replaced_and_cleared_even_by_itself) {
  auto capture = std::make_shared<int>(7);
  const std::weak_ptr<int> captured = capture;
  culprit::on_failure([capture](const report&) {
    culprit::on_failure(remember);
    given.push_back("first " + text_of(*capture));
  });
  capture.reset();
  RAISED(assertion_error, fails<<<1, 1>>>(1));
  EXPECT(captured.expired());
  RAISED(assertion_error, fails<<<1, 1>>>(2));
  culprit::on_failure(nullptr);
  RAISED(assertion_error, fails<<<1, 1>>>(3));
  EXPECT_EQ(given, "first 7, 2");
}

SCENARIO(a_callback_that_always_fails_is_called_once_more) {
  culprit::on_failure([](const report& failure) {
    remember(failure);
    fails<<<1, 1>>>(static_cast<int>(given.size()) + 1);
  });
  EXPECT_EQ(RAISED(assertion_error, fails<<<1, 1>>>(1)).values, "n=1");
  EXPECT_EQ(culprit::last_report().values, "n=1");
  EXPECT_EQ(given, "1, 2");
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

SCENARIO(a_callback_leaves_the_last_error_alone) {
  culprit::configure("on_error=return");
  culprit::on_failure([](const report& failure) {
    remember(failure);
    EXPECT_EQ(culprit::last_report().message, failure.message);
    (void)cudaGetLastError();
    EXPECT(cudaMemcpy(nullptr, nullptr, 4, static_cast<cudaMemcpyKind>(99)) != cudaSuccess);
  });
  cudaSetDevice(99);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  fails<<<1, 1>>>(1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
  EXPECT_EQ(cudaGetLastError(), cudaErrorAssert);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(given, "device_not_found, 1");
}

// RUN: env CULPRIT_OPTIONS=on_error=return not %t waits_in_callback 2>&1 | %expect UNDELIVERED
// UNDELIVERED: the callback's wait got 710
// UNDELIVERED: never delivered to the program
NAMED_SCENARIO(waits_in_callback) {
  culprit::on_failure([](const report&) { std::printf("the callback's wait got %d\n", cudaDeviceSynchronize()); });
  fails<<<1, 1>>>(1);
}

SCENARIO(a_log_callback_that_waits_does_not_take_the_failure) {
  culprit::configure("trace_kernels=1");
  culprit::on_log([](const std::string& line) {
    given.push_back(line);
    cudaDeviceSynchronize();
    passes<<<1, 1>>>();
  });
  EXPECT_EQ(RAISED(assertion_error, fails<<<1, 1>>>(1)).values, "n=1");
  EXPECT_HAS(given.at(0), "culprit: launch 1: fails<<<");
}

SCENARIO(threads_run_their_own_callbacks_side_by_side) {
  static std::atomic<int> arrived{0};
  static thread_local std::string own;
  culprit::on_failure([](const report& failure) {
    own = failure.type;
    for (++arrived; arrived < 3;) std::this_thread::yield();
  });
  std::vector<std::thread> threads;
  for (int i = 0; i < 3; ++i)
    threads.emplace_back([] {
      cudaStream_t stream = nullptr;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      RAISED(assertion_error, fails<<<1, 1, 0, stream>>>(1); cudaStreamSynchronize(stream));
      EXPECT_EQ(own, "assertion_error");
    });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(arrived.load(), 3);
}

SCENARIO(a_callback_for_what_the_watchdog_prints_may_call_cuda) {
  static std::promise<cudaError_t> waited;
  culprit::configure("check=deferred:on_error=return");
  culprit::on_log([](const std::string& text) {
    EXPECT_HAS(text, "assertion failed");
    waited.set_value(cudaDeviceSynchronize());
  });
  fails<<<1, 1>>>(1);
  EXPECT_EQ(waited.get_future().get(), cudaErrorAssert);
  culprit::on_log(nullptr);
  RAISED(assertion_error, culprit::check());
}

// RUN: env CLICOLOR_FORCE=1 %t logged 2> %t.err | %expect LOGGED && %expect CLEARED < %t.err
// LOGGED: [culprit: {{[^ ]*}}callbacks.cu:11: assertion failed: n < 0]
// CLEARED-NOT: assertion
// CLEARED: cudaSetDevice
NAMED_SCENARIO(logged) {
  culprit::on_log([](const std::string& text) { std::printf("[%s]\n", text.c_str()); });
  RAISED(assertion_error, fails<<<1, 1>>>(1));
  culprit::on_log(nullptr);
  RAISED(device_not_found, cudaSetDevice(99));
}

// RUN: %t throwing 2>&1 | %expect THROWING
// THROWING:      culprit: {{.*}}assertion failed: n < 0
// THROWING-NEXT: culprit: the on_failure callback threw an exception, which is ignored
NAMED_SCENARIO(throwing) {
  culprit::on_log([](const std::string&) { throw 1; });
  culprit::on_failure([](const report&) { throw std::runtime_error("the disk is full"); });
  EXPECT_EQ(RAISED(assertion_error, fails<<<1, 1>>>(1)).values, "n=1");
}

struct logger {
  void write(const std::string& text) { std::puts(text.c_str()); }
  ~logger() { write("the logger is gone"); }
};

static void log_until_exit() {
  static logger own;
  culprit::on_log([](const std::string& text) { own.write("logged " + text); });
  culprit::on_failure([](const report& failure) { own.write("given " + failure.type); });
}

// RUN: env CULPRIT_OPTIONS=check=deferred:on_error=return not %t set_before_launch | %check --check-prefixes LAST,GONE
// RUN: env CULPRIT_OPTIONS=check=deferred:on_error=return not %t set_after_launch | %check --check-prefixes LAST,GONE
// RUN: env CULPRIT_OPTIONS=on_error=abort not --crash %t set_before_launch | %expect LAST
// LAST:      logged culprit: {{.*}}assertion failed
// LAST:      given assertion_error
// GONE-NEXT: the logger is gone
// GONE-NOT:  {{.}}
NAMED_SCENARIO(set_before_launch) {
  log_until_exit();
  fails<<<1, 1>>>(1);
}
NAMED_SCENARIO(set_after_launch) {
  passes<<<1, 1>>>();
  log_until_exit();
  fails<<<1, 1>>>(1);
}

// RUN: sh -c '"$0" exits; echo status $?' %t | %expect EXITS
// EXITS: status 5
NAMED_SCENARIO(exits) {
  culprit::on_failure([](const report&) { std::exit(5); });
  fails<<<1, 1>>>(1);
}
