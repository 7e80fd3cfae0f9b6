#include "runtime/memory/allocations.h"

#include "runtime/support/locks.h"

#include <thread>

namespace culprit::runtime {
namespace {

constexpr size_t most_quarantined_blocks = 256, most_quarantined_bytes = size_t{128} << 20;
/// Beyond this many, the draining ranges are joined into one.
constexpr size_t most_draining_ranges = 64;
/// How long a launch waits for the earlier ones on its stream, so that it can be checked against blocks that they own.
constexpr std::chrono::milliseconds longest_wait = 100ms;
/// PyTorch's tensors start at multiples of this.
constexpr u64 tensor_step = 512;

u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

} // namespace

bool allocation_table::can_afford(size_t bytes, size_t padding) {
  const std::lock_guard lock(mutex_);
  return table_.can_afford(bytes, padding);
}

void allocation_table::track(const gpu_context& context, const void* base, size_t bytes, size_t padding,
                             object_kind kind) {
  const u64 first = address_of(base), id = context.backend.describe_address(first).id;
  const std::lock_guard lock(mutex_);
  if (kind == object_kind::pooled) table_.launches.record_events();
  std::erase_if(draining_, [&](const draining_range& old) { return table_.launches.has_ended(old.last_user); });
  const bool is_reused = std::ranges::any_of(
      draining_, [&](const draining_range& old) { return old.first <= first + bytes && first <= old.end; });
  table_.add_allocation(first,
                        {.size = bytes,
                         .reserved = bytes + (padding || bytes % allocation_step),
                         .kind = kind,
                         .padding = padding,
                         .driver_id = id,
                         .context = context.name.id},
                        is_reused);
}

void allocation_table::name_site(const void* base, u64 site) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = table_.objects.allocations.find(address_of(base)); entry != table_.objects.allocations.end())
    (entry->second.is_freed ? entry->second.freed_at : entry->second.made_at) = site;
}

void allocation_table::forget_memory(const culprit_backend& backend, u64 base) {
  if (const auto entry = table_.objects.allocations.find(base); entry != table_.objects.allocations.end())
    return table_.erase_allocation(entry);
  if (table_.objects.blocks.empty()) return;
  if (const culprit_region region = backend.describe_address(base); region.id && region.base == base)
    table_.erase_blocks(base, base + region.size);
}

auto allocation_table::plan_free(const culprit_backend& backend, const void* pointer, const gpu_context* waitable)
    -> free_plan {
  const std::lock_guard lock(mutex_);
  if (const auto entry = table_.objects.allocations.find(address_of(pointer));
      entry != table_.objects.allocations.end()) {
    const memory_object& block = entry->second;
    const bool is_same = backend.describe_address(entry->first).id == block.driver_id;
    if (is_same && block.is_freed) return free_plan::refuse;
    // cudaFree refuses it.
    if (is_same && block.kind == object_kind::pinned) return free_plan::give_back;
    if (is_same && block.kind == object_kind::device && block.size <= most_quarantined_bytes / 2 && waitable &&
        block.context == waitable->name.id)
      return free_plan::quarantine;
  }
  forget_memory(backend, address_of(pointer));
  return free_plan::give_back;
}

void allocation_table::give_back_oldest(quarantined_blocks& held, const culprit_cudart& cudart) {
  const auto [base, size] = held.blocks.front();
  held.blocks.pop_front();
  held.bytes -= size;
  // Otherwise it has been freed again, through the driver.
  const auto entry = table_.objects.allocations.find(base);
  if (entry == table_.objects.allocations.end() || !entry->second.is_freed) return;
  cudart.cudaFree(reinterpret_cast<void*>(base)); // NOLINT(performance-no-int-to-ptr)
  table_.erase_allocation(entry);
}

void allocation_table::quarantine(const culprit_cudart& cudart, const void* pointer) {
  const std::lock_guard lock(mutex_);
  const auto entry = table_.objects.allocations.find(address_of(pointer));
  if (entry == table_.objects.allocations.end() || entry->second.is_freed) return;
  auto& [base, block] = *entry;
  block.is_freed = true;
  table_.erase_blocks(base, base + block.size);
  table_.touch(*entry);
  quarantined_blocks& held = quarantines_[block.context];
  held.blocks.emplace_back(base, block.size);
  held.bytes += block.size;
  while (held.blocks.size() > most_quarantined_blocks || held.bytes > most_quarantined_bytes)
    give_back_oldest(held, cudart);
}

void allocation_table::untrack(const culprit_backend& backend, const void* pointer, bool is_on_stream) {
  const std::lock_guard lock(mutex_);
  const auto entry = table_.objects.allocations.find(address_of(pointer));
  if (entry != table_.objects.allocations.end() && entry->second.is_freed) return;
  if (is_on_stream && !table_.launches.has_ended(table_.launches.latest())) {
    const u64 first = address_of(pointer);
    const u64 size =
        entry != table_.objects.allocations.end() ? entry->second.size : backend.describe_address(first).size;
    draining_range freed{first, first + size, table_.launches.latest()};
    if (draining_.size() == most_draining_ranges)
      for (const draining_range& old : std::exchange(draining_, {}))
        freed = {std::min(freed.first, old.first), std::max(freed.end, old.end), freed.last_user};
    draining_.push_back(freed);
  }
  forget_memory(backend, address_of(pointer));
}

bool allocation_table::empty_quarantine(const gpu_context& context) {
  const std::lock_guard lock(mutex_);
  quarantined_blocks& held = quarantines_[context.name.id];
  const bool had_any = !held.blocks.empty();
  while (!held.blocks.empty()) give_back_oldest(held, context.cudart);
  return had_any;
}

void allocation_table::forget_context(context_id context) {
  const std::lock_guard lock(mutex_);
  quarantines_.erase(context);
  table_.spans.erase(context);
  table_.launches.forget_context(context);
  object_layer& allocations = table_.objects.allocations;
  for (auto entry = allocations.begin(); entry != allocations.end();)
    if (const auto present = entry++; present->second.context == context) table_.erase_allocation(present);
}

void allocation_table::mark_block(const gpu_context& context, u64 base, u64 bytes, bool is_in_graph) {
  const std::lock_guard lock(mutex_);
  if (!bytes) return table_.free_block(base, is_in_graph);
  const u64 id = adopted_.find_allocation(table_, context, base);
  table_.add_block(
      base,
      {.size = bytes, .reserved = bytes, .kind = object_kind::marked, .is_in_graph = is_in_graph, .driver_id = id});
}

void allocation_table::note_tensor(culprit_tensor_event event, u64 base, u64 bytes, bool is_in_graph) {
  const std::lock_guard lock(mutex_);
  if (event == culprit_tensor_freed) return table_.free_block(base, false);
  if (event == culprit_segment_released) return table_.erase_blocks(base, base + bytes);
  is_in_graph |= event == culprit_segment_of_graph;
  const u64 reserved = (bytes + tensor_step - 1) / tensor_step * tensor_step;
  if (bytes)
    table_.add_block(base,
                     {.size = bytes, .reserved = reserved, .kind = object_kind::tensor, .is_in_graph = is_in_graph});
}

bool allocation_table::fits_allocation(const culprit_backend& backend, const void* start, size_t bytes) {
  const u64 address = address_of(start);
  const std::lock_guard lock(mutex_);
  const auto entry = table_.objects.allocations.holding(address);
  if (bytes == 0 || entry == table_.objects.allocations.end()) return true;
  const auto& [base, block] = *entry;
  const bool fits = !block.is_freed && (!block.padding || bytes <= base + block.size - address);
  return fits || backend.describe_address(base).id != block.driver_id;
}

size_t allocation_table::padded_size(const void* base, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto entry = table_.objects.allocations.find(address_of(base));
  return entry != table_.objects.allocations.end() && entry->second.size == bytes ? bytes + entry->second.padding
                                                                                  : bytes;
}

std::vector<memory_object> allocation_table::find_objects(u64 base) {
  std::vector<memory_object> found;
  if (const auto lock = lock_within(mutex_, 100ms))
    for (const object_layer* layer : {&table_.objects.blocks, &table_.objects.allocations})
      if (const auto entry = layer->find(base); entry != layer->end()) found.push_back(entry->second);
  return found;
}

const void* allocation_table::span_directory(gpu_context& context) {
  const std::lock_guard lock(mutex_);
  return table_.spans_of(context.name.id).create(context);
}

bool allocation_table::is_worth_waiting(const stream_name& on, std::span<const argument_word> arguments) {
  const auto is_draining = [&](const argument_word& word) {
    const auto block = table_.objects.blocks.holding(word.value);
    return word.is_pointer && block != table_.objects.blocks.end() && block->second.is_draining;
  };
  return table_.launches.has_launches_on(on) &&
         (table_.has_hidden_objects() || std::ranges::any_of(arguments, is_draining));
}

void allocation_table::prepare_launch(gpu_context& context, const stream_name& on,
                                      std::span<const argument_word> arguments,
                                      const std::function<bool()>& has_launches) {
  std::unique_lock lock(mutex_);
  if (!has_launches()) table_.launches.note_all_ended();
  table_.launches.poll();
  adopted_.follow_arguments(table_, context, arguments);
  table_.show_settled_changes();
  for (std::optional<steady::time_point> deadline; is_worth_waiting(on, arguments);) {
    if (!deadline) deadline = steady::now() + longest_wait;
    if (steady::now() > deadline) table_.launches.give_up_waiting();
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    table_.launches.poll();
    table_.show_settled_changes();
  }
  is_urgent_ = table_.launches.may_be_reading();
  lock.unlock();
  publish(context);
}

void allocation_table::add_launch(const gpu_context& context, const stream_name& on, cudaStream_t handle, bool polls) {
  const std::lock_guard lock(mutex_);
  table_.launches.add_launch(context, on, handle, polls);
  if (polls) is_urgent_ = true;
}

void allocation_table::add_unseen_launches() {
  const std::lock_guard lock(mutex_);
  table_.launches.add_unseen_launches();
  is_urgent_ = true;
}

void allocation_table::publish(gpu_context& context) {
  const auto stale_table = [&] {
    const auto found = table_.spans.find(context.name.id);
    return found != table_.spans.end() && found->second.is_stale() ? &found->second : nullptr;
  };
  if (const std::lock_guard lock(mutex_); !stale_table() || !context.pinned()) return;
  const std::lock_guard gpu_lock(context.gpu_mutex);
  const std::lock_guard lock(mutex_);
  const own_calls own(context);
  if (span_table* table = stale_table()) table->publish(context, table_.objects);
}

} // namespace culprit::runtime
