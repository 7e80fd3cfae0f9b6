#include "runtime/sim/grid.h"

#include "runtime/sim/diagnosis.h"

#include <algorithm>
#include <cfenv>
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

/// While it lives, arithmetic rounds to nearest and keeps subnormal numbers, whatever the host's code has asked of the processor.
class default_arithmetic {
public:
  default_arithmetic() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_arithmetic(const default_arithmetic&) = delete;
  default_arithmetic& operator=(const default_arithmetic&) = delete;
  ~default_arithmetic() { std::fesetenv(&hosts_); }

private:
  std::fenv_t hosts_{};
};

} // namespace

grid::grid(device& gpu, kernel_launch launch, run_options options)
    : asked_(std::move(launch)), options_(options), launch_{gpu, *asked_.code, {}, {}},
      block_count_(volume(shape_.grid)) {
  context_.grid_id = asked_.grid_id != 0 ? asked_.grid_id : ++gpu.launches;
}

grid::~grid() {
  for (const std::unique_ptr<block>& left : resident_)
    if (left) vacate(*left);
  if (context_.grid_workspace != 0) launch_.gpu.memory->release(context_.grid_workspace);
  for (const auto& [arguments, child] : launch_.unsent_children) launch_.gpu.memory->release(arguments);
}

/// Not in the constructor, so that a long queue of launches stays small.
void grid::prepare() {
  device& gpu = launch_.gpu;
  launch_.threads.reserve(volume(shape_.block));
  for (u32 z = 0, rank = 0; z < shape_.block.z; ++z)
    for (u32 y = 0; y < shape_.block.y; ++y)
      for (u32 x = 0; x < shape_.block.x; ++x) launch_.threads.push_back({x, y, z, rank++});
  if (options_.seed != 0) launch_.random = std::make_unique<std::mt19937_64>(options_.seed);

  context_.block_dim = shape_.block;
  context_.grid_dim = shape_.grid;
  context_.device = gpu.ordinal;
  context_.dynamic_shared_offset = hardware::round_up(launch_.code.static_shared, 16);
  context_.dynamic_shared_size = shape_.dynamic_shared;
  context_.shared_limit = hardware::round_up(context_.dynamic_shared_offset + shape_.dynamic_shared, shared_granule);
  context_.minus_arena = -gpu.memory->arena();
  context_.shared_offsets = launch_.code.shared_offsets.data();
  context_.parameters = asked_.parameters.data();
  if (shape_.is_cooperative)
    context_.grid_workspace = gpu.memory->allocate({.size = 64, .kind = memory_kind::variable, .device = gpu.ordinal});
  if (context_.grid_workspace != 0) gpu.memory->note_write(context_.grid_workspace, 64);
  if (options_.detectors == 0) return;
  launch_.watch = std::make_unique<launch_watch>(gpu, asked_, options_.detectors);
  launch_.watch->lay_out_shared_memory(context_);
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
  if (!have_blocks_ended_) {
    const default_arithmetic arithmetic;
    if (const progress state = run_blocks(give_up); state != progress::finished) return state;
    have_blocks_ended_ = true;
  }
  return run_children(give_up);
}

progress grid::run_children(bool give_up) {
  std::deque<launch_state::child>& children = launch_.children;
  while (launch_.goes_on() && (running_child_ || !children.empty())) {
    if (!running_child_) {
      auto next = std::ranges::find(children, false, &launch_state::child::is_tail);
      if (next == children.end()) next = children.begin();
      if (next->transfer)
        next->transfer();
      else
        running_child_ = std::make_unique<grid>(launch_.gpu, std::move(next->launch), options_);
      children.erase(next);
      continue;
    }
    if (const progress state = running_child_->run(give_up); state != progress::finished) return state;
    launch_.is_abandoned = running_child_->launch_.is_abandoned;
    running_child_.reset();
  }
  return progress::finished;
}

progress grid::run_blocks(bool give_up) {
  if (launch_.threads.empty()) prepare();
  if (launch_.watch) launch_.watch->forget_spans();
  progress state = progress::stuck;
  for (bool any_runs_on = false;;) {
    for (; next_to_run_ < resident_.size(); ++next_to_run_) {
      std::unique_ptr<block>& running = resident_[next_to_run_];
      const progress reached = running->run();
      if (!launch_.goes_on()) return progress::finished;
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
