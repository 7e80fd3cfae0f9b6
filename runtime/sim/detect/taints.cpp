// Follows undefined values.
//
// Libraries compute with values that they then drop, as for the padding of a partial tile, and nvcc computes some before the branch
// that needs them. So a value is reported only when it reaches global memory, a branch, an address or an atomic.
#include "runtime/sim/detect/taints.h"

#include "runtime/sim/detect/findings.h"

namespace culprit::sim {
namespace {

using taint_map = std::unordered_map<u64, taint>;

launch_watch& launch_of(const thread_context& t) { return static_cast<const fiber&>(t).watch->launch; }
taint with_bytes(taint value, u32 bytes) { return bytes == 0 ? 0 : (value & ~taint_bytes) | bytes; }

taint read_from(const taint_map& bytes, u64 address, u32 size) {
  taint whole = 0;
  for (u32 i = 0; i < size; ++i)
    if (const auto found = bytes.find(address + i); found != bytes.end())
      whole = either(whole, with_bytes(found->second, 1 << i));
  return whole;
}

void write_to(taint_map& bytes, u64 address, u32 size, taint value) {
  for (u32 i = 0; i < size; ++i)
    if (value >> i & 1) bytes[address + i] = value;
}

void erase_from(taint_map& bytes, u64 address, u64 size) {
  if (size > bytes.size())
    return static_cast<void>(std::erase_if(bytes, [&](const auto& entry) { return entry.first - address < size; }));
  for (u64 i = 0; i < size; ++i) bytes.erase(address + i);
}

/// The taint of the bytes that nobody has written.
taint read_undefined(const fiber& thread, u64 address, u32 size, location where) {
  launch_watch& watch = launch_of(thread);
  const bool is_shared = thread.is_shared(address);
  // In a kernel that is wholly a library's, shared memory is that library's affair. Thrust's set operations branch on its padding.
  if (is_shared && !where) return 0;
  const undefined_bytes& undefined = is_shared ? watch.gpu.undefined_shared : watch.gpu.memory->shadow.in_arena;
  u32 bytes = 0;
  for (u32 i = 0; i < size; ++i) bytes |= u32{undefined.is_set(address + i)} << i;
  if (bytes == 0 || !watch.detects(uninit_detector)) return 0;
  taint_origin origin{
      .read_at = where, .address = is_shared ? address - thread.block->shared : address, .is_shared = is_shared};
  if (const allocation* const home =
          is_shared || !watch.has_many_origins() ? nullptr : watch.gpu.memory->find(address)) {
    origin.address = home->address;
    origin.is_exact = false;
  }
  return with_bytes(watch.number(origin), bytes);
}

} // namespace

taint load_taint(thread_context& t, u64 address, u32 size, location where) {
  fiber& thread = fiber::of(t);
  if (is_local(thread, address)) return read_from(thread.private_taints, address, size);
  where = thread.or_caller(where);
  if (is_exempt(where)) return 0;
  return either(read_from(thread.watch->shared_taints, address, size), read_undefined(thread, address, size, where));
}

void store_taint(thread_context& t, u64 address, u32 size, taint value, location where) {
  fiber& thread = fiber::of(t);
  where = thread.or_caller(where);
  value = with_bytes(value, value & ((1 << size) - 1));
  if (value == 0 || is_exempt(where)) return;
  if (is_local(thread, address)) {
    t.has_private_taints = true;
    return write_to(thread.private_taints, address, size, value);
  }
  if (thread.is_shared(address)) return write_to(thread.watch->shared_taints, address, size, value);

  launch_watch& watch = launch_of(t);
  const allocation* const home = watch.gpu.memory->find(address);
  if (!home || home->is_culprits) return;
  watch.sweeps.close_all();
  const taint_origin& origin = watch.origin_of(value);
  if (origin.is_computed) return report_taint(thread, origin, "is stored in global memory", where);
  for (u32 i = 0; i < size && home->can_be_undefined(); ++i)
    if (value >> i & 1) watch.gpu.memory->shadow.in_arena.set(address + i, 1, true);
}

void forget_private_taints(thread_context& t, u64 address, u64 size) {
  taint_map& bytes = fiber::of(t).private_taints;
  erase_from(bytes, address, size);
  t.has_private_taints = !bytes.empty();
}

void forget_shared_taints(fiber& thread, u64 address, u32 size) {
  if (thread.is_shared(address)) erase_from(thread.watch->shared_taints, address, size);
}

taint computed_from(thread_context& t, taint operand, location where) {
  launch_watch& watch = launch_of(t);
  taint_origin origin = watch.origin_of(operand);
  if (origin.is_computed) return operand | taint_bytes;
  origin.is_computed = true;
  origin.computed_at = fiber::of(t).or_caller(where);
  return is_exempt(origin.computed_at) ? 0 : watch.number(origin) | taint_bytes;
}

taint computed_bytes(thread_context& t, taint operand, u64 sources, location where) {
  const taint moved = moved_bytes(operand, sources), whole = moved == 0 ? 0 : computed_from(t, moved, where);
  return whole == 0 ? 0 : with_bytes(whole, moved & taint_bytes);
}

taint moved_bytes(taint operand, u64 sources) {
  u32 bytes = 0;
  for (u32 i = 0; i < 8; ++i) bytes |= u32{(sources >> i * 8 & operand & taint_bytes) != 0} << i;
  return with_bytes(operand, bytes);
}

taint merged_bytes(thread_context& t, u64 a, taint of_a, u64 b, taint of_b, location where) {
  const auto is_zero_in = [](u64 value, taint own, taint other) {
    for (u32 i = 0; i < 8; ++i)
      if (other >> i & 1 && (own >> i & 1 || (value >> i * 8 & 0xff) != 0)) return false;
    return true;
  };
  const taint both = either(of_a, of_b);
  return is_zero_in(a, of_a, of_b) && is_zero_in(b, of_b, of_a) ? both : computed_from(t, both, where);
}

void use_tainted(thread_context& t, taint value, location where) {
  fiber& thread = fiber::of(t);
  where = thread.or_caller(where);
  if (!is_exempt(where))
    report_taint(thread, launch_of(t).origin_of(value), "decides a branch, an address or an atomic", where);
}

taint taint_of_absent_lane(const fiber& reader, u32 rank) {
  const location where = reader.asked.where;
  launch_watch& watch = launch_of(reader);
  if (!watch.detects(barrier_detector) || is_exempt(where)) return 0;
  return watch.number(
             {.read_at = where, .computed_at = where, .is_computed = true, .address = rank, .is_shuffle = true}) |
         taint_bytes;
}

} // namespace culprit::sim
