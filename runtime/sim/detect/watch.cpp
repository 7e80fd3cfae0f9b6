#include "runtime/sim/detect/watch.h"

namespace culprit::sim {
namespace {

/// With the node of the table that holds it.
constexpr u64 bytes_per_history = sizeof(access_history) + 32;

/// Thrust's `unique` and `unique_by_key` compact their input in place, and order their blocks with no fence. That is a race, but not one that a user can mend.
bool has_known_race(const kernel& code) {
  const std::string_view name = code.mangled_name;
  return name.find("8__unique11UniqueAgent") != name.npos || name.find("28DeviceUniqueByKeySweepKernel") != name.npos;
}

} // namespace

launch_watch::launch_watch(device& gpu, const kernel_launch& launch, u32 detectors)
    : gpu(gpu), launch(launch), order(gpu.memory->shadow, volume(launch.shape.grid)),
      detectors_(has_known_race(*launch.code) ? detectors & ~race_detector : detectors) {}

launch_watch::~launch_watch() { order.shadow.refund(histories_.size() * bytes_per_history); }

void launch_watch::lay_out_shared_memory(block_context& context) {
  constexpr u32 widest_gap = 16 << 10, least_alignment = 16;
  const kernel& code = *launch.code;
  const u32 room = (shared_window_size - 2 * hardware::max_shared) / (code.shared_variables.size() + 1);
  const u32 gap = detects(memory_detector) ? std::bit_floor(std::min(room, widest_gap)) : 0;
  shared_offsets_ = code.shared_offsets;
  u32 end = 0;
  for (const symbol* variable : code.shared_variables) {
    const u32 offset = shared_offsets_[variable->slot] = hardware::round_up(end, variable->align);
    shared_objects.push_back({offset, static_cast<u32>(variable->size), variable});
    end = gap ? hardware::round_up(offset + variable->size, least_alignment) + gap : offset + variable->size;
  }
  if (gap) {
    context.shared_offsets = shared_offsets_.data();
    context.dynamic_shared_offset = end;
    context.shared_limit = end + context.dynamic_shared_size;
  }
  if (context.dynamic_shared_size != 0)
    shared_objects.push_back({context.dynamic_shared_offset, context.dynamic_shared_size, nullptr});
}

access_history& launch_watch::history_of(u64 address) {
  const auto [entry, is_new] = histories_.try_emplace(address / history_page_size, order.shadow);
  if (is_new) order.shadow.charge(bytes_per_history);
  return entry->second;
}

taint launch_watch::number(const taint_origin& origin) {
  const auto [entry, is_new] = origin_numbers_.try_emplace(origin, origins_.size() << taint_origin_shift);
  if (!is_new) return entry->second;
  if (entry->second == 0) stop_detecting("a launch has too many undefined values for detect=uninit");
  origins_.push_back(origin);
  return entry->second;
}

void block_watch::start(const block_context& context) {
  const extent index = context.block_idx, grid = context.grid_dim;
  order.start((u64{index.z} * grid.y + index.y) * grid.x + index.x, volume(context.block_dim));
  shared_taints.clear();
  if (!launch.detects(uninit_detector)) return;
  for (const shared_object& object : launch.shared_objects)
    launch.gpu.undefined_shared.set(context.shared + object.offset, object.size, true);
}

} // namespace culprit::sim
