// Threads that make equal launches, of which half fail, and check that each failure goes to exactly the waits that cover it.
//
// All streams are non-blocking, and nothing is allocated or freed while the threads run: a call that waits for the whole device
// would rightly be told of everybody's failures.
#pragma once

#include "stress_ledger.h"

#include <cassert>
#include <condition_variable>
#include <csignal>
#include <culprit/culprit.h>
#include <deque>
#include <functional>
#include <mutex>
#include <random>
#include <thread>
#include <unistd.h>

__global__ void serve(int ticket) { assert(ticket < 0); }

/// Queues work on the stream that fails unless it is given no_ticket.
using submitter = std::function<void(cudaStream_t, int ticket)>;

inline void launch_kernel(cudaStream_t stream, int ticket) { serve<<<2, 8, 0, stream>>>(ticket); }

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  return event;
}

/// One thread's calls for one stream. Each enters what it is told in the ledger, and returns that ticket or no_ticket.
class client {
public:
  client(ledger& book, int thread, cudaStream_t stream)
      : thread(thread), stream(stream), book_(book), random_(thread + 1) {
    cudaMalloc(&cell_, sizeof *cell_);
  }

  const int thread;
  const cudaStream_t stream;
  /// The ticket of its latest failing launch that is known to be in the stream.
  std::atomic<int> latest_ticket{no_ticket};

  unsigned choose(unsigned ways) { return random_() % ways; }

  int submit(const submitter& work, int ticket) {
    if (ticket != no_ticket) book_.record_launch(ticket, thread, stream);
    const int told = attempt("a launch", [&] { return work(stream, ticket), cudaSuccess; });
    if (ticket != no_ticket) latest_ticket.store(ticket, relaxed);
    return told;
  }

  void record(cudaEvent_t event) {
    const int told = attempt("cudaEventRecord", [&] { return cudaEventRecord(event, stream); });
    expect(told, no_ticket);
  }

  /// Waits, in one of several ways, for all that is in the stream.
  int wait_for_stream() {
    int copy = 0;
    switch (choose(7)) {
    case 0: return attempt("cudaStreamSynchronize", [&] { return cudaStreamSynchronize(stream); });
    case 1: return attempt("culprit::check", [&] { return culprit::check(stream), cudaSuccess; });
    case 2: return poll("cudaStreamQuery", [&] { return cudaStreamQuery(stream); });
    case 3:
      return attempt("a copy to pageable memory",
                     [&] { return cudaMemcpyAsync(&copy, cell_, sizeof copy, cudaMemcpyDeviceToHost, stream); });
    default: record(event_); return wait_for_event(event_, now());
    }
  }

  /// Waits, in one of several ways, for an event that was recorded on the stream by `recorded`.
  int wait_for_event(cudaEvent_t event, instant recorded) {
    const auto through_side_stream = [&] {
      cudaStreamWaitEvent(side_stream_, event, 0);
      return cudaStreamSynchronize(side_stream_);
    };
    switch (choose(3)) {
    case 0: return attempt("cudaEventSynchronize", [&] { return cudaEventSynchronize(event); }, recorded);
    case 1: return poll("cudaEventQuery", [&] { return cudaEventQuery(event); }, recorded);
    default: return attempt("a wait for a stream behind an event", through_side_stream, recorded);
    }
  }

  /// Whether the last call was a query.
  bool was_query() const { return was_query_; }

  /// Complains unless the last call was told of `due`.
  void expect(int told, int due) {
    if (told == due) return;
    if (due == no_ticket) return book_.complain(thread, last_call_, "was told, though nothing was due", told);
    const std::string outcome =
        told == no_ticket ? "succeeded over" : "got ticket " + std::to_string(told) + " in place of";
    book_.complain(thread, last_call_, outcome + " the failure that was due", due);
  }

private:
  template <class Call> int attempt(const char* name, Call call, instant horizon = instant::max()) {
    last_call_ = name;
    was_query_ = false;
    const instant begun = now();
    try {
      const cudaError_t status = call();
      if (status != cudaSuccess) book_.complain(thread, name, std::string("returned ") + cudaGetErrorName(status));
    } catch (const culprit::assertion_error& error) {
      const auto& values = error.report().values;
      const int ticket = values.empty() ? no_ticket : std::stoi(values.front().second);
      if (ticket >= 0 && error.context_alive()) {
        book_.record_telling(ticket, thread, name, stream, begun, std::min(horizon, now()));
        return ticket;
      }
      book_.complain(thread, name, std::string("lost the ticket or the context: ") + error.what());
    } catch (const std::exception& error) {
      book_.complain(thread, name, std::string("threw ") + error.what());
    }
    return no_ticket;
  }

  template <class Query> int poll(const char* name, Query query, instant horizon = instant::max()) {
    const auto until_ready = [&] {
      cudaError_t status;
      while ((status = query()) == cudaErrorNotReady) std::this_thread::yield();
      return status;
    };
    const int told = attempt(name, until_ready, horizon);
    was_query_ = true;
    return told;
  }

  ledger& book_;
  std::mt19937 random_;
  const cudaStream_t side_stream_ = new_stream();
  const cudaEvent_t event_ = new_event();
  int* cell_ = nullptr;
  const char* last_call_ = "";
  bool was_query_ = false;
};

/// What a launching thread hands to a thread that waits in its place. Only the thread that holds it goes on.
class handover {
public:
  enum party { launcher, waiter };

  /// Recorded just before and just after the launch.
  const cudaEvent_t before = new_event(), after = new_event();
  /// The failure that a wait for `after` must be told of.
  int due = no_ticket;
  bool is_over = false;

  void give_to(party next) {
    const std::lock_guard<std::mutex> lock(mutex_);
    holder_ = next;
    given_.notify_one();
  }

  void receive(party self) {
    std::unique_lock<std::mutex> lock(mutex_);
    given_.wait(lock, [&] { return holder_ == self; });
  }

private:
  std::mutex mutex_;
  std::condition_variable given_;
  party holder_ = launcher;
};

class stress_test {
public:
  explicit stress_test(int failures) : book_(failures) {}

  /// Called by the thread that is about to launch the ticket.
  std::function<void(int ticket)> before_failure = [](int) {};

  /// Adds threads that all submit to one new stream, and wait for it. With one thread, the stream is private.
  void add_stream(int threads, const submitter& work = launch_kernel) {
    const cudaStream_t stream = new_stream();
    std::vector<client*> users;
    for (int i = 0; i < threads; ++i) users.push_back(add_client(stream));
    for (client* self : users) bodies_.push_back([this, self, users, work] { submit_and_wait(*self, users, work); });
  }

  /// Adds two threads: one launches, and the other waits for the launch through events before the first does.
  void add_pair() {
    const cudaStream_t stream = new_stream();
    client *launcher = add_client(stream), *waiter = add_client(stream);
    handover* between = &handovers_.emplace_back();
    bodies_.push_back([this, launcher, between] { launch_and_hand_over(*launcher, *between); });
    bodies_.push_back([waiter, between] { wait_for_partner(*waiter, *between); });
  }

  /// Runs the threads until all failures are launched, and prints the totals. Returns whether all was well.
  bool run(unsigned most_seconds) {
    running = &book_;
    std::signal(SIGALRM, time_out);
    alarm(most_seconds);
    std::vector<std::thread> threads(bodies_.begin(), bodies_.end());
    for (std::thread& thread : threads) thread.join();
    const auto left_over = culprit::try_with([] { culprit::check(); });
    if (!left_over) book_.complain(-1, "the last check", std::string("threw ") + left_over.error().what());
    book_.check_successes();
    std::printf("%zu threads, %d of %d failures reached their launcher, %d violations\n", threads.size(),
                book_.returned(), book_.size(), book_.violations());
    alarm(0);
    return book_.returned() == book_.size() && book_.violations() == 0;
  }

private:
  static inline const ledger* running = nullptr;

  static void time_out(int) {
    dprintf(STDERR_FILENO, "timed out after %d failures and %d violations\n", running->returned(),
            running->violations());
    _exit(1);
  }

  client* add_client(cudaStream_t stream) { return &clients_.emplace_back(book_, clients_.size(), stream); }

  int ticket_or_none(client& self) {
    const int ticket = self.choose(2) ? book_.take_ticket() : no_ticket;
    if (ticket != no_ticket) before_failure(ticket);
    return ticket;
  }

  /// The launch may have been told already. If not, the thread's next wait must be.
  int still_due(int ticket, const client& self) const {
    return ticket == no_ticket || book_.was_told(ticket, self.thread) ? no_ticket : ticket;
  }

  void require_some_failure(const client& self) {
    if (self.latest_ticket.load(relaxed) == no_ticket) book_.complain(self.thread, "the run", "gave it no failure");
  }

  void submit_and_wait(client& self, const std::vector<client*>& users, const submitter& work) {
    std::vector<int> covered;
    while (book_.has_tickets()) {
      const int ticket = ticket_or_none(self);
      if (self.choose(4) == 0) self.submit(work, no_ticket);
      self.submit(work, ticket);
      if (self.choose(4) == 0) self.submit(work, no_ticket);

      covered.clear();
      for (const client* user : users) covered.push_back(user->latest_ticket.load(relaxed));
      const int due = still_due(ticket, self);
      int told = self.wait_for_stream();
      // A query may raise an earlier failure while the thread's own launch has yet to run. It has not said "done" then.
      while (self.was_query() && due != no_ticket && told != no_ticket && told != due) told = self.wait_for_stream();
      // On a shared stream, a thread with no failure of its own may be told of another's. The ledger judges that.
      if (due != no_ticket || users.size() == 1) self.expect(told, due);
      for (const int earlier : covered)
        if (told == no_ticket && earlier != no_ticket) book_.record_success_over(earlier);
    }
    require_some_failure(self);
  }

  void launch_and_hand_over(client& self, handover& between) {
    while (book_.has_tickets()) {
      const int ticket = ticket_or_none(self);
      self.record(between.before);
      self.submit(launch_kernel, ticket);
      self.record(between.after);
      between.due = still_due(ticket, self);
      between.give_to(handover::waiter);
      between.receive(handover::launcher);
      self.expect(self.wait_for_stream(), between.due);
    }
    between.is_over = true;
    between.give_to(handover::waiter);
    require_some_failure(self);
  }

  static void wait_for_partner(client& self, handover& between) {
    for (between.receive(handover::waiter); !between.is_over; between.receive(handover::waiter)) {
      self.expect(self.wait_for_event(between.before, now()), no_ticket);
      self.expect(self.wait_for_event(between.after, now()), between.due);
      between.give_to(handover::launcher);
    }
  }

  ledger book_;
  std::deque<client> clients_;
  std::deque<handover> handovers_;
  std::vector<std::function<void()>> bodies_;
};
