#include "runtime/sim/block.h"

#include "runtime/sim/detect/taints.h"
#include "runtime/sim/diagnosis.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace culprit::sim {
namespace {

/// A block that has polled this often without a thread ending lets others run, whatever its polls saw.
constexpr u32 most_polls_in_a_row = 1 << 18;
constexpr u32 polls_per_preemption = 64;

u32 lane_bit(const fiber& thread) { return 1U << thread.index->rank % warp_size; }
u32 warp_of(const fiber& thread) { return thread.index->rank / warp_size; }

template <class F> void for_each_lane(u32 lanes, F visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<u32>(std::countr_zero(lanes)));
}

} // namespace

block::block(launch_state& launch) : launch_(launch), fibers_(launch.threads.size()) {
  if (launch.watch) watch_.emplace(*launch.watch);
}

block::~block() {
  for (std::unique_ptr<fiber>& thread : fibers_)
    if (thread) give_back(std::move(thread));
}

void block::start(const block_context& context) {
  context_ = context;
  context_.shared = launch_.gpu.shared_window(context.slot);
  if (watch_) watch_->start(context_);
  started_ = 0;
  live_ = launch_.threads.size();
  for (u32 first = 0; first < live_; first += warp_size)
    warps_[first / warp_size] = {.live = ~0U >> (warp_size - std::min(live_ - first, warp_size))};
}

progress block::run() {
  const progress reached = run_threads();
  if (watch_) watch_->launch.sweeps.close_all();
  return reached;
}

progress block::run_threads() {
  if (held_)
    answer(run_held_thread());
  else
    polls_ = idle_polls_ = circular_polls_ = 0;
  while (live_ != 0 && launch_.goes_on()) {
    if (held_) return progress::held;
    if (started_ == launch_.threads.size()) {
      if (ready_.empty() && !wake_thread_with_wrong_mask()) {
        launch_.gpu.kill(cudaErrorLaunchTimeout, describe_deadlock({this}));
        break;
      }
      if (idle_polls_ > ready_.size()) return circular_polls_ == polls_ ? progress::stuck : progress::waiting;
      if (polls_ > most_polls_in_a_row) return progress::waiting;
    }
    answer(started_ < launch_.threads.size() ? run_new_threads() : run_ready_thread());
  }
  return progress::finished;
}

fiber& block::run_ready_thread() {
  fiber& next = *ready_.front();
  ready_.pop_front();
  if (warps_[warp_of(next)].converging & lane_bit(next)) converge(next);
  next.resume();
  return next;
}

fiber& block::run_held_thread() {
  fiber& thread = *std::exchange(held_, nullptr);
  thread.resume();
  return thread;
}

fiber& block::run_new_threads() {
  std::unique_ptr<fiber> fresh = take_fiber();
  fiber& thread = *fresh;
  thread.owner = this;
  thread.block = &context_;
  thread.index = &launch_.threads[started_];
  thread.last = &launch_.threads.back();
  thread.patience = launch_.random ? static_cast<s32>((*launch_.random)() % 4) : 0;
  thread.watch = watch_ ? &*watch_ : nullptr;
  const symbol& code = *launch_.code.code;
  thread.start(reinterpret_cast<void (*)(thread_context&)>(watch_ ? code.watched_code : code.code));
  thread.resume();

  // Every thread that the fiber ran before its present one has ended.
  const u32 reached = thread.index - launch_.threads.data();
  if (started_ == 0 && thread.index == thread.last && thread.asked.reason == stop_reason::exit) {
    live_ = 1;
  } else {
    for (u32 i = started_; i < reached; ++i) retire(launch_.threads[i].rank);
  }
  started_ = reached + 1;
  thread.last = thread.index;
  fibers_[thread.index->rank] = std::move(fresh);
  return thread;
}

void block::answer(fiber& thread) {
  switch (thread.asked.reason) {
  case stop_reason::exit: {
    const u32 rank = thread.index->rank;
    give_back(std::move(fibers_[rank]));
    return retire(rank);
  }
  case stop_reason::failure: return;
  case stop_reason::finding: launch_.is_abandoned = true; return;
  case stop_reason::page_fault:
    return launch_.gpu.kill(cudaErrorIllegalAddress, describe_wild_access(thread, thread.asked.address, 0, nullptr));
  case stop_reason::held: held_ = &thread; return;
  case stop_reason::preempted:
  case stop_reason::poll: note_poll(thread); return ready_.push_back(&thread);
  case stop_reason::converge: warps_[warp_of(thread)].converging |= lane_bit(thread); return ready_.push_back(&thread);
  case stop_reason::block_barrier:
    barriers_[thread.asked.group].push_back(&thread);
    return release_barrier(thread.asked.group);
  case stop_reason::warp_barrier:
  case stop_reason::ballot:
  case stop_reason::shuffle:
  case stop_reason::match:
    thread.asked.group |= lane_bit(thread);
    warps_[warp_of(thread)].waiting |= lane_bit(thread);
    return release_warp_group(thread);
  }
}

/// As on a GPU, nobody waits for a thread that has ended.
void block::retire(u32 rank) {
  polls_ = idle_polls_ = circular_polls_ = 0;
  if (--live_ == 0) return;
  warp& own = warps_[rank / warp_size];
  own.live &= ~(1U << rank % warp_size);
  for_each_lane(own.waiting, [&](u32 lane) {
    if (own.waiting >> lane & 1) release_warp_group(*fibers_[rank / warp_size * warp_size + lane]);
  });
  for (u32 id = 0; id < barriers_.size(); ++id)
    if (!barriers_[id].empty()) release_barrier(id);
}

void block::note_poll(fiber& thread) {
  // A thread that watches the clock may give up by itself.
  const auto is_circling = [&] { return thread.states.add(thread.state_hash() + launch_.gpu.clock_reads); };
  const bool was_preempted = thread.asked.reason == stop_reason::preempted;
  const bool is_idle = was_preempted
                           ? is_circling()
                           : thread.polls.add(thread.asked.address * 0x9e3779b97f4a7c15 + thread.asked.value + 1);
  const u32 weight = was_preempted ? polls_per_preemption : 1;
  polls_ += weight;
  idle_polls_ = is_idle ? idle_polls_ + 1 : 0;
  if (is_idle && (was_preempted || is_circling())) circular_polls_ += weight;
}

fiber& block::lane_of(const fiber& neighbour, u32 lane) const {
  return *fibers_[warp_of(neighbour) * warp_size + lane];
}

/// Every other thread has had a turn since this one reached its `activemask`, so those that can join it have.
void block::converge(fiber& thread) {
  u32& converging = warps_[warp_of(thread)].converging;
  u32 together = 0;
  for_each_lane(converging, [&](u32 lane) {
    if (lane_of(thread, lane).asked.value == thread.asked.value) together |= 1U << lane;
  });
  for_each_lane(together, [&](u32 lane) { lane_of(thread, lane).answer = together; });
  converging &= ~together;
}

void block::release_warp_group(fiber& member) {
  warp& own = warps_[warp_of(member)];
  const u32 lanes = member.asked.group & own.live;
  if (lanes & ~own.waiting) return;
  bool agree = true;
  for_each_lane(lanes, [&](u32 lane) {
    const request& other = lane_of(member, lane).asked;
    agree &= other.reason == member.asked.reason && (other.group & own.live) == lanes;
  });
  if (!agree) return;
  own.waiting &= ~lanes;
  if (watch_) watch_warp_meeting(member, lanes);
  const u32 ballot = member.asked.reason == stop_reason::ballot ? warp_result(member, lanes) : 0;
  for_each_lane(lanes, [&](u32 lane) {
    fiber& thread = lane_of(member, lane);
    thread.answer = member.asked.reason == stop_reason::ballot ? ballot : warp_result(thread, lanes);
    ready_.push_back(&thread);
  });
}

void block::watch_warp_meeting(const fiber& member, u32 lanes) {
  const u32 first_rank = warp_of(member) * warp_size;
  if (watch_->launch.detects(race_detector)) {
    watch_->launch.sweeps.close_all();
    const u32 existing = ~0U >> (warp_size - std::min<u32>(fibers_.size() - first_rank, warp_size));
    watch_->order.meet_in_warp(warp_of(member), lanes, (existing & ~member.asked.group) == 0);
  }
  if (member.asked.reason != stop_reason::shuffle) return;
  std::array<taint, warp_size> given{};
  for_each_lane(lanes, [&](u32 lane) { given[lane] = lane_of(member, lane).shuffled; });
  for_each_lane(lanes, [&](u32 lane) {
    fiber& reader = lane_of(member, lane);
    const u32 source = reader.asked.operand;
    reader.shuffled = lanes >> source & 1 ? given[source] : taint_of_absent_lane(reader, first_rank + source);
  });
}

void block::watch_barrier(const std::vector<fiber*>& arrived) {
  if (!watch_->launch.detects(race_detector)) return;
  watch_->launch.sweeps.close_all();
  if (arrived.size() == live_) return watch_->order.meet_in_block();
  std::vector<u32> ranks;
  ranks.reserve(arrived.size());
  for (const fiber* thread : arrived) ranks.push_back(thread->index->rank);
  watch_->order.meet_at_counted_barrier(ranks);
}

bool block::wake_thread_with_wrong_mask() {
  if (!watch_ || !watch_->launch.detects(barrier_detector) || watch_->launch.has_failed) return false;
  for (const std::unique_ptr<fiber>& thread : fibers_) {
    if (!thread || !(warps_[warp_of(*thread)].waiting & lane_bit(*thread))) continue;
    for_each_lane(thread->asked.group & warps_[warp_of(*thread)].live, [&](u32 lane) {
      const request& other = lane_of(*thread, lane).asked;
      if (!thread->waits_in_vain_for && (other.reason != thread->asked.reason || other.group != thread->asked.group))
        thread->waits_in_vain_for = &lane_of(*thread, lane);
    });
    if (!thread->waits_in_vain_for) continue;
    ready_.push_back(thread.get());
    return true;
  }
  return false;
}

u32 block::warp_result(const fiber& thread, u32 lanes) const {
  const request& asked = thread.asked;
  if (asked.reason == stop_reason::warp_barrier) return 0;
  // What a shuffle reads from a lane that takes no part is undefined.
  if (asked.reason == stop_reason::shuffle)
    return lanes >> asked.operand & 1 ? lane_of(thread, asked.operand).asked.value : 0;
  const u64 wanted = asked.reason == stop_reason::match ? asked.value : 1;
  u32 result = 0;
  for_each_lane(lanes, [&](u32 lane) { result |= u32{lane_of(thread, lane).asked.value == wanted} << lane; });
  return result;
}

bool block::is_complete(const std::vector<fiber*>& arrived) const {
  const u32 count = arrived.back()->asked.operand;
  if (count == 0) return arrived.size() == live_;
  // A barrier with a count goes by whole warps, however many of their lanes are left.
  std::array<u32, max_warps> lanes{};
  u32 whole_warps = 0;
  for (const fiber* thread : arrived)
    if ((lanes[warp_of(*thread)] |= lane_bit(*thread)) == warps_[warp_of(*thread)].live) ++whole_warps;
  return whole_warps * warp_size >= count;
}

void block::release_barrier(u32 id) {
  std::vector<fiber*>& arrived = barriers_[id];
  if (!is_complete(arrived)) return;
  const u32 votes = std::ranges::count_if(arrived, [](const fiber* thread) { return thread->asked.value != 0; });
  if (watch_) watch_barrier(arrived);
  launch_.shuffle(arrived);
  for (fiber* thread : arrived) {
    thread->answer = votes;
    ready_.push_back(thread);
  }
  arrived.clear();
}

} // namespace culprit::sim
