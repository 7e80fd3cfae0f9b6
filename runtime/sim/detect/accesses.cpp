// The accesses and fences of watched code. All of it runs on the calling thread's fiber.
#include "runtime/sim/detect/findings.h"
#include "runtime/sim/detect/taints.h"

#include <bit>
#include <cstring>

namespace culprit::sim {
namespace {

/// Stands for the line of an access that has none, in a kernel that is wholly a library's.
constinit user_line no_line{"", "", 0, false, false, 0};

access_kind kind_of(u32 form) { return static_cast<access_kind>(form >> access_kind_shift & 3); }

watched_span span_in(launch_watch& watch, u64 address, u64 start, u64 size, const undefined_bytes* undefined,
                     bool is_raced) {
  const u64 page = address / history_page_size * history_page_size, first = std::max(start, page);
  const bool is_tracked = undefined && watch.detects(uninit_detector) && undefined->covers(address);
  return {first, std::min(start + size, page + history_page_size) - first,
          is_raced && watch.detects(race_detector) ? &watch.history_of(address) : nullptr,
          is_tracked ? undefined->bits_at(page) : nullptr, undefined == &watch.gpu.undefined_shared};
}

/// Its size is 0 unless the bytes lie in one object.
watched_span look_up_span(const fiber& thread, u64 address, u32 size, bool is_shared) {
  launch_watch& watch = thread.watch->launch;
  if (is_shared) {
    const u64 offset = address - thread.block->shared;
    for (const shared_object& one : watch.shared_objects)
      if (offset - one.offset < one.size && offset - one.offset + size <= one.size)
        return span_in(watch, address, thread.block->shared + one.offset, one.size, &watch.gpu.undefined_shared, true);
    return {};
  }
  const allocation* const known = watch.gpu.memory->find(address);
  if (!known || !known->holds(address, size)) return {};
  return span_in(watch, address, known->address, known->size,
                 known->can_be_undefined() ? &watch.gpu.memory->shadow.in_arena : nullptr, !known->is_culprits);
}

/// Returns null for memory that is not watched: the thread's own, and what a stray access lands in if it is let through.
[[gnu::noinline]] const watched_span* find_span(fiber& thread, u64 address, u32 form, bool is_write, location where) {
  const u32 size = form & access_size_mask;
  const bool is_shared = form & names_shared || thread.is_shared(address);
  const bool is_aligned = address % size == 0;
  if (!is_shared && is_local(thread, address)) {
    if (!is_aligned) check_access(thread, address, size, where);
    if (is_write && thread.has_private_taints) forget_private_taints(thread, address, size);
    return nullptr;
  }
  launch_watch& watch = thread.watch->launch;
  if (const watched_span found = look_up_span(thread, address, size, is_shared); is_aligned && found.size != 0)
    return &(watch.cached_span(address) = found);
  where = thread.or_caller(where);
  if (watch.detects(memory_detector) && !is_exempt(where))
    report_stray_access(thread, address, size, is_shared, is_write, where);
  const u64 offset = address - thread.block->shared;
  if (!is_shared) check_access(thread, address, size, where);
  if (is_shared && (offset >= thread.block->shared_limit || !is_aligned))
    bad_shared_access(thread, offset, size, where);
  return nullptr;
}

[[gnu::always_inline]] inline const watched_span* span_of(fiber& thread, u64 address, u32 form, bool is_write,
                                                          location where) {
  const watched_span& cached = thread.watch->launch.cached_span(address);
  const bool is_cached = cached.holds_aligned(address, form & access_size_mask);
  const watched_span* const span = is_cached ? &cached : find_span(thread, address, form, is_write, where);
  if (span && span->history && span->history->is_behind(is_write)) thread.watch->launch.sweeps.close_all();
  return span;
}

[[gnu::always_inline]] inline u64 stamp_of(const fiber& thread, u16 line_number) {
  return thread.watch->order.now() | u64{thread.index->rank} << stamp::rank_shift | line_number;
}

[[gnu::always_inline]] inline void look_for_race(fiber& thread, access_history& history, u64 address, u32 form,
                                                 bool is_write, location where) {
  where = thread.or_caller(where);
  const user_line& line = where ? *where : no_line;
  if (line.is_exempt) return;
  const u16 number = line.number ? line.number : thread.watch->launch.order.shadow.number(line);
  const new_access made{thread.watch->order,
                        stamp_of(thread, number) | u64(kind_of(form)) << stamp::kind_shift,
                        is_write,
                        thread.is_shared(address),
                        kind_of(form) != access_kind::plain || form & skips_cache,
                        (form & observes) != 0};
  const u32 size = form & access_size_mask;
  if (const racing_access earlier = history.add(address % history_page_size, size, made); earlier.stamp != 0)
      [[unlikely]]
    report_race(thread, address, size, made, earlier, where);
}

bool is_for_block(const fiber& thread, u64 address, u32 form) {
  return kind_of(form) == access_kind::block_atomic || thread.is_shared(address);
}

[[gnu::noinline]] void follow_atomic_read(fiber& thread, u64 address, u32 form) {
  thread.watch->order.read_atomically(thread.index->rank, address, is_for_block(thread, address, form));
  if (form & acquires) thread.watch->order.acquire(thread.index->rank, kind_of(form) == access_kind::block_atomic);
}

[[gnu::noinline]] void follow_atomic_write(fiber& thread, u64 address, u32 form) {
  if (form & releases) thread.watch->launch.sweeps.close_all();
  if (form & releases) thread.watch->order.release(thread.index->rank, kind_of(form) == access_kind::block_atomic);
  thread.watch->order.write_atomically(thread.index->rank, address, is_for_block(thread, address, form));
}

/// Returns whether any of the bytes was undefined. If `defines`, none is afterwards.
[[gnu::always_inline]] inline bool test_bytes(const watched_span& span, u64 address, u32 form, bool defines) {
  if (!span.undefined) return false;
  u8* const at = span.undefined + address % history_page_size / 8;
  u32 bits = 0;
  std::memcpy(&bits, at, sizeof bits);
  const u32 own = bits & ((u64{1} << (form & access_size_mask)) - 1) << address % 8;
  // An atomic on a byte is made of one on its word, whose other bytes may be undefined.
  if (own == 0 ||
      (!defines && kind_of(form) >= access_kind::block_atomic && u32(std::popcount(own)) < (form & access_size_mask)))
    return false;
  bits ^= own;
  if (defines) std::memcpy(at, &bits, sizeof bits);
  return true;
}

[[gnu::always_inline]] inline new_access plain_access(const fiber& thread, bool is_write, bool is_shared,
                                                      const user_line& line) {
  return {thread.watch->order, stamp_of(thread, line.number), is_write, is_shared, false};
}

[[gnu::noinline]] bool open_sweep(fiber& thread, sweep& own, u64 address, u32 size, bool is_write, location where) {
  launch_watch& launch = thread.watch->launch;
  const watched_span& span = launch.cached_span(address);
  if (!span.holds_aligned(address, size) || !span.history || !where || where->number == 0) return false;
  return launch.sweeps.open(own, span, address, size, plain_access(thread, is_write, false, *where));
}

/// Tries to open a sweep if the access follows on from the instruction's last. Otherwise notes what would follow on from this one.
[[gnu::always_inline]] inline bool starts_sweep(fiber& thread, sweep* own, u64 address, u32 size, bool is_write,
                                                location where) {
  if (!own) return false;
  const u64 position = sweep_position(address, thread.index->rank);
  if (position == own->next && open_sweep(thread, *own, address, size, is_write, where)) return true;
  if (own->end != 0) thread.watch->launch.sweeps.close_all();
  own->next = position + sweep_position(size, 1);
  return false;
}

/// Does all that a plain access needs, and returns true, if that is little.
template <u32 Form>
[[gnu::always_inline]] inline bool watch_quickly(fiber& thread, u64 address, bool is_write, location where) {
  constexpr u32 size = Form & access_size_mask;
  block_watch& watch = *thread.watch;
  const watched_span& span = watch.launch.cached_span(address);
  if (!span.holds_aligned(address, size)) return false;
  if (span.history && span.history->is_behind(is_write)) return false;
  if ((span.is_shared && !watch.shared_taints.empty()) || (!is_write && test_bytes(span, address, Form, false)))
    return false;
  if (is_write) test_bytes(span, address, Form, true);
  if (!span.history) return true;
  // An exempt line never gets a number.
  if (!where || where->number == 0) return false;
  const new_access made = plain_access(thread, is_write, span.is_shared, *where);
  for (u32 word = 0; word < size; word += 4)
    if (!span.history->add_quickly(address % history_page_size + word, made)) return false;
  return true;
}

} // namespace

template <u32 Form> bool watch_plain_load(thread_context& t, u64 address, location where, sweep* own) {
  return !starts_sweep(fiber::of(t), own, address, Form, false, where) &&
         !watch_quickly<Form>(fiber::of(t), address, false, where) && watch_load(t, address, Form, where);
}

template <u32 Form> void watch_plain_store(thread_context& t, u64 address, location where, sweep* own) {
  if (!starts_sweep(fiber::of(t), own, address, Form, true, where) &&
      !watch_quickly<Form>(fiber::of(t), address, true, where))
    watch_store(t, address, Form, where);
}

#define CULPRIT_SIM_PLAIN_FORM(form)                                                                                   \
  template bool watch_plain_load<form>(thread_context&, u64, location, sweep*);                                        \
  template void watch_plain_store<form>(thread_context&, u64, location, sweep*);
CULPRIT_SIM_PLAIN_FORM(4)
CULPRIT_SIM_PLAIN_FORM(8)
CULPRIT_SIM_PLAIN_FORM(16)
CULPRIT_SIM_PLAIN_FORM(4 | names_shared)
CULPRIT_SIM_PLAIN_FORM(8 | names_shared)
CULPRIT_SIM_PLAIN_FORM(16 | names_shared)
#undef CULPRIT_SIM_PLAIN_FORM

[[gnu::noinline]] bool watch_load(thread_context& t, u64 address, u32 form, location where) {
  fiber& thread = fiber::of(t);
  const watched_span* const span = span_of(thread, address, form, false, where);
  if (!span) return t.has_private_taints;
  if (span->history) {
    if (kind_of(form) != access_kind::plain) follow_atomic_read(thread, address, form);
    look_for_race(thread, *span->history, address, form, false, where);
  }
  // Where only shuffles make taints, no bit says which bytes of shared memory hold one.
  return test_bytes(*span, address, form, false) || !thread.watch->shared_taints.empty();
}

[[gnu::noinline]] void watch_store(thread_context& t, u64 address, u32 form, location where) {
  fiber& thread = fiber::of(t);
  const watched_span* const span = span_of(thread, address, form, true, where);
  if (!span) return;
  if (span->history) {
    look_for_race(thread, *span->history, address, form, true, where);
    if (kind_of(form) != access_kind::plain) follow_atomic_write(thread, address, form);
  }
  test_bytes(*span, address, form, true);
  if (!thread.watch->shared_taints.empty()) forget_shared_taints(thread, address, form & access_size_mask);
}

taint watch_update(thread_context& t, u64 address, u32 form, bool uses_old, location where) {
  fiber& thread = fiber::of(t);
  const watched_span* const span = span_of(thread, address, form, true, where);
  if (!span) return 0;
  const bool has_taint = test_bytes(*span, address, form, false) || !thread.watch->shared_taints.empty();
  const taint old = has_taint ? load_taint(t, address, form & access_size_mask, where) : 0;
  if (old != 0 && uses_old) use_tainted(t, old, where);
  if (span->history) follow_atomic_read(thread, address, form);
  watch_store(t, address, form, where);
  return uses_old ? 0 : old;
}

void watch_fence(thread_context& t, bool is_for_block) {
  block_watch& watch = *fiber::of(t).watch;
  if (!watch.launch.detects(race_detector)) return;
  watch.launch.sweeps.close_all();
  watch.order.acquire(t.index->rank, is_for_block);
  watch.order.release(t.index->rank, is_for_block);
}

} // namespace culprit::sim
