#include "runtime/memory/span_table.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace culprit::runtime {
namespace {

using detail::node_length, detail::node_shift, detail::page_count, detail::page_shift, detail::span;

constexpr size_t nodes_in_chunk = 256;
/// One copy that covers a gap of this many bytes costs less than two.
constexpr u64 widest_gap = 16 << 10;
/// An object's span also stands for the bytes that are reserved after its end, which are at most this many.
constexpr u64 most_past_end = 512;

u64 last_of(u64 address, u32 shift) { return address | ((u64{1} << shift) - 1); }

/// Pages share the directory's spans. A link has its page's number for a size.
bool belongs_to_other_page(span present, u64 page) {
  if (present.kind == detail::link_span) return present.size != page;
  return present.base &&
         (page < present.base >> page_shift || page > (present.base + present.size + most_past_end) >> page_shift);
}

} // namespace

void span_table::touch(u64 first, u64 last) {
  u64& known = stale_[first];
  known = std::max(known, last);
}

u64 span_table::add_chunk(gpu_context& target, size_t length) {
  const chunk empty(length);
  void* made = nullptr;
  if (target.cudart.cudaMalloc(&made, length * sizeof(span))) return 0;
  target.queue_write(made, empty.data(), length * sizeof(span));
  if (!target.finish()) return 0;
  return chunks_.emplace(reinterpret_cast<u64>(made), empty).first->first;
}

const void* span_table::create(gpu_context& target) {
  if (!directory_) directory_ = add_chunk(target, page_count);
  return reinterpret_cast<const void*>(directory_); // NOLINT(performance-no-int-to-ptr)
}

span& span_table::copy_of(u64 slot) {
  auto& [start, spans] = *std::prev(chunks_.upper_bound(slot));
  return spans[(slot - start) / sizeof(span)];
}

void span_table::set(u64 slot, span value) {
  span& present = copy_of(slot);
  if (std::memcmp(&present, &value, sizeof value) == 0) return;
  present = value;
  changed_slots_.push_back(slot);
}

u64 span_table::take_node(gpu_context& target) {
  if (free_nodes_.empty()) {
    const u64 start = add_chunk(target, nodes_in_chunk * node_length);
    if (!start) return 0;
    for (size_t i = nodes_in_chunk; i-- > 0;) free_nodes_.push_back(start + i * node_length * sizeof(span));
  }
  const u64 node = free_nodes_.back();
  free_nodes_.pop_back();
  return node;
}

void span_table::release_nodes(span link) {
  if (link.kind != detail::link_span) return;
  for (u64 i = 0; i < node_length; ++i) {
    release_nodes(copy_of(link.base + i * sizeof(span)));
    set(link.base + i * sizeof(span), {});
  }
  released_nodes_.push_back(link.base);
}

void span_table::update(gpu_context& target, const object_layers& objects, u64 slot, u32 shift, u64 first, u64 last) {
  const u64 start = first >> shift << shift;
  span present = copy_of(slot);
  if (const std::optional<span> whole = objects.span_for(start, last_of(start, shift))) {
    release_nodes(present);
    return set(slot, *whole);
  }
  if (present.kind != detail::link_span) {
    const u64 node = take_node(target);
    if (!node) return set(slot, {});
    present = {node, detail::link_span, 0, start >> page_shift, 0};
    set(slot, present);
    first = start;
    last = last_of(start, shift);
  }
  const u32 part = shift > node_shift ? shift - node_shift : 0;
  for (; first <= last; first = last_of(first, part) + 1)
    update(target, objects, present.base + ((first - start) >> part) * sizeof(span), part, first,
           std::min(last, last_of(first, part)));
}

void span_table::upload(gpu_context& target) {
  std::ranges::sort(changed_slots_);
  for (auto slot = changed_slots_.begin(); slot != changed_slots_.end();) {
    const u64 first = *slot;
    const auto& [start, spans] = *std::prev(chunks_.upper_bound(first));
    u64 last = first;
    for (; slot != changed_slots_.end() && *slot <= last + widest_gap && *slot < start + spans.size() * sizeof(span);
         ++slot)
      last = *slot;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    target.queue_write(reinterpret_cast<void*>(first), &copy_of(first), last - first + sizeof(span));
  }
  // If this fails the context is gone, and the launch finds that out.
  if (!changed_slots_.empty()) (void)target.finish();
  changed_slots_.clear();
  free_nodes_.insert(free_nodes_.end(), released_nodes_.begin(), released_nodes_.end());
  released_nodes_.clear();
}

void span_table::publish(gpu_context& target, const object_layers& objects) {
  const std::map<u64, u64> stale = std::exchange(stale_, {});
  if (!directory_) return;
  for (auto range = stale.begin(); range != stale.end();) {
    auto [first, last] = std::pair<u64, u64>(*range);
    for (; range != stale.end() && range->first <= last; ++range) last = std::max(last, range->second);
    for (; first <= last; first = last_of(first, page_shift) + 1) {
      const u64 page = first >> page_shift, slot = directory_ + page % page_count * sizeof(span);
      if (belongs_to_other_page(copy_of(slot), page)) continue;
      update(target, objects, slot, page_shift, first, std::min(last, last_of(first, page_shift)));
    }
  }
  upload(target);
}

} // namespace culprit::runtime
