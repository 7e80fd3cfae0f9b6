#include "runtime/memory/adoption.h"

namespace culprit::runtime {
namespace {

/// How many adopted allocations are kept beyond those that the launch itself is given.
constexpr size_t most_recent = 16;

bool is_adopted(const memory_object& object) {
  return object.kind == object_kind::adopted || object.kind == object_kind::host;
}

} // namespace

void adoption::note_use(u64 base) {
  std::erase(recent_, base);
  recent_.push_back(base);
}

u64 adoption::find_allocation(object_table& table, const gpu_context& context, u64 address) {
  object_layer& allocations = table.objects.allocations;
  const auto known = allocations.holding(address);
  // Its reserved bytes may reach past what the driver counts as its own.
  culprit_region region = context.backend.describe_address(known == allocations.end() ? address : known->first);
  if (known != allocations.end()) {
    if (is_adopted(known->second)) note_use(known->first);
    if (region.id == known->second.driver_id) return region.id;
    table.erase_allocation(known);
    region = context.backend.describe_address(address);
  }
  // The address may be in its padding.
  if (const auto same = allocations.find(region.base); same != allocations.end() && same->second.driver_id == region.id)
    return region.id;
  const auto owns = [&](const auto& context_and_spans) { return context_and_spans.second.owns(region.base); };
  if (!region.is_one_object || std::ranges::any_of(table.spans, owns)) return region.id;
  if (region.is_pooled) table.launches.record_events();
  table.add_allocation(region.base,
                       {.size = region.size,
                        .reserved = region.size + (region.size % allocation_step != 0),
                        .kind = object_kind::adopted,
                        .driver_id = region.id,
                        .context = context.name.id},
                       region.is_pooled);
  note_use(region.base);
  return region.id;
}

void adoption::follow_word(object_table& table, const gpu_context& context, argument_word word) {
  auto& [allocations, blocks] = table.objects;
  const u64 address = word.value;
  if (address < (word.is_pointer ? detail::lowest_address : detail::lowest_device_address) ||
      address >> detail::address_bits)
    return;
  if (const auto block = blocks.holding(address);
      block != blocks.end() && allocations.holding(address) == allocations.end()) {
    // PyTorch says when it gives a segment back. Other pools do not.
    if (block->second.kind == object_kind::tensor ||
        context.backend.describe_address(block->first).id == block->second.driver_id)
      return;
    table.erase_blocks(address, address + 1);
  }
  const bool is_known = find_allocation(table, context, address) || allocations.holding(address) != allocations.end();
  // It may be the end of one.
  const bool is_end = address % allocation_step == 0 && allocations.holding(address - 1) == allocations.end() &&
                      find_allocation(table, context, address - 1);
  if (is_known || is_end || !word.is_pointer || !context.backend.is_only_the_hosts(address, context.name.device))
    return;
  // It may be the end of memory that is pinned, or be a little before that so as to count from 1.
  for (const u64 near : {address - 1, address + 8, address + 64, address + 512})
    if (context.backend.describe_address(near).id) return;
  table.add_allocation(address, {.size = 1, .reserved = 2, .kind = object_kind::host, .context = context.name.id},
                       false);
  note_use(address);
}

void adoption::follow_arguments(object_table& table, const gpu_context& context, std::span<const argument_word> words) {
  auto& [allocations, blocks] = table.objects;
  for (size_t i = 0; i < recent_.size(); ++i) {
    const auto entry = allocations.find(recent_[i]);
    if (entry == allocations.end() || !is_adopted(entry->second)) continue;
    // One that a pool has marked blocks in stays. It is asked about when an argument points to it.
    const auto block = blocks.first_after(entry->first);
    const bool has_blocks = block != blocks.end() && block->first < entry->first + entry->second.size;
    const bool is_old = i + most_recent + words.size() < recent_.size();
    if (is_old ? !has_blocks : context.backend.describe_address(entry->first).id != entry->second.driver_id)
      table.erase_allocation(entry);
  }
  if (recent_.size() > most_recent + words.size())
    recent_.erase(recent_.begin(), recent_.end() - static_cast<std::ptrdiff_t>(most_recent + words.size()));
  for (const argument_word& word : words) follow_word(table, context, word);
}

} // namespace culprit::runtime
