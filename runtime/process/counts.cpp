#include "runtime/process/counts.h"

#include "runtime/process/holds.h"
#include "runtime/support/locks.h"

namespace culprit::runtime {
namespace {

using detail::block_entry;

/// The numbers of entries wrap round, so only their differences count.
bool is_before(u32 a, u32 b) { return static_cast<int>(a - b) < 0; }

/// A copy of what counting needs of a failure, which others may change meanwhile.
struct count_job {
  std::shared_ptr<failure> failed;
  std::vector<grid_part> parts;
  bool has_ended;
  /// Each with the index of its part's grid in place of its record.
  std::vector<block_entry> entries = {};
};

/// A block has several entries if another took its cell in between, or if its grid wrote several records.
std::vector<failed_block> sum_blocks(count_job& job) {
  const auto key = [](const block_entry& entry) { return std::pair(entry.record, entry.block); };
  std::ranges::sort(job.entries, {}, key);
  std::vector<failed_block> blocks;
  blocks.reserve(job.entries.size());
  for (size_t i = 0; i < job.entries.size(); ++i) {
    const block_entry& entry = job.entries[i];
    if (i > 0 && key(job.entries[i - 1]) == key(entry)) {
      blocks.back().threads += entry.threads;
      continue;
    }
    const index3& grid = job.parts[entry.record].grid;
    const u64 row = entry.block / grid.x;
    blocks.push_back({{u32(entry.block % grid.x), u32(row % grid.y), u32(row / grid.y)}, entry.threads, entry.site});
  }
  return blocks;
}

/// Fills in the entries of each job. Returns the device's counters, or nothing if it could not be read.
std::optional<detail::device_control> read_entries(gpu_context& context, std::vector<count_job>& jobs) {
  detail::device_control control{};
  if (!context.read(&control, &context.state()->control, sizeof control)) return std::nullopt;
  const u32 end = is_before(control.entry_limit, control.next_entry) ? control.entry_limit : control.next_entry;
  u32 begin = end;
  std::map<u32, std::pair<count_job*, u32>> owner_by_record;
  for (count_job& job : jobs) {
    std::map<u64, u32> first_part_by_grid;
    for (u32 i = 0; i < job.parts.size(); ++i) {
      const grid_part& part = job.parts[i];
      owner_by_record[part.record_number] = {&job, first_part_by_grid.try_emplace(part.grid_id, i).first->second};
      if (is_before(part.first_entry, begin)) begin = part.first_entry;
    }
  }

  std::vector<block_entry> entries(std::min<u32>(end - begin, detail::entry_count));
  for (size_t done = 0; done < entries.size();) {
    const size_t at = (end - entries.size() + done) % detail::entry_count;
    const size_t length = std::min(entries.size() - done, detail::entry_count - at);
    if (!context.read(&entries[done], &context.state()->entries[at], length * sizeof(block_entry))) return std::nullopt;
    done += length;
  }
  for (const block_entry& entry : entries)
    if (const auto owner = owner_by_record.find(entry.record); owner != owner_by_record.end() && entry.threads)
      owner->second.first->entries.push_back({entry.block, entry.site, owner->second.second, entry.threads});
  return control;
}

bool awaits_count(const failure& failed, context_id context) {
  return failed.context == context && failed.kernel != kernel_state::counted && failed.is_context_alive();
}

/// Needs the ledger's mutex. Returns the first entry that any failure still needs.
u32 store_counts(context_id context, std::vector<count_job>& jobs,
                 const std::optional<detail::device_control>& control) {
  collect_records();
  const auto& open = state().failures.open();
  for (const auto& failed : open)
    if (control && is_before(control->entry_limit, control->next_entry) && awaits_count(*failed, context))
      failed->counts = count_quality::incomplete;
  for (const count_job& job : jobs) {
    failure& failed = *job.failed;
    if (!job.has_ended || failed.kernel != kernel_state::ended) continue;
    failed.kernel = kernel_state::counted;
    if (control && failed.counts == count_quality::lower_bound && !failed.origin.streams.empty())
      failed.counts = count_quality::exact;
  }
  const auto oldest = std::ranges::find_if(open, [&](const auto& failed) { return awaits_count(*failed, context); });
  return oldest != open.end() ? (*oldest)->parts.front().first_entry : control ? control->next_entry : 0;
}

/// A graph's kernel has the same grid id in every replay. Only a held thread frees its grid's cell by itself.
void free_cells_of_handled(gpu_context& context, const count_job& job) {
  if (!job.has_ended || !job.failed->is_handled()) return;
  const u64 free_cell = 0;
  for (const grid_part& part : job.parts) {
    u64* const cell =
        &context.state()->grid_cells[detail::grid_key(part.grid_id, detail::goes_on) % detail::grid_cell_count];
    context.queue_write(cell, &free_cell, sizeof free_cell);
  }
}

} // namespace

void count_failed_blocks(context_state& context, const std::shared_ptr<failure>& so_far) {
  // Whoever holds it may be waiting in the driver for a kernel that never ends.
  const auto gpu_lock = lock_within(context.gpu_mutex, 3s);
  if (!gpu_lock) return;
  std::vector<count_job> jobs;
  ledger_lock lock(state().ledger_mutex);
  for (const auto& failed : state().failures.open())
    if (awaits_count(*failed, context.name.id) && (failed->has_ended() || (failed == so_far && !failed->is_fatal)))
      jobs.push_back({failed, failed->parts, failed->has_ended()});
  lock.unlock();
  if (jobs.empty() || context.is_gone()) return;

  const own_calls own(context);
  const std::optional<detail::device_control> control = read_entries(context, jobs);
  std::vector<std::shared_ptr<const std::vector<failed_block>>> sums;
  for (count_job& job : jobs) sums.push_back(std::make_shared<const std::vector<failed_block>>(sum_blocks(job)));
  lock.lock();
  for (size_t i = 0; i < jobs.size() && control; ++i) jobs[i].failed->blocks = sums[i];
  const u32 limit = store_counts(context.name.id, jobs, control) + detail::entry_count;
  lock.unlock();
  if (!control) return;

  for (const count_job& job : jobs) free_cells_of_handled(context, job);
  context.queue_write(&context.state()->control.entry_limit, &limit, sizeof limit);
  // If this fails the context is gone, and the next call finds that out.
  (void)context.finish();
}

} // namespace culprit::runtime
