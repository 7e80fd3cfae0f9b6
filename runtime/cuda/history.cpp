#include "runtime/cuda/history.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/device.h"

#include <array>
#include <bit>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

namespace culprit::runtime {
namespace {

constexpr u64 still_submitting = ~u64{0}, never_runs = 0;

using launch_words = std::array<u64, sizeof(launch) / sizeof(u64)>;
constexpr size_t number_word = offsetof(launch, number) / sizeof(u64), site_word = offsetof(launch, site) / sizeof(u64),
                 epoch_word = offsetof(launch, epoch) / sizeof(u64);

/// A sequence lock: the number is cleared first and written last, and a reader checks it before and after.
class slot {
public:
  void write(const launch& made) {
    const auto words = std::bit_cast<launch_words>(made);
    words_[number_word].store(0, std::memory_order_relaxed);
    for (size_t i = 0; i < words.size(); ++i)
      if (i != number_word) words_[i].store(words[i], std::memory_order_release);
    words_[number_word].store(made.number, std::memory_order_release);
  }

  void update(u64 number, size_t word, u64 value) {
    if (holds(number)) words_[word].store(value, std::memory_order_release);
  }

  bool read(u64 number, launch& copy) const {
    if (!holds(number)) return false;
    launch_words words{};
    for (size_t i = 0; i < words.size(); ++i) words[i] = words_[i].load(std::memory_order_acquire);
    if (!holds(number)) return false;
    copy = std::bit_cast<launch>(words);
    return true;
  }

private:
  bool holds(u64 number) const { return words_[number_word].load(std::memory_order_acquire) == number; }

  std::array<std::atomic<u64>, std::tuple_size_v<launch_words>> words_{};
};

struct stream_progress {
  u64 settled = 0;
  /// The launches after the first of these epochs and up to the second were on an earlier stream with this handle.
  u64 retired_after = 0, retired_until = 0;
  unsigned timeouts = 0;
};

struct launch_history {
  std::atomic<u64> last_number = 0;
  std::atomic<u64> epoch = 1;
  std::array<slot, history_length> ring;

  std::mutex mutex;
  /// Every launch before this one is settled.
  u64 first_unsettled = 1;
  std::array<u64, max_devices> settled_on_device{};
  std::unordered_map<u64, stream_progress> streams;
  /// Direct-mapped: an event that loses its place only settles nothing.
  std::array<std::pair<cudaEvent_t, event_point>, 1021> events{};

  slot& slot_of(u64 number) { return ring[number % history_length]; }

  stream_progress& progress_of(u64 key) {
    if (streams.size() > 2 * history_length) forget_idle_streams();
    return streams[key];
  }

  void forget_idle_streams() {
    std::unordered_set<u64> in_use;
    const u64 last = last_number;
    for (u64 number = last; number > 0 && last - number < history_length; --number)
      if (launch made{}; slot_of(number).read(number, made)) in_use.insert(made.stream_key);
    std::erase_if(streams, [&](const auto& entry) { return !in_use.contains(entry.first); });
  }

  bool is_retired(const launch& made) const {
    const auto stream = streams.find(made.stream_key);
    return stream != streams.end() && made.epoch > stream->second.retired_after &&
           made.epoch <= stream->second.retired_until;
  }

  bool is_settled(const launch& made) const {
    if (made.epoch <= settled_on_device[made.device]) return true;
    const auto stream = streams.find(made.stream_key);
    return stream != streams.end() && made.epoch <= stream->second.settled && !is_retired(made);
  }

  auto& place_of(cudaEvent_t event) { return events[reinterpret_cast<std::uintptr_t>(event) % events.size()]; }
};

launch_history& history() { return shared<launch_history, shared_slot::history>(); }

} // namespace

void remember_launch(launch& made) {
  launch_history& all = history();
  made.number = all.last_number.fetch_add(1, std::memory_order_relaxed) + 1;
  made.epoch = still_submitting;
  all.slot_of(made.number).write(made);
}

void mark_submitted(launch& made, bool runs) {
  launch_history& all = history();
  made.epoch = runs ? all.epoch.load() : never_runs;
  all.slot_of(made.number).update(made.number, epoch_word, made.epoch);
}

void set_launch_site(u64 number, u64 site) { history().slot_of(number).update(number, site_word, site); }

void update_launch(const launch& made) {
  const auto words = std::bit_cast<launch_words>(made);
  for (size_t word = 0; word < words.size(); ++word)
    history().slot_of(made.number).update(made.number, word, words[word]);
}

void refresh(launch& copy) { history().slot_of(copy.number).read(copy.number, copy); }

u64 take_epoch() { return history().epoch.fetch_add(1); }

void settle_stream(u64 stream_key, u64 epoch) {
  const std::lock_guard lock(history().mutex);
  stream_progress& stream = history().progress_of(stream_key);
  stream.settled = std::max(stream.settled, epoch);
  stream.timeouts = 0;
}

void settle_device(int device, u64 epoch) {
  const std::lock_guard lock(history().mutex);
  history().settled_on_device[device] = std::max(history().settled_on_device[device], epoch);
}

void retire_stream(u64 stream_key) {
  const std::lock_guard lock(history().mutex);
  stream_progress& stream = history().progress_of(stream_key);
  if (stream.retired_until == 0) stream.retired_after = stream.settled;
  stream.retired_until = take_epoch();
}

bool is_settled(const launch& made) {
  const std::lock_guard lock(history().mutex);
  return history().is_settled(made);
}

bool is_on_retired_stream(const launch& made) {
  const std::lock_guard lock(history().mutex);
  return history().is_retired(made);
}

std::vector<launch> unsettled_launches(int device) {
  launch_history& all = history();
  const std::lock_guard lock(all.mutex);
  const u64 last = all.last_number;
  if (last >= history_length) all.first_unsettled = std::max(all.first_unsettled, last - history_length + 1);
  std::vector<launch> unsettled;
  for (u64 number = all.first_unsettled; number <= last; ++number) {
    launch made{};
    if (!all.slot_of(number).read(number, made)) continue;
    if (all.is_settled(made))
      all.first_unsettled += all.first_unsettled == number;
    else if (made.device == device)
      unsettled.push_back(made);
  }
  return unsettled;
}

unsigned count_timeouts(u64 stream_key, bool add) {
  const std::lock_guard lock(history().mutex);
  return history().progress_of(stream_key).timeouts += add;
}

void remember_event(cudaEvent_t event, event_point point) {
  const std::lock_guard lock(history().mutex);
  history().place_of(event) = {event, point};
}

event_point point_of_event(cudaEvent_t event) {
  const std::lock_guard lock(history().mutex);
  const auto& [known, point] = history().place_of(event);
  return known == event ? point : event_point();
}

} // namespace culprit::runtime
