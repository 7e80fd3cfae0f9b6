#include "runtime/sim/grid.h"

#include "runtime/sim/diagnosis.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace culprit::sim {
namespace {

/// Bounds the memory that fibers take when blocks wait for one another.
constexpr u32 max_resident_threads = 32 << 10;
/// A seed reorders blocks only among this many neighbours, which can all be resident: on a GPU, too, a block may wait
/// for an earlier one.
constexpr u64 reordered_blocks = max_resident_threads / hardware::max_threads;
/// A GPU hands out shared memory in pieces, and faults only past the last.
constexpr u32 shared_granule = 1024;

u64 volume(extent size) { return u64{size.x} * size.y * size.z; }

} // namespace

grid::grid(device& gpu, const kernel& code, const launch_shape& shape, void** arguments, u64 seed)
    : launch_{gpu, code, {}, {}}, shape_(shape), seed_(seed), block_count_(volume(shape.grid)) {
  for (const parameter& place : code.code->parameters) {
    parameters_.resize(place.offset + place.size);
    std::memcpy(&parameters_[place.offset], *arguments++, place.size);
  }
  context_.grid_id = ++gpu.launches;
}

grid::~grid() {
  for (const std::unique_ptr<block>& left : resident_)
    if (left) vacate(*left);
  if (context_.grid_workspace != 0) launch_.gpu.memory->release(context_.grid_workspace);
}

/// Not in the constructor, so that a long queue of launches stays small.
void grid::prepare() {
  device& gpu = launch_.gpu;
  launch_.threads.reserve(volume(shape_.block));
  for (u32 z = 0, rank = 0; z < shape_.block.z; ++z)
    for (u32 y = 0; y < shape_.block.y; ++y)
      for (u32 x = 0; x < shape_.block.x; ++x) launch_.threads.push_back({x, y, z, rank++});
  if (seed_ != 0) launch_.random = std::make_unique<std::mt19937_64>(seed_);

  context_.block_dim = shape_.block;
  context_.grid_dim = shape_.grid;
  context_.device = gpu.ordinal;
  context_.dynamic_shared_offset = hardware::round_up(launch_.code.static_shared, 16);
  context_.dynamic_shared_size = shape_.dynamic_shared;
  context_.shared_limit = hardware::round_up(context_.dynamic_shared_offset + shape_.dynamic_shared, shared_granule);
  context_.minus_arena = -gpu.memory->arena();
  context_.shared_offsets = launch_.code.shared_offsets.data();
  context_.parameters = parameters_.data();
  if (shape_.is_cooperative) context_.grid_workspace = gpu.memory->allocate(64, memory_kind::variable, gpu.ordinal);
}

u64 grid::next_block_number() {
  if (!launch_.random) return admitted_++;
  if (upcoming_.empty()) {
    for (u64 i = admitted_; i < std::min(admitted_ + reordered_blocks, block_count_); ++i) upcoming_.push_back(i);
    launch_.shuffle(upcoming_);
    if (resident_.empty()) launch_.shuffle(launch_.threads);
  }
  ++admitted_;
  const u64 number = upcoming_.back();
  upcoming_.pop_back();
  return number;
}

bool grid::admit_block() {
  device& gpu = launch_.gpu;
  if (admitted_ == block_count_ || gpu.taken_slots.all()) return false;
  if (gpu.resident_threads + launch_.threads.size() > max_resident_threads) return false;
  for (context_.slot = 0; gpu.taken_slots[context_.slot];) ++context_.slot;
  gpu.taken_slots.set(context_.slot);
  gpu.resident_threads += launch_.threads.size();

  const u64 number = next_block_number(), row = number / shape_.grid.x;
  context_.block_idx = {static_cast<u32>(number % shape_.grid.x), static_cast<u32>(row % shape_.grid.y),
                        static_cast<u32>(row / shape_.grid.y)};
  resident_.push_back(spare_ ? std::move(spare_) : std::make_unique<block>(launch_));
  resident_.back()->start(context_);
  return true;
}

void grid::vacate(const block& leaving) {
  launch_.gpu.taken_slots.reset(leaving.context().slot);
  launch_.gpu.resident_threads -= launch_.threads.size();
}

progress grid::run(bool give_up) {
  if (launch_.threads.empty()) prepare();
  progress state = progress::stuck;
  for (bool any_runs_on = false;;) {
    for (; next_to_run_ < resident_.size(); ++next_to_run_) {
      std::unique_ptr<block>& running = resident_[next_to_run_];
      const progress reached = running->run();
      if (launch_.gpu.sticky != cudaSuccess) return progress::finished;
      if (reached == progress::held) return reached;
      if (reached != progress::stuck) state = progress::waiting;
      any_runs_on |= reached == progress::waiting;
      if (reached != progress::finished) continue;
      vacate(*running);
      spare_ = std::move(running);
      any_finished_ = true;
    }
    next_to_run_ = 0;
    std::erase(resident_, nullptr);
    if (resident_.empty() && admitted_ == block_count_) return progress::finished;
    if (const bool any_finished = std::exchange(any_finished_, false); !admit_block() && !any_finished) break;
    // Other host threads cannot make a call until this returns, and a block that runs on may never end.
    if (any_runs_on) return progress::waiting;
  }
  if (state != progress::stuck || !give_up || resident_.empty()) return state;
  std::vector<const block*> stuck;
  for (const std::unique_ptr<block>& waiting : resident_) stuck.push_back(waiting.get());
  launch_.gpu.kill(cudaErrorLaunchTimeout, describe_deadlock(stuck));
  return progress::finished;
}

} // namespace culprit::sim
