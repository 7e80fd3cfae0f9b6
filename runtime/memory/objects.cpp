#include "runtime/memory/objects.h"

namespace culprit::runtime {
namespace {

/// A run of addresses that all belong to one object.
struct piece {
  const object_layer::value_type* object;
  u64 first, end;
};

/// The first that has `address` or comes after it. It starts no earlier than `address`.
std::optional<piece> piece_from(const object_layers& layers, u64 address) {
  const auto block = layers.blocks.first_after(address), allocation = layers.allocations.first_after(address);
  const u64 next_block = block == layers.blocks.end() ? ~u64{0} : std::max(block->first, address);
  if (allocation != layers.allocations.end() && std::max(allocation->first, address) < next_block)
    return piece{&*allocation, std::max(allocation->first, address),
                 std::min(allocation->first + allocation->second.reserved, next_block)};
  if (block == layers.blocks.end()) return std::nullopt;
  return piece{&*block, next_block, block->first + block->second.reserved};
}

/// See detail::span. Under a block, the part of the allocation before it counts as an object, since it may hold unmarked ones.
u64 bytes_before(const object_layers& layers, u64 base) {
  constexpr u64 most = (u64{1} << detail::before_bits) - 1;
  const std::optional<piece> previous = piece_from(layers, base - 1);
  if (!previous || previous->first == base) return 0;
  const auto& [start, object] = *previous->object;
  if (start + object.size < base || object.shown_as() == detail::closed_span) return 0;
  return std::min(object.shown_as() == detail::unknown_span ? base - detail::lowest_address : base - start, most);
}

auto first_in(auto& layer, u64 address) {
  auto entry = layer.upper_bound(address);
  if (entry != layer.begin() && std::prev(entry)->first + std::prev(entry)->second.reserved > address) --entry;
  return entry;
}

} // namespace

detail::span_kind memory_object::shown_as() const {
  if (is_hidden || is_in_graph || size >> detail::size_bits) return detail::unknown_span;
  return (is_freed && !is_draining) || kind == object_kind::host ? detail::closed_span : detail::live_span;
}

object_layer::const_iterator object_layer::first_after(u64 address) const { return first_in(*this, address); }
object_layer::iterator object_layer::first_after(u64 address) { return first_in(*this, address); }

object_layer::iterator object_layer::holding(u64 address) {
  const auto entry = first_after(address);
  return entry != end() && entry->first <= address ? entry : end();
}

std::optional<detail::span> object_layers::span_for(u64 first, u64 last) const {
  const std::optional<piece> only = piece_from(*this, first);
  if (!only || only->first > last) return detail::span{};
  const auto& [base, object] = *only->object;
  if (only->end <= last) {
    // A kernel takes a pointer to a span's end for the span's own, though an unknown object may start there.
    if (only->end == base + object.size) return std::nullopt;
    if (const std::optional<piece> next = piece_from(*this, only->end); next && next->first <= last)
      return std::nullopt;
  }
  if (base >> detail::address_bits) return detail::span{};
  const u64 before = base >= first ? bytes_before(*this, base) : 0;
  return detail::span{base, object.shown_as(), before >> detail::before_low_bits, object.size, before};
}

} // namespace culprit::runtime
