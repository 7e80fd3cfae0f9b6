// culprit/detail/writers.h does the same for a thread that fails a check.
#include "runtime/sim/detect/send.h"

#include "culprit/detail/record.h"

#include <cstring>
#include <forward_list>

namespace culprit::sim {
namespace {

template <class Index, class Word> void store_index(Word (&to)[3], const Index& from) {
  to[0] = from.x;
  to[1] = from.y;
  to[2] = from.z;
}

detail::record record_of(const fiber& thread, const culprit_finding& found, const detail::device_control& control) {
  const block_context& block = *thread.block;
  detail::record written{};
  written.grid_id = block.grid_id;
  written.operands[0] = address_of(&found);
  written.flags = 1 << detail::threads_shift | (control.always_trap ? +detail::is_fatal : 0);
  written.first_entry = control.next_entry;
  store_index(written.block, block.block_idx);
  store_index(written.thread, *thread.index);
  store_index(written.grid_dim, block.grid_dim);
  store_index(written.block_dim, block.block_dim);
  written.shared_bytes = block.dynamic_shared_size;
  return written;
}

bool is_whole_function(location where) { return where && where->is_whole_function; }

} // namespace

culprit_finding& keep_finding(finding found) {
  if (is_whole_function(found.where) || (found.other && is_whole_function(found.other->where)))
    found.details += std::string(found.details.empty() ? "" : "\n") +
                     "nvcc has moved this code out of its line, so only its function is known; -G gives the line";
  static auto& all = *new std::forward_list<std::pair<finding, culprit_finding>>;
  auto& [kept, plain] = all.emplace_front(std::move(found), culprit_finding{});
  plain.detector = kept.kind;
  plain.file = kept.where ? kept.where->file : "";
  plain.source = kept.where ? kept.where->source : "";
  plain.line = kept.where ? kept.where->line : 0;
  plain.headline = kept.headline.c_str();
  plain.details = kept.details.c_str();
  plain.hint = kept.hint;
  plain.index = kept.index;
  plain.extent = kept.extent;
  plain.alignment = kept.alignment;
  plain.has_other = kept.other.has_value();
  const party other = kept.other.value_or(party{});
  plain.other_file = other.where ? other.where->file : "";
  plain.other_line = other.where ? other.where->line : 0;
  store_index(plain.other_block, other.block);
  store_index(plain.other_thread, other.thread);
  return plain;
}

void send_finding(fiber& thread, culprit_finding& found) {
  launch_watch& watch = thread.watch->launch;
  watch.has_failed = true;
  found.kernel = watch.launch.stub;
  auto* const state = static_cast<detail::device_state*>(watch.gpu.engine_state);
  if (!state) {
    watch.gpu.kill(cudaErrorIllegalAddress,
                   std::string(found.file) + ":" + std::to_string(found.line) + ": " + found.headline);
    thread.end(stop_reason::failure);
  }

  // A thread that is writing a record must finish first. No other runs from then on, so the lock need not be taken.
  detail::device_control& control = state->control;
  while (control.lock != 0 || std::atomic_ref(control.host->ready[control.next_record % detail::record_count]) != 0)
    sleep_for(thread, 0, nullptr);
  const u32 number = control.next_record++ & detail::number_mask;
  control.host->records[number % detail::record_count] = record_of(thread, found, control);
  std::atomic_ref(control.host->ready[number % detail::record_count]).store(number + 1);

  const std::atomic_ref word(control.host->verdicts[number % detail::verdict_count]);
  u32 verdict = 0;
  do {
    hold_grid(thread, nullptr);
    verdict = word.load() ^ number << detail::verdict_width;
  } while (verdict < detail::verdict_leave || verdict > detail::verdict_trap);
  if (verdict == detail::verdict_trap) trap(thread);
  word.store(0);
  thread.end(stop_reason::finding);
}

} // namespace culprit::sim
