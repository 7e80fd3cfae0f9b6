#include "runtime/memory/object_table.h"

namespace culprit::runtime {
namespace {

/// Padding may take this much memory, and one byte more for each 64 that the program has.
constexpr u64 padding_allowance = u64{4} << 20, bytes_for_each_of_padding = 64;

/// What NVIDIA's driver takes for an allocation. It packs those of up to half a page into pages, in steps of 512 bytes.
u64 footprint(u64 bytes) {
  constexpr u64 page = u64{1} << detail::page_shift, step = 512;
  return bytes > page / 2 ? (bytes + page - 1) / page * page : page / (page / ((bytes + step - 1) / step * step));
}

u64 cost_of_padding(u64 bytes, u64 padding) { return padding ? footprint(bytes + padding) - footprint(bytes) : 0; }

bool is_followed_from_its_start(const memory_object& object) { return object.kind < object_kind::adopted; }

} // namespace

bool object_table::can_afford(u64 bytes, u64 padding) const {
  const u64 cost = cost_of_padding(bytes, padding);
  return !cost || padding_cost_ + cost <= padding_allowance + (allocated_bytes_ + bytes) / bytes_for_each_of_padding;
}

void object_table::touch(const object_layer::value_type& entry) {
  // The span of the next object says whether this one ends where it starts.
  for (auto& [context, table] : spans) table.touch(entry.first, entry.first + entry.second.reserved);
}

span_table& object_table::spans_of(context_id context) {
  const auto [entry, is_new] = spans.try_emplace(context);
  if (is_new)
    for (const object_layer* layer : {&objects.allocations, &objects.blocks})
      for (const auto& [base, object] : *layer) entry->second.touch(base, base + object.reserved);
  return entry->second;
}

void object_table::await_launches(object_layer::value_type& entry) {
  entry.second.last_user = launches.latest();
  has_hidden_objects_ |= entry.second.is_hidden;
  waiting_.insert(entry.first);
}

void object_table::add_allocation(u64 base, memory_object made, bool is_reused) {
  object_layer& allocations = objects.allocations;
  for (auto old = allocations.first_after(base); old != allocations.end() && old->first < base + made.reserved;)
    erase_allocation(old++);
  if (is_followed_from_its_start(made)) {
    erase_blocks(base, base + made.reserved);
    allocated_bytes_ += made.size;
    padding_cost_ += cost_of_padding(made.size, made.padding);
  }
  made.is_hidden = is_reused && !launches.has_ended(launches.latest());
  auto& entry = *allocations.emplace(base, made).first;
  if (made.is_hidden) await_launches(entry);
  touch(entry);
}

void object_table::erase_allocation(object_layer::iterator entry) {
  const auto& [base, gone] = *entry;
  if (is_followed_from_its_start(gone)) {
    allocated_bytes_ -= gone.size;
    padding_cost_ -= cost_of_padding(gone.size, gone.padding);
  }
  erase_blocks(base, base + gone.size);
  touch(*entry);
  waiting_.erase(base);
  objects.allocations.erase(entry);
}

void object_table::erase_blocks(u64 first, u64 end) {
  object_layer& blocks = objects.blocks;
  for (auto old = blocks.first_after(first); old != blocks.end() && old->first < end; old = blocks.erase(old))
    touch(*old);
}

void object_table::add_block(u64 base, memory_object made) {
  launches.record_events();
  object_layer& blocks = objects.blocks;
  auto old = blocks.first_after(base);
  const bool is_within_old =
      old != blocks.end() && old->first <= base && base + made.size <= old->first + old->second.reserved;
  if (is_within_old && old->first == base && old->second.size == made.size && !made.is_in_graph) {
    // Earlier launches see it as they did, and a pool does this more often than anything else.
    if (old->second.shown_as() == detail::closed_span) touch(*old);
    old->second.is_freed = old->second.is_draining = false;
    old->second.driver_id = made.driver_id;
    return;
  }
  const bool is_unused = is_within_old && old->second.shown_as() == detail::closed_span;
  u64 end = base + made.reserved;
  for (; old != blocks.end() && old->first < end; old = blocks.erase(old)) {
    touch(*old);
    if (!old->second.is_in_graph) continue;
    made.is_in_graph = true;
    base = std::min(base, old->first);
    end = std::max(end, old->first + old->second.reserved);
    made.size = made.reserved = end - base;
  }
  made.is_hidden = !is_unused && !made.is_in_graph && !launches.has_ended(launches.latest());
  auto& entry = *blocks.emplace_hint(old, base, made);
  if (made.is_hidden) await_launches(entry);
  touch(entry);
}

void object_table::free_block(u64 base, bool is_in_graph) {
  const auto entry = objects.blocks.find(base);
  if (entry == objects.blocks.end() || entry->second.is_freed) return;
  memory_object& block = entry->second;
  block.is_freed = true;
  block.is_in_graph |= is_in_graph;
  block.is_draining = !launches.has_ended(launches.latest());
  if (block.is_draining) await_launches(*entry);
  if (!block.is_draining || is_in_graph) touch(*entry);
}

void object_table::show_settled_changes() {
  if (std::exchange(settled_until_, launches.ended()) == launches.ended()) return;
  has_hidden_objects_ = false;
  std::erase_if(waiting_, [&](u64 base) {
    bool is_settled = true;
    for (object_layer* layer : {&objects.allocations, &objects.blocks}) {
      const auto entry = layer->find(base);
      if (entry == layer->end() || !(entry->second.is_hidden || entry->second.is_draining)) continue;
      if (entry->second.last_user > settled_until_) {
        is_settled = false;
        has_hidden_objects_ |= entry->second.is_hidden;
      } else {
        entry->second.is_hidden = entry->second.is_draining = false;
        touch(*entry);
      }
    }
    return is_settled;
  });
}

} // namespace culprit::runtime
