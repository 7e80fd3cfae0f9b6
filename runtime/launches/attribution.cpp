#include "runtime/launches/attribution.h"

#include <ranges>

namespace culprit::runtime {
namespace {

/// A queue may hold thousands of launches from a few lines. A launch is looked for among this many of the latest candidates.
constexpr size_t repeats_looked_for = 16;

/// A kernel that may have written the record, and the launch that is in flight for it: its own, or its graph's. For a kernel
/// that is not known, both are the graph's launch.
struct suspect {
  const launch *kernel, *in_flight;

  bool is_known() const { return kernel->code; }
};

bool operator==(const index3& a, const index3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/// With `__block_size__`, the launch gives no block size, and its grid may count clusters.
bool fits_own_block_size(const launch& made, const evidence& record) {
  const auto divides = [](unsigned clusters, unsigned blocks) { return clusters && blocks % clusters == 0; };
  return (made.block == index3{1, 1, 1} || made.block == record.block) && divides(made.grid.x, record.grid.x) &&
         divides(made.grid.y, record.grid.y) && divides(made.grid.z, record.grid.z);
}

bool has_size(const launch& made, const evidence& record) {
  if (made.code->has(detail::has_own_block_size)) return fits_own_block_size(made, record);
  return made.grid == record.grid && made.block == record.block;
}

/// Whether the grid ids allow `made` to be the launch of the record's own grid.
class grid_id_test {
public:
  grid_id_test(u64 grid_id, std::span<const stamp> stamps) : grid_id_(grid_id) {
    for (const stamp& one : stamps) {
      if (one.grid_id == 0)
        not_started_.push_back(one);
      else if (one.grid_id < grid_id)
        after_ = std::max(after_, one.number);
      else
        before_ = std::min(before_, one.number);
    }
  }

  bool operator()(const launch& made) const {
    const auto is_ahead = [&](const stamp& one) { return one.stream == made.stream && one.number < made.number; };
    if (std::ranges::any_of(not_started_, is_ahead)) return false;
    if (made.graph) return made.graph->lowest_grid_id <= grid_id_ && grid_id_ <= made.graph->highest_grid_id;
    return !made.is_in_order || (after_ < made.number && made.number < before_);
  }

private:
  u64 grid_id_;
  moment after_ = 0, before_ = ~moment{0};
  std::vector<stamp> not_started_;
};

std::vector<suspect> list_suspects(std::span<const launch> unsettled, const auto& test) {
  std::vector<suspect> suspects;
  for (const launch& made : unsettled) {
    if (made.graph)
      for (const launch& node : made.graph->kernels)
        if (test(suspect{&node, &made})) suspects.push_back({&node, &made});
    if ((!made.graph || made.graph->has_unknown_kernels) && test(suspect{&made, &made}))
      suspects.push_back({&made, &made});
  }
  return suspects;
}

/// Keeps those for which `test` holds, unless that would keep none.
void prefer(std::vector<suspect>& suspects, const auto& test) {
  if (std::ranges::any_of(suspects, test)) std::erase_if(suspects, [&](const suspect& one) { return !test(one); });
}

bool may_be_parent(const suspect& one) { return !one.is_known() || one.kernel->code->may_launch_children(); }

/// Also sets `is_in_child` and `is_in_order` of `result`, as far as the way in which they were found tells.
std::vector<suspect> suspects_of_record(const evidence& record, std::span<const launch> unsettled,
                                        std::span<const stamp> stamps, attribution& result) {
  const grid_id_test has_grid_id(record.grid_id, stamps);
  const auto own_grids = [&](const auto& test) {
    std::vector<suspect> found = list_suspects(unsettled, test);
    prefer(found, [&](const suspect& one) { return has_grid_id(*one.in_flight); });
    prefer(found,
           [&](const suspect& one) { return !one.is_known() || one.kernel->shared_bytes == record.shared_bytes; });
    return found;
  };
  const auto matches = [&](const suspect& one) {
    return one.is_known() && has_size(*one.kernel, record) &&
           (record.kernel ? one.kernel->code->host_function == record.kernel
                          : one.kernel->code->may_reach(record.site));
  };
  const auto is_unknown = [&](const suspect& one) { return !one.is_known() && has_grid_id(*one.in_flight); };
  std::vector<suspect> found = own_grids([&](const suspect& one) { return matches(one) || is_unknown(one); });
  // Where a graph is known to have the very kernel, its other kernels need no mention.
  const std::vector<suspect> with_unknown = found;
  std::erase_if(found, [&](const suspect& one) {
    return !one.is_known() && std::ranges::any_of(with_unknown, [&](const suspect& other) {
      return other.in_flight == one.in_flight && other.is_known();
    });
  });
  const auto is_launched_on_device = [&](const suspect& one) {
    return one.is_known() && one.kernel->code->has(detail::launched_on_device) &&
           one.kernel->code->may_reach(record.site);
  };
  // Where the device launches such a kernel too, a child's record looks the same, and no stamp says anything of its grid id.
  if (!found.empty() && (record.is_site_in_child_kernel || !list_suspects(unsettled, is_launched_on_device).empty()) &&
      !list_suspects(unsettled, may_be_parent).empty()) {
    result.is_in_order = false;
    return list_suspects(unsettled, [&](const suspect& one) { return matches(one) || may_be_parent(one); });
  }
  if (!found.empty()) return found;

  found = list_suspects(unsettled, may_be_parent);
  result.is_in_child = !found.empty();
  if (result.is_in_child) return found;

  // The tables miss a call that Clang could not resolve, and those of version 0.1 do not tell of `__block_size__`.
  return own_grids([&](const suspect& one) {
    const launch& made = *one.kernel;
    if (made.code->may_reach(record.site)) return fits_own_block_size(made, record);
    return !record.is_site_in_known_kernel && made.code->host_function && has_size(made, record);
  });
}

void add_to_stream(std::vector<suspect_stream>& streams, const launch& made) {
  auto found = std::ranges::find(streams, made.stream, &suspect_stream::stream);
  if (found == streams.end()) found = streams.insert(found, {made.stream, made.number});
  found->last = made.number;
  if (std::ranges::count(found->launchers, made.thread) == 0) found->launchers.push_back(made.thread);
}

void add_candidate(std::vector<launch>& candidates, const suspect& one) {
  launch made = *one.kernel;
  if (one.in_flight->labels) made.labels = one.in_flight->labels;
  // A launch gets its site just after it is made, so the latest may not have it yet.
  const bool may_get_site = !made.site && made.code && made.code->host_function && !one.in_flight->graph;
  const auto repeats = [&](const launch& other) {
    return other.site == made.site && other.code == made.code && other.labels == made.labels &&
           other.python == made.python && other.grid == made.grid && other.block == made.block;
  };
  if (may_get_site ||
      std::ranges::none_of(candidates | std::views::reverse | std::views::take(repeats_looked_for), repeats))
    candidates.push_back(std::move(made));
}

} // namespace

attribution attribute(const std::optional<evidence>& record, std::span<const launch> unsettled,
                      std::span<const stamp> stamps) {
  attribution result;
  const std::vector<suspect> suspects = record ? suspects_of_record(*record, unsettled, stamps, result)
                                               : list_suspects(unsettled, [](const suspect&) { return true; });
  for (const suspect& one : suspects) {
    add_to_stream(result.streams, *one.in_flight);
    add_candidate(result.candidates, one);
    const launch &first = *suspects.front().in_flight, &made = *one.in_flight;
    result.may_be_in_graph = result.may_be_in_graph || made.graph;
    result.is_in_order = result.is_in_order && made.is_in_order;
    result.spans_replays =
        result.spans_replays || (made.graph && made.graph == first.graph && made.number != first.number);
  }
  return result;
}

} // namespace culprit::runtime
