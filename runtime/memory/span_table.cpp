#include "runtime/memory/span_table.h"

#include <algorithm>
#include <utility>

namespace culprit::runtime {
namespace {

using detail::granule_count, detail::granule_shift, detail::page_count, detail::page_shift, detail::span;

constexpr size_t leaves_in_chunk = 32;
constexpr u64 page_mask = (u64{1} << page_shift) - 1;
/// One copy that covers a gap of this many bytes of address space costs less than two.
constexpr u64 widest_gap = u64{64} << granule_shift;

/// Those that kernels may know of between two addresses, or the first `at_most` of them.
std::vector<span> visible_spans(const allocation_map& allocations, u64 first, u64 last, size_t at_most = ~size_t{0}) {
  std::vector<span> spans;
  for (auto entry = first_from(allocations, first);
       entry != allocations.end() && entry->first <= last && spans.size() < at_most; ++entry) {
    const auto& [base, block] = *entry;
    if (!block.is_hidden) spans.push_back({base, block.size | (block.is_freed ? detail::span_freed : 0)});
  }
  return spans;
}

/// A leaf's spans, for the granules from `first`'s to `last`'s.
std::vector<span> granules_of(const allocation_map& allocations, u64 first, u64 last) {
  const u64 first_granule = first >> granule_shift, last_granule = last >> granule_shift;
  std::vector<span> granules(last_granule - first_granule + 1, detail::empty_span);
  const u64 end = (last_granule + 1) << granule_shift;
  for (const span& one : visible_spans(allocations, first_granule << granule_shift, end - 1)) {
    const u64 from = std::max(one.base >> granule_shift, first_granule);
    const u64 to = std::min((one.base + (one.size & ~detail::span_freed)) >> granule_shift, last_granule);
    std::fill_n(&granules[from - first_granule], to - from + 1, one);
  }
  return granules;
}

} // namespace

void span_table::touch(u64 base, u64 size) {
  u64& last = stale_[base];
  last = std::max(last, base + size);
}

void span_table::create(gpu_context& target) {
  const std::vector<span> empty(page_count, detail::empty_span);
  span* made = nullptr;
  if (target.cudart.cudaMalloc(reinterpret_cast<void**>(&made), empty.size() * sizeof(span))) return;
  target.queue_write(made, empty.data(), empty.size() * sizeof(span));
  if (target.finish()) directory_ = made;
}

span* span_table::take_leaf(gpu_context& target) {
  if (free_leaves_.empty()) {
    span* chunk = nullptr;
    if (target.cudart.cudaMalloc(reinterpret_cast<void**>(&chunk), leaves_in_chunk * granule_count * sizeof(span)))
      return nullptr;
    for (size_t i = 0; i < leaves_in_chunk; ++i) free_leaves_.push_back(chunk + i * granule_count);
  }
  span* const leaf = free_leaves_.back();
  free_leaves_.pop_back();
  return leaf;
}

span span_table::update_page(gpu_context& target, const allocation_map& allocations, u64 first, u64 last) {
  const u64 page = first >> page_shift;
  const std::vector<span> some = visible_spans(allocations, first & ~page_mask, first | page_mask, 2);
  if (some.size() < 2) {
    if (auto unused = leaf_of_page_.extract(page)) free_leaves_.push_back(unused.mapped());
    return some.empty() ? detail::empty_span : some.front();
  }
  if (!leaf_of_page_.contains(page)) {
    span* const fresh = take_leaf(target);
    if (!fresh) return detail::empty_span;
    leaf_of_page_[page] = fresh;
    first &= ~page_mask;
    last |= page_mask;
  }
  span* const leaf = leaf_of_page_[page];
  const std::vector<span> granules = granules_of(allocations, first, last);
  target.queue_write(leaf + (first >> granule_shift) % granule_count, granules.data(), granules.size() * sizeof(span));
  return {reinterpret_cast<u64>(leaf), detail::span_leaf};
}

void span_table::publish_range(gpu_context& target, const allocation_map& allocations, u64 first, u64 last) {
  while (first <= last) {
    span* const to = directory_ + (first >> page_shift) % page_count;
    const bool had_leaf = leaf_of_page_.contains(first >> page_shift);
    // A run ends where the directory wraps round.
    std::vector<span> run;
    do {
      run.push_back(update_page(target, allocations, first, std::min(last, first | page_mask)));
      first = (first | page_mask) + 1;
    } while (first <= last && (first >> page_shift) % page_count);
    const bool is_unchanged = had_leaf && run.size() == 1 && run.front().size == detail::span_leaf;
    if (!is_unchanged) target.queue_write(to, run.data(), run.size() * sizeof(span));
  }
}

void span_table::publish(gpu_context& target, const allocation_map& allocations) {
  const std::map<u64, u64> stale = std::exchange(stale_, {});
  for (auto range = stale.begin(); range != stale.end();) {
    auto [first, last] = std::pair<u64, u64>(*range);
    for (; range != stale.end() && range->first <= last + widest_gap; ++range) last = std::max(last, range->second);
    publish_range(target, allocations, first, last);
  }
  // If this fails the context is gone, and the launch finds that out.
  if (!stale.empty()) (void)target.finish();
}

} // namespace culprit::runtime
