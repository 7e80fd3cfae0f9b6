#include "runtime/cuda/failure.h"

#include "runtime/core/shared.h"

#include "culprit/detail/codes.h"

#include <algorithm>
#include <map>
#include <utility>

namespace culprit::runtime {
namespace {

using detail::block_entry;
using detail::record;

/// A program that never lets a failure be delivered must not grow without bound.
constexpr size_t max_open_failures = 4096;

void update_busy() {
  failure_list& list = failures();
  list.is_busy = !list.open.empty() || std::ranges::any_of(list.first_cause, [](const auto& cause) { return !!cause; });
}

std::shared_ptr<failure> new_failure(int ordinal) {
  auto made = std::make_shared<failure>();
  made->device = ordinal;
  made->found_at = steady::now();
  return made;
}

/// The open failure that `found` is a further part of, or null.
failure* whole_of(const failure& found) {
  for (const auto& other : failures().open) {
    if (other->has_ended || other->device != found.device || !other->record ||
        other->is_handled() != found.is_handled())
      continue;
    const bool same_grid = other->parts.front().grid_id == found.record->grid_id;
    const bool same_launch = found.only_launch && other->only_launch == found.only_launch;
    const bool sibling = found.is_in_child && other->is_in_child && other->record->site == found.record->site;
    if (same_grid || same_launch || sibling) return other.get();
  }
  return nullptr;
}

void add_record(int ordinal, u32 number, const record& written, const std::vector<launch>& unsettled) {
  const auto found = new_failure(ordinal);
  found->record = written;
  attribute(*found, unsettled);
  failure* whole = whole_of(*found);
  if (!whole) whole = failures().open.emplace_back(found).get();
  whole->parts.push_back({number,
                          detail::grid_key(written.grid_id, written.flags) % detail::grid_cell_count,
                          written.first_entry,
                          written.grid_id,
                          {written.grid_dim[0], written.grid_dim[1], written.grid_dim[2]}});
  whole->is_fatal = whole->is_fatal || written.flags & detail::is_fatal;
}

void collect_from(int ordinal, detail::host_page& page) {
  failures().is_busy = true;
  std::atomic_ref(page.news).store(0);
  std::vector<std::pair<u32, record>> taken;
  for (u32 slot = 0; slot < detail::record_count; ++slot) {
    const u32 ready = std::atomic_ref(page.ready[slot]).load(std::memory_order_acquire);
    if (!ready) continue;
    taken.emplace_back(ready - 1, page.records[slot]);
    std::atomic_ref(page.ready[slot]).store(0, std::memory_order_release);
  }
  std::ranges::sort(taken, {}, &std::pair<u32, record>::first);
  const std::vector<launch> unsettled = unsettled_launches(ordinal);
  for (const auto& [number, written] : taken) add_record(ordinal, number, written, unsettled);

  if (!std::atomic_ref(page.overflow).exchange(0)) return;
  if (!failures().open.empty() && failures().open.back()->parts.size() > 1) {
    failures().open.back()->has_lost_parts = true;
  } else {
    failures().open.push_back(new_failure(ordinal));
    failures().open.back()->has_ended = failures().open.back()->is_counted = true;
  }
}

/// Whether `made` has ended, as far as can be told without waiting. If this is how that was found out, it adds to `passed`.
bool has_ended(failure& failed, launch& made, std::vector<marker>& passed) {
  refresh(made);
  if (is_settled(made)) return true;
  if (const auto placed = std::ranges::find(failed.markers, made.stream_key, &marker::stream_key);
      placed != failed.markers.end()) {
    if (__real_cudaEventQuery(placed->event) != cudaSuccess) return false;
    passed.push_back(*placed);
    return true;
  }
  const bool is_unreachable = (made.stream == cudaStreamPerThread && made.thread != this_thread().id) ||
                              made.epoch == ~u64{0} || is_on_retired_stream(made);
  if (is_unreachable || is_capturing(made.stream).value_or(true)) return false;
  marker here{made.stream_key, take_epoch(), nullptr};
  const cudaError_t status = __real_cudaStreamQuery(made.stream);
  if (status == cudaSuccess) passed.push_back(here);
  // A busy stream may never be idle.
  if (status == cudaErrorNotReady && cudaEventCreateWithFlags(&here.event, cudaEventDisableTiming) == cudaSuccess) {
    __real_cudaEventRecord(here.event, made.stream);
    failed.markers.push_back(here);
  }
  return status == cudaSuccess;
}

/// `own` has the entries of the failure's grids. A block has several if its cell was taken in between.
void sum_blocks(failure& failed, std::vector<block_entry>& own) {
  std::ranges::sort(own, {}, [](const block_entry& entry) { return std::pair(entry.record, entry.block); });
  failed.blocks.clear();
  failed.blocks.reserve(own.size());
  auto part = failed.parts.begin();
  for (size_t i = 0; i < own.size(); ++i) {
    const block_entry& entry = own[i];
    if (part->number != entry.record) part = std::ranges::find(failed.parts, entry.record, &grid_part::number);
    if (i > 0 && own[i - 1].record == entry.record && own[i - 1].block == entry.block) {
      failed.blocks.back().threads += entry.threads;
      continue;
    }
    const u64 row = entry.block / part->grid.x;
    const index3 block = {u32(entry.block % part->grid.x), u32(row % part->grid.y), u32(row / part->grid.y)};
    failed.blocks.push_back({block, entry.threads, entry.site});
  }
}

/// Reads the status array for `batch`, which are all on `target`. Returns the device's next entry.
std::optional<u32> count(device& target, const std::vector<failure*>& batch) {
  detail::device_control control{};
  if (!target.read(&control, &target.state->control, sizeof control)) return std::nullopt;
  // The numbers wrap round, so only their differences count.
  const auto before = [](u32 a, u32 b) { return static_cast<int>(a - b) < 0; };
  const bool overflowed = before(control.entry_limit, control.next_entry);
  const u32 end = overflowed ? control.entry_limit : control.next_entry;
  u32 begin = end;
  std::map<u32, size_t> index_by_record;
  for (size_t i = 0; i < batch.size(); ++i) {
    for (const grid_part& part : batch[i]->parts) {
      index_by_record[part.number] = i;
      if (before(part.first_entry, begin)) begin = part.first_entry;
    }
  }

  std::vector<block_entry> entries(std::min<u32>(end - begin, detail::entry_count));
  for (size_t done = 0; done < entries.size();) {
    const size_t at = (end - entries.size() + done) % detail::entry_count;
    const size_t length = std::min(entries.size() - done, detail::entry_count - at);
    if (!target.read(&entries[done], &target.state->entries[at], length * sizeof(block_entry))) return std::nullopt;
    done += length;
  }
  std::vector<std::vector<block_entry>> own(batch.size());
  for (const block_entry& entry : entries)
    if (const auto found = index_by_record.find(entry.record); found != index_by_record.end() && entry.threads)
      own[found->second].push_back(entry);

  for (const auto& open : failures().open)
    if (overflowed && open->device == target.ordinal && !open->is_counted) open->has_lost_parts = true;
  for (size_t i = 0; i < batch.size(); ++i) {
    sum_blocks(*batch[i], own[i]);
    batch[i]->counts_exact = batch[i]->has_ended && !batch[i]->has_lost_parts && !batch[i]->in_flight.empty();
  }
  return control.next_entry;
}

/// Counts the failures that have just ended, and gives their room on the device back.
void close(device& target, const std::vector<failure*>& ended) {
  const std::optional<u32> next_entry = count(target, ended);
  for (failure* failed : ended) {
    failed->is_counted = true;
    for (const marker& placed : std::exchange(failed->markers, {})) cudaEventDestroy(placed.event);
  }
  if (!next_entry) return;
  // A graph's kernel keeps its grid id from one replay to the next, so its cell must be free for the next failure.
  const u64 free_cell = 0;
  for (const failure* failed : ended)
    for (const grid_part& part : failed->parts)
      target.queue_write(&target.state->grid_cells[part.cell], &free_cell, sizeof free_cell);
  const auto still_counting = std::ranges::find_if(
      failures().open, [&](const auto& open) { return open->device == target.ordinal && !open->is_counted; });
  const u32 first_needed =
      still_counting == failures().open.end() ? *next_entry : (*still_counting)->parts[0].first_entry;
  const u32 limit = first_needed + detail::entry_count;
  target.queue_write(&target.state->control.entry_limit, &limit, sizeof limit);
  // If this fails the context is gone, and the next call finds that out.
  (void)target.finish();
}

void advance_on(device& target) {
  const auto is_running = [&](const auto& failed) { return failed->device == target.ordinal && !failed->has_ended; };
  if (std::ranges::none_of(failures().open, is_running)) return;
  const quiet_calls quiet;
  const on_device there(target.ordinal);
  std::vector<failure*> ended;
  std::vector<marker> passed;
  for (const auto& failed : failures().open) {
    if (!is_running(failed) || failed->is_fatal) continue;
    // All of them are asked, so that each gets its marker now.
    const auto count =
        std::ranges::count_if(failed->in_flight, [&](launch& made) { return has_ended(*failed, made, passed); });
    if (static_cast<size_t>(count) == failed->in_flight.size()) ended.push_back(failed.get());
  }
  // A child grid may have failed since the page was read.
  if (!ended.empty() || !passed.empty()) collect();
  for (const marker& point : passed) settle_stream(point.stream_key, point.epoch);
  for (failure* failed : ended) failed->has_ended = true;
  if (!ended.empty()) close(target, ended);
}

} // namespace

failure_list& failures() { return shared<failure_list, shared_slot::failures>(); }

bool is_sticky(cudaError_t status) {
  if (status == cudaSuccess || status == cudaErrorNotReady) return false;
  const detail::code_info* code = detail::find_code(detail::code_family::cuda, status);
  return code && code->kills_context;
}

void collect() {
  for (int i = 0; i < devices().used; ++i)
    if (pinned_memory* pinned = devices().all[i].pinned; pinned && std::atomic_ref(pinned->page.news).load())
      collect_from(i, pinned->page);
  update_busy();
}

void advance() {
  failure_list& list = failures();
  for (int i = 0; i < devices().used && !list.is_cuda_gone; ++i)
    if (devices().all[i].pinned) advance_on(devices().all[i]);
  std::erase_if(list.open, [](const auto& failed) { return failed->has_ended && failed->is_delivered; });
  while (list.open.size() > max_open_failures && list.open.front()->has_ended && list.open.front()->is_written) {
    list.open.pop_front();
    list.has_dropped = true;
  }
  update_busy();
}

void count_so_far(failure& failed) {
  device& target = devices().all[failed.device];
  if (failed.has_ended || failed.is_fatal || !target.pinned || failures().is_cuda_gone) return;
  const quiet_calls quiet;
  const on_device there(failed.device);
  count(target, {&failed});
}

void note_context_lost(int ordinal, cudaError_t status) {
  failure_list& list = failures();
  if (list.first_cause[ordinal]) return;
  // The last writer may have died between its record and the news of it.
  if (pinned_memory* pinned = devices().all[ordinal].pinned) collect_from(ordinal, pinned->page);
  std::shared_ptr<failure> cause;
  for (const auto& failed : list.open) {
    if (failed->device != ordinal) continue;
    const bool outranks_fault = failed->record && !failed->is_handled() && !(failed->is_delivered && failed->has_ended);
    const bool ended_it = failed->is_fatal || failed->ended_by_force;
    if (outranks_fault && (!cause || (ended_it && !cause->is_fatal))) cause = failed;
    failed->has_ended = failed->is_counted = true;
    failed->markers.clear();
    failed->context_code = status;
    failed->result = nullptr;
  }
  if (!cause && !devices().all[ordinal].pinned) cause = list.former_cause[ordinal];
  if (!cause) {
    cause = list.open.emplace_back(new_failure(ordinal));
    cause->has_ended = cause->is_counted = true;
    cause->context_code = status;
    attribute(*cause, unsettled_launches(ordinal));
  }
  list.first_cause[ordinal] = cause;
  update_busy();
}

void forget_context(int ordinal) {
  collect();
  for (const auto& failed : failures().open) {
    if (failed->device != ordinal) continue;
    count_so_far(*failed);
    failed->has_ended = failed->is_counted = true;
    failed->markers.clear();
  }
  failures().former_cause[ordinal] = std::exchange(failures().first_cause[ordinal], nullptr);
  advance();
}

bool probe_context(int ordinal) {
  if (failures().first_cause[ordinal]) return true;
  if (failures().is_cuda_gone) return false;
  const quiet_calls quiet;
  const on_device there(ordinal);
  size_t free_bytes = 0, total_bytes = 0;
  const cudaError_t status = cudaMemGetInfo(&free_bytes, &total_bytes);
  if (is_sticky(status)) note_context_lost(ordinal, status);
  return is_sticky(status);
}

} // namespace culprit::runtime
