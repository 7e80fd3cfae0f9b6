// Which launch wrote a record. A grid's id is not its launch's number, so this goes by the grid's shape and by which kernels
// can reach the site.
#include "runtime/cuda/failure.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/kernel_names.h"
#include "runtime/cuda/twins.h"

#include <algorithm>
#include <map>

namespace culprit::runtime {
namespace {

bool same(const index3& launched, const u32 (&recorded)[3]) {
  return launched.x == recorded[0] && launched.y == recorded[1] && launched.z == recorded[2];
}

/// A launch that may have written the record, and the one that is in flight for it: itself, or its graph's.
struct suspect {
  launch reported;
  const launch* in_flight;
};

std::vector<suspect> expand_graphs(const std::vector<launch>& unsettled) {
  std::vector<suspect> suspects;
  std::map<const void*, std::vector<launch>> graphs;
  for (const launch& made : unsettled) {
    if (made.is_graph && !graphs.contains(made.function)) graphs[made.function] = launches_of_graph(made.function);
    if (!made.is_graph || graphs[made.function].empty()) {
      suspects.push_back({made, &made});
      continue;
    }
    for (launch captured : graphs[made.function]) {
      if (made.label_number) captured.label_number = made.label_number;
      suspects.push_back({captured, &made});
    }
  }
  return suspects;
}

/// Keeps those for which `test` holds, unless that would keep none. A graph whose kernels are unknown always stays.
bool narrow(std::vector<suspect>& suspects, const auto& test) {
  const auto fails = [&](const suspect& one) { return !one.reported.is_graph && !test(one.reported); };
  if (std::ranges::all_of(suspects, fails)) return false;
  std::erase_if(suspects, fails);
  return true;
}

/// Returns whether the record is from a grid that the device launched.
bool narrow_by_record(std::vector<suspect>& suspects, const detail::record& record) {
  std::map<const void*, kernel_traits> known;
  const auto traits = [&](const launch& made) -> const kernel_traits& {
    const auto [entry, is_new] = known.try_emplace(made.function);
    if (is_new) entry->second = traits_of_kernel(name_of_kernel(made.function).unqualified, record.site);
    return entry->second;
  };
  const auto has_shape = [&](const launch& made) {
    return same(made.grid, record.grid_dim) && same(made.block, record.block_dim);
  };
  if (narrow(suspects, [&](const launch& made) { return has_shape(made) && traits(made).may_reach_site; })) {
    narrow(suspects, [&](const launch& made) { return made.shared_bytes == record.shared_bytes; });
    return false;
  }
  if (narrow(suspects, [&](const launch& made) { return traits(made).launches_children; })) return true;
  // The tables miss a call that Clang could not resolve. Then a lone launch of that shape is still the one.
  if (!narrow(suspects, has_shape) || !kernels_reaching(record.site, false).empty()) suspects.clear();
  return false;
}

} // namespace

void attribute(failure& failed, const std::vector<launch>& unsettled) {
  std::vector<suspect> suspects = expand_graphs(unsettled);
  if (failed.record) failed.is_in_child = narrow_by_record(suspects, *failed.record);
  if (failed.record && !failed.is_in_child) {
    const std::set<u64> ruled_out = ruled_out_by_stamps(failed.record->grid_id, unsettled);
    const auto is_ruled_out = [&](const suspect& one) { return ruled_out.contains(one.in_flight->number); };
    if (!std::ranges::all_of(suspects, is_ruled_out)) std::erase_if(suspects, is_ruled_out);
  }

  // A queue may hold thousands of one launch. The newest on each stream stands for the others there.
  std::map<u64, launch> newest;
  for (const suspect& one : suspects) {
    newest.insert_or_assign(one.in_flight->stream_key, *one.in_flight);
    const auto repeats = [&](const launch& other) {
      const launch& made = one.reported;
      return other.site && other.site == made.site && other.function == made.function &&
             other.label_number == made.label_number && other.grid.x == made.grid.x && other.block.x == made.block.x;
    };
    const size_t recent = std::min<size_t>(failed.candidates.size(), 16);
    if (std::none_of(failed.candidates.end() - static_cast<std::ptrdiff_t>(recent), failed.candidates.end(), repeats))
      failed.candidates.push_back(one.reported);
  }
  for (const auto& [stream_key, made] : newest) failed.in_flight.push_back(made);
  if (suspects.empty()) return;

  const u32 thread = suspects.front().in_flight->thread;
  if (std::ranges::all_of(suspects, [&](const suspect& one) { return one.in_flight->thread == thread; }))
    failed.owner = thread;
  const u64 oldest = suspects.front().in_flight->number;
  failed.has_followers = std::ranges::any_of(
      unsettled, [&](const launch& made) { return made.number > oldest && newest.contains(made.stream_key); });
  const launch& first = *suspects.front().in_flight;
  failed.spans_replays = first.is_graph && std::ranges::any_of(suspects, [&](const suspect& one) {
                           return one.in_flight->function == first.function && one.in_flight->number != oldest;
                         });
  if (oldest == suspects.back().in_flight->number && !suspects.front().in_flight->is_graph) failed.only_launch = oldest;
}

} // namespace culprit::runtime
