// The stress test's own account of each failure: who launched it, and who was told. It calls no CUDA function.
//
// A *ticket* is the number of a launch that is to fail. The kernel's assert has it as an operand, so the report names it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

/// In place of a ticket: a launch that is to pass, or a call that was told of nothing.
constexpr int no_ticket = -1;

using instant = std::chrono::steady_clock::time_point;
inline instant now() { return std::chrono::steady_clock::now(); }

/// Stronger orders would synchronize the threads, and so hide the runtime's races from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;

class ledger {
public:
  explicit ledger(int failures) : entries_(failures) {}

  int size() const { return entries_.size(); }
  bool has_tickets() const { return taken_.load(relaxed) < size(); }
  int violations() const { return violations_.load(relaxed); }
  /// The failures of which the launching thread has been told.
  int returned() const { return returned_.load(relaxed); }

  /// Returns no_ticket if there is none left.
  int take_ticket() {
    const int ticket = taken_.fetch_add(1, relaxed);
    return ticket < size() ? ticket : no_ticket;
  }

  /// To be called just before the launch.
  void record_launch(int ticket, int thread, const void* stream) {
    entries_[ticket].launcher.store(thread, relaxed);
    entries_[ticket].stream.store(stream, relaxed);
    entries_[ticket].launched.store(now(), relaxed);
  }

  /// A call that began at `begun` was told. It can cover only the launches on `stream` that began by `horizon`.
  void record_telling(int ticket, int thread, const char* call, const void* stream, instant begun, instant horizon) {
    if (ticket >= size()) return complain(thread, call, "was told of a ticket that nobody has", ticket);
    entry& told = entries_[ticket];
    if (told.stream.load(relaxed) != stream)
      complain(thread, call, "was told of another stream's failure", ticket);
    else if (told.launched.load(relaxed) > horizon)
      complain(thread, call, "was told of a later launch's failure", ticket);
    if (told.told_threads.fetch_or(1U << thread, relaxed) >> thread & 1)
      complain(thread, call, "was told a second time", ticket);
    else if (told.launcher.load(relaxed) == thread)
      returned_.fetch_add(1, relaxed);
    lower(told.first_telling, begun);
  }

  /// A wait that covers the launch has just succeeded, which is right only if some other call has been told.
  void record_success_over(int ticket) { lower(entries_[ticket].first_success, now()); }

  bool was_told(int ticket, int thread) const { return entries_[ticket].told_threads.load(relaxed) >> thread & 1; }

  /// To be called once all threads have ended.
  void check_successes() {
    for (int ticket = 0; ticket < size(); ++ticket)
      if (entries_[ticket].first_success.load() < entries_[ticket].first_telling.load())
        complain(-1, "a wait", "succeeded before anybody was told", ticket);
  }

  void complain(int thread, const char* call, const std::string& what, int ticket = no_ticket) {
    if (violations_.fetch_add(1, relaxed) >= most_printed) return;
    const bool is_known = ticket >= 0 && ticket < size();
    std::fprintf(stderr, "violation in thread %d: %s %s (ticket %d, of thread %d)\n", thread, call, what.c_str(),
                 ticket, is_known ? entries_[ticket].launcher.load(relaxed) : -1);
  }

private:
  static constexpr int most_printed = 20;

  struct entry {
    std::atomic<int> launcher{-1};
    std::atomic<unsigned> told_threads{0};
    std::atomic<const void*> stream{nullptr};
    std::atomic<instant> launched{instant::max()};
    /// When the first call that was told began, and when the first wait that succeeded over it ended.
    std::atomic<instant> first_telling{instant::max()}, first_success{instant::max()};
  };

  static void lower(std::atomic<instant>& least, instant value) {
    for (instant seen = least.load(relaxed); value < seen && !least.compare_exchange_weak(seen, value, relaxed);) {
    }
  }

  std::vector<entry> entries_;
  std::atomic<int> taken_{0}, returned_{0}, violations_{0};
};
