#include "runtime/sim/queue.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace culprit::sim {
namespace {

using namespace std::chrono_literals;

/// How long everything must be stuck, with the host waiting, to count as a deadlock. Another host thread could still
/// write what the kernel polls, which is why it is not at once.
constexpr auto deadlock_delay = 3s;
/// How long work stays queued if nobody waits for it.
constexpr auto neglect_delay = 250ms;

bool is_blocking(const stream& s) { return (s.flags & cudaStreamNonBlocking) == 0; }

} // namespace

lock work_queue::enter() {
  ++calls_arrived_;
  lock held(mutex_);
  ++calls_entered_;
  return held;
}

/// Gives other host threads the lock, and spares the processor if nothing can happen without them.
void work_queue::pause(lock& held, progress state) {
  const u64 arrived = calls_arrived_;
  held.unlock();
  switch (state) {
  case progress::waiting: std::this_thread::yield(); break;
  case progress::held: std::this_thread::sleep_for(20us); break;
  case progress::stuck: std::this_thread::sleep_for(200us); break;
  case progress::finished: std::this_thread::sleep_for(50ms); break;
  }
  // A mutex is not fair: this thread would have it again before one that sleeps on it has woken.
  while (calls_entered_ < arrived) std::this_thread::sleep_for(20us);
  held.lock();
}

std::vector<milestone> work_queue::predecessors(const std::shared_ptr<stream>& s) const {
  std::vector<milestone> earlier;
  for (const std::shared_ptr<stream>& other : busy_) {
    const bool is_tied =
        &other->gpu == &s->gpu && (s->is_legacy || other->is_legacy) && is_blocking(*s) && is_blocking(*other);
    if (other == s || is_tied) earlier.push_back(end_of(other));
  }
  return earlier;
}

std::vector<milestone> work_queue::all_work(const device& gpu) const {
  std::vector<milestone> ends;
  for (const std::shared_ptr<stream>& s : busy_)
    if (&s->gpu == &gpu) ends.push_back(end_of(s));
  return ends;
}

milestone work_queue::submit(const std::shared_ptr<stream>& to, operation work) {
  for (milestone& earlier : predecessors(to))
    if (earlier.of != to) work.after.push_back(std::move(earlier));
  work.submitted = steady::now();
  if (to->pending.empty()) busy_.push_back(to);
  to->pending.push_back(std::move(work));
  if (!has_background_thread_) std::thread([this] { run_neglected_work(); }).detach();
  has_background_thread_ = true;
  return end_of(to);
}

progress work_queue::advance(const milestone& goal, bool give_up) {
  stream& s = *goal.of;
  while (s.completed < goal.count) {
    const operation& next = s.pending.front();
    for (const milestone& earlier : next.after)
      if (const progress state = advance(earlier, give_up); state != progress::finished) return state;
    if (next.run && (s.gpu.sticky == cudaSuccess || next.outlives_context))
      if (const progress state = next.run(give_up); state != progress::finished) return state;
    s.pending.pop_front();
    ++s.completed;
    stuck_since_.reset();
    if (s.pending.empty()) std::erase(busy_, goal.of);
  }
  return progress::finished;
}

progress work_queue::advance_all() {
  progress state = progress::stuck;
  for (const std::shared_ptr<stream>& s : std::vector(busy_)) {
    const progress reached = advance(end_of(s), false);
    if (reached == progress::held && state == progress::stuck) state = reached;
    if (reached == progress::waiting || reached == progress::finished) state = progress::waiting;
  }
  if (state != progress::stuck) stuck_since_.reset();
  return state;
}

bool work_queue::reach(lock& held, const std::vector<milestone>& goals, std::optional<steady::duration> patience) {
  std::optional<steady::time_point> waiting_since;
  for (const milestone& goal : goals) {
    for (;;) {
      const progress own = advance(goal, stuck_since_ && steady::now() - *stuck_since_ > deadlock_delay);
      if (own == progress::finished) break;
      if (own == progress::held) {
        if (patience) return false;
        pause(held, own);
        continue;
      }
      // What it waits for may be on any stream, of any device.
      const progress state = advance_all() == progress::stuck ? own : progress::waiting;
      const steady::time_point now = steady::now();
      stuck_since_ = state == progress::stuck ? std::optional(stuck_since_.value_or(now)) : std::nullopt;
      waiting_since = waiting_since.value_or(now);
      if (patience && now - *waiting_since >= *patience) return false;
      pause(held, state);
    }
  }
  return true;
}

void work_queue::run_neglected_work() {
  for (lock held(mutex_);;) {
    const auto is_neglected = [&](const auto& s) {
      return steady::now() - s->pending.front().submitted > neglect_delay;
    };
    const progress state = std::ranges::any_of(busy_, is_neglected) ? advance_all() : progress::finished;
    pause(held, state == progress::held ? progress::finished : state);
  }
}

void work_queue::forget_work() {
  // The operations are not destroyed: that of a host function would wait for a thread that is not there.
  [[gnu::used]] static auto* const of_parent = new std::deque<std::deque<operation>>;
  for (const std::shared_ptr<stream>& s : std::exchange(busy_, {})) {
    s->completed += s->pending.size();
    of_parent->emplace_back().swap(s->pending);
  }
  has_background_thread_ = false;
  calls_entered_ = calls_arrived_.load();
}

} // namespace culprit::sim
