// What translated code calls. All of it runs on the calling thread's fiber.
#include "runtime/sim/block.h"
#include "runtime/sim/detect/findings.h"
#include "runtime/sim/detect/taints.h"
#include "runtime/sim/diagnosis.h"

#include <cstdio>
#include <utility>

namespace culprit::sim {
namespace {

device& device_of(const thread_context& t) { return static_cast<const fiber&>(t).owner->launch().gpu; }

/// `describe` is a function so that its text is destroyed before the stack is dropped.
template <class F> [[noreturn]] void fail(thread_context& t, cudaError_t code, F describe) {
  device_of(t).kill(code, describe(fiber::of(t)));
  fiber::of(t).end(stop_reason::failure);
}

[[noreturn]] void fail_silently(thread_context& t, cudaError_t code) {
  fail(t, code, [](const fiber&) { return std::string(); });
}

[[noreturn]] void fail_misaligned(thread_context& t, u64 address, u32 size, location where) {
  fail(t, cudaErrorMisalignedAddress, [&](const fiber& thread) {
    return "misaligned access: " +
           describe_action(thread, "accessed " + std::to_string(size) + " bytes", thread.or_caller(where)) +
           "\n  the address is " + hexadecimal(address);
  });
}

bool is_reachable(const thread_context& t, u64 address) {
  if (address - t.block->shared < t.block->shared_limit) return true;
  // Arguments lie among the host frames.
  const u64 frames = address_of(__builtin_frame_address(0));
  if (address >= frames && address < t.local + local_memory_size) return true;
  const address_space& memory = *device_of(t).memory;
  return memory.in_arena(address) || memory.find(address) != nullptr;
}

/// The first time that a thread finds its turn over, earlier threads on its fiber may have used up most of it.
bool had_whole_turn(fiber& thread) { return std::exchange(thread.impatient, thread.index) == thread.index; }

u32 meet(thread_context& t, stop_reason reason, u32 group, u32 operand, u64 value, location where) {
  return fiber::of(t).stop({reason, where, group, operand, value, 0});
}

bool checks_meeting(const fiber& thread, location where) {
  return thread.watch && thread.watch->launch.detects(barrier_detector) && !is_exempt(thread.or_caller(where));
}

u32 meet_in_warp(thread_context& t, stop_reason reason, u32 mask, u32 operand, u64 value, location where) {
  fiber& thread = fiber::of(t);
  if (!(mask >> t.index->rank % warp_size & 1) && checks_meeting(thread, where))
    report_lane_outside_mask(thread, mask, thread.or_caller(where));
  const u32 answer = meet(t, reason, mask, operand, value, where);
  if (thread.waits_in_vain_for) report_absent_lane(thread, *thread.waits_in_vain_for);
  return answer;
}

/// Other barriers than that of `__syncthreads` are meant to be reached from several places.
void check_barrier_site(fiber& thread, location where) {
  const fiber* const first = thread.owner->first_at_barrier();
  if (first && checks_meeting(thread, where) && first->asked.operand == 0 && !is_exempt(first->asked.where) &&
      (first->barrier_site != thread.barrier_site || first->call_path != thread.call_path))
    report_other_barrier(thread, *first, thread.or_caller(where));
}

} // namespace

void check_access(thread_context& t, u64 address, u32 size, location where) {
  if (!is_reachable(t, address))
    fail(t, cudaErrorIllegalAddress,
         [&](const fiber& thread) { return describe_wild_access(thread, address, size, thread.or_caller(where)); });
  if ((address & (size - 1)) != 0) fail_misaligned(t, address, size, where);
}

void bad_shared_access(thread_context& t, u32 offset, u32 size, location where) {
  if (offset < t.block->shared_limit) fail_misaligned(t, offset, size, where);
  fail(t, cudaErrorIllegalAddress, [&](const fiber& thread) {
    return "wild access: " + describe_action(thread, "accessed shared memory", thread.or_caller(where)) +
           "\n  the offset is " + std::to_string(static_cast<s32>(offset)) + ", and the block has " +
           std::to_string(t.block->dynamic_shared_offset + t.block->dynamic_shared_size) + " bytes";
  });
}

void bad_call(thread_context& t, u64 address, location where) {
  fail(t, cudaErrorInvalidPc, [&](const fiber& thread) {
    return "wild call: " + describe_action(thread, "called through a pointer", thread.or_caller(where)) +
           "\n  the address is " + hexadecimal(address) + ", which is not a device function";
  });
}

void overflow_stack(thread_context& t, location where) {
  fail(t, cudaErrorIllegalAddress, [&](const fiber& thread) {
    return "stack overflow: " + describe_action(thread, "ran out of stack", thread.or_caller(where));
  });
}

void call_unsupported(thread_context& t, const symbol& function) {
  fail(t, cudaErrorIllegalInstruction, [&](const fiber&) { return describe_unsupported(function); });
}

void trap(thread_context& t) { fail_silently(t, cudaErrorLaunchFailure); }

void fail_assertion(thread_context& t, u64 condition, u64 file, u32 line, u64 function) {
  const auto text = [](u64 address) { return address ? pointer_to<const char>(address) : ""; };
  const extent block = t.block->block_idx;
  std::fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", text(file), line,
               text(function), block.x, block.y, block.z, t.index->x, t.index->y, t.index->z, text(condition));
  fail_silently(t, cudaErrorAssert);
}

void exit_thread(thread_context& t) { fiber::of(t).end(stop_reason::exit); }

bool is_constant(const thread_context& t, u64 address) {
  const allocation* home = device_of(t).memory->find(address);
  return home && home->kind == memory_kind::constant;
}

void lose_patience(thread_context& t, u64 address, u64 value, location where) {
  constexpr s32 polls_per_turn = 30, most_polls_per_seeded_turn = 4;
  fiber& thread = fiber::of(t);
  if (const auto& random = thread.owner->launch().random) {
    t.patience = static_cast<s32>((*random)() % most_polls_per_seeded_turn);
  } else {
    t.patience = polls_per_turn;
    if (!had_whole_turn(thread)) return;
  }
  take_turns(t, address, value, where);
}

void take_turns(thread_context& t, u64 address, u64 value, location where) {
  fiber::of(t).stop({stop_reason::poll, where, 0, 0, value, address});
}

void preempt(thread_context& t, location where) {
  t.laps = laps_per_turn;
  if (had_whole_turn(fiber::of(t))) meet(t, stop_reason::preempted, 0, 0, 0, where);
}

void hold_grid(thread_context& t, location where) {
  if (block_watch* const watch = fiber::of(t).watch) watch->launch.has_failed = true;
  meet(t, stop_reason::held, 0, 0, 0, where);
  // Its next look at the verdict must not give the other threads a turn.
  t.patience = 2;
  t.laps = laps_per_turn;
}

u64 read_clock(thread_context& t, location where) {
  constexpr u64 cycles_per_read = 256;
  if (--t.patience < 0) lose_patience(t, 0, 0, where);
  device& gpu = device_of(t);
  ++gpu.clock_reads;
  return gpu.clock += cycles_per_read;
}

void sleep_for(thread_context& t, u32 nanoseconds, location where) {
  device_of(t).clock += nanoseconds;
  take_turns(t, 0, 0, where);
}

u32 block_barrier(thread_context& t, u32 id, u32 threads, bool vote, location where) {
  if (fiber::of(t).watch && id == 0 && threads == 0) check_barrier_site(fiber::of(t), where);
  return meet(t, stop_reason::block_barrier, id % hardware::barriers, threads, vote, where);
}

void warp_barrier(thread_context& t, u32 mask, location where) {
  meet_in_warp(t, stop_reason::warp_barrier, mask, 0, 0, where);
}

u32 warp_ballot(thread_context& t, u32 mask, bool vote, location where) {
  return meet_in_warp(t, stop_reason::ballot, mask, 0, vote, where);
}

u32 warp_shuffle(thread_context& t, u32 mask, u32 value, u32 source_lane, location where) {
  return meet_in_warp(t, stop_reason::shuffle, mask, source_lane, value, where);
}

u32 warp_match(thread_context& t, u32 mask, u64 value, location where) {
  return meet_in_warp(t, stop_reason::match, mask, 0, value, where);
}

u32 active_lanes(thread_context& t, const void* site) {
  return meet(t, stop_reason::converge, 0, 0, t.call_path * 31 + address_of(site), nullptr);
}

u64 device_malloc(thread_context& t, u64 size) {
  device& gpu = device_of(t);
  if (size == 0 || gpu.heap_used > gpu.settings.heap_size || size > gpu.settings.heap_size - gpu.heap_used) return 0;
  const u64 address = gpu.memory->allocate({.size = size, .kind = memory_kind::heap, .device = gpu.ordinal});
  if (address != 0) gpu.heap_used += size;
  return address;
}

void device_free(thread_context& t, u64 address) {
  if (address == 0) return;
  device& gpu = device_of(t);
  const allocation* known = gpu.memory->find(address);
  if (!known || known->address != address || known->kind != memory_kind::heap || known->device != gpu.ordinal)
    fail(t, cudaErrorIllegalAddress, [&](const fiber& thread) {
      return "wild free: " + describe_action(thread, "called free", t.caller) + "\n  the address is " +
             hexadecimal(address) + ", which is not a live block from the device's malloc";
    });
  gpu.heap_used -= known->size;
  if (block_watch* const watch = fiber::of(t).watch) watch->launch.forget_spans();
  gpu.memory->release(address);
}

} // namespace culprit::sim
