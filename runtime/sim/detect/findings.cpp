#include "runtime/sim/detect/findings.h"

#include "runtime/sim/detect/send.h"
#include "runtime/sim/diagnosis.h"

#include <cstring>

namespace culprit::sim {
namespace {

using std::to_string;

struct memory_object {
  u64 start = 0, size = 0;
  std::string name;
};

std::string bytes_text(u64 count) { return to_string(count) + (count == 1 ? " byte" : " bytes"); }

/// As the source spells it, without the function that it is in.
std::string variable_name(const symbol& variable) {
  const std::string whole = demangle(variable.name);
  const std::size_t scope = whole.rfind("::");
  return "'" + (scope == whole.npos ? whole : whole.substr(scope + 2)) + "'";
}

memory_object describe_allocation(const launch_watch& watch, const allocation& known) {
  if (known.variable) return {known.address, known.size, "the variable " + variable_name(*known.variable)};
  const char* const what = known.kind == memory_kind::heap ? "the block of the device's heap at "
                           : known.is_host()               ? "the pinned memory at "
                                                           : "the allocation at ";
  std::string name = what + hexadecimal(known.address);
  const list<parameter>& parameters = watch.launch.code->code->parameters;
  for (const parameter& place : parameters) {
    u64 pointer = 0;
    if (place.size == sizeof pointer) std::memcpy(&pointer, &watch.launch.parameters[place.offset], sizeof pointer);
    if (!known.holds(pointer, 1)) continue;
    name += " (the kernel's argument " + to_string(&place - parameters.first + 1) + ")";
    break;
  }
  return {known.address, known.size, name};
}

u64 distance(u64 address, u64 start, u64 size) {
  return static_cast<s64>(address - start) < 0 ? start - address
         : address - start < size              ? 0
                                               : address - start - size + 1;
}

/// The object that `address` is in, or else the nearest. Its size is 0 if there is none.
memory_object nearest_object(const fiber& thread, u64 address, bool is_shared) {
  const launch_watch& watch = thread.watch->launch;
  memory_object nearest;
  const auto is_nearer = [&](u64 start, u64 size) {
    return nearest.size == 0 || distance(address, start, size) < distance(address, nearest.start, nearest.size);
  };
  if (is_shared) {
    for (const shared_object& one : watch.shared_objects)
      if (const u64 start = thread.block->shared + one.offset; is_nearer(start, one.size))
        nearest = {start, one.size,
                   one.variable ? "the shared variable " + variable_name(*one.variable) : "the dynamic shared memory"};
    return nearest;
  }
  const address_space& memory = *watch.gpu.memory;
  for (const allocation* known : {memory.find_before(address), memory.find_after(address)})
    if (known && !known->is_culprits && is_nearer(known->address, known->size))
      nearest = describe_allocation(watch, *known);
  return nearest;
}

std::string describe_bytes(const fiber& thread, u64 address, bool is_shared) {
  const memory_object home = nearest_object(thread, address, is_shared);
  return "offset " + to_string(static_cast<s64>(address - home.start)) + " of " + home.name + ", which has " +
         bytes_text(home.size);
}

extent index_in(extent size, u64 number) {
  return {static_cast<u32>(number % size.x), static_cast<u32>(number / size.x % size.y),
          static_cast<u32>(number / size.x / size.y)};
}

party party_of(const fiber& thread, location where) {
  return {where, thread.block->block_idx, {thread.index->x, thread.index->y, thread.index->z}};
}

std::string describe(const party& who, const std::string& action) {
  return "thread " + coordinates(who.thread) + " of block " + coordinates(who.block) + " " + action + at(who.where);
}

std::string access_text(u64 access, bool is_write) {
  constexpr const char* kinds[] = {"", "volatile ", "block-scoped atomic ", "atomic "};
  return std::string(kinds[static_cast<int>(stamp::kind(access))]) + (is_write ? "write" : "read");
}

const char* race_hint(const new_access& made, racing_access earlier, u64 block_size) {
  const u64 a = made.stamp, b = earlier.stamp;
  const block_order& order = made.order;
  if (made.is_write && earlier.is_write && stamp::line_number(a) == stamp::line_number(b))
    return "two threads write one element; check the index, or use atomics";
  if (order.block_of(a ^ b) != 0)
    return "use atomics of the device's scope. To hand data over, call __threadfence() before the atomic that says it "
           "is ready, "
           "and after the one that sees that";
  if (stamp::rank(a ^ b) >= warp_size) return "put __syncthreads() between the two, or use atomics";
  return block_size <= warp_size
             ? "a warp's lanes do not run in step; put __syncwarp() between the two, or use atomics"
             : "put __syncthreads() between the two, or __syncwarp() if no other warp shares the data, or use atomics";
}

/// `describe` is a function so that it runs only if the finding is wanted, and its texts are gone before the stack is dropped.
template <class F> void report(fiber& thread, F describe) {
  if (!thread.watch->launch.has_failed) send_finding(thread, keep_finding(describe()));
}

} // namespace

void report_race(fiber& thread, u64 address, u32 size, const new_access& made, racing_access earlier, location where) {
  report(thread, [&] {
    const block_context& block = *thread.block;
    const party other{thread.watch->launch.order.shadow.line_numbered(stamp::line_number(earlier.stamp)),
                      index_in(block.grid_dim, made.order.block_of(earlier.stamp)),
                      index_in(block.block_dim, stamp::rank(earlier.stamp))};
    const std::string own = access_text(made.stamp, made.is_write),
                      theirs = access_text(earlier.stamp, earlier.is_write);
    return finding{race_detector,
                   where,
                   "race: nothing orders this " + own + " and another thread's " + theirs,
                   describe(party_of(thread, where), "made the " + own + " of " + bytes_text(size)) + "\n" +
                       describe(other, "made the earlier " + theirs) + "\nat " +
                       describe_bytes(thread, address, made.is_shared),
                   race_hint(made, earlier, volume(block.block_dim)),
                   other};
  });
}

void report_stray_access(fiber& thread, u64 address, u32 size, bool is_shared, bool is_write, location where) {
  report(thread, [&] {
    constexpr u64 first_page = 4096, farthest_blamed = 16 << 20;
    const address_space& memory = *thread.watch->launch.gpu.memory;
    const std::string access = std::string(is_write ? "a write of " : "a read of ") + bytes_text(size);
    finding found{memory_detector, where};
    memory_object home = nearest_object(thread, address, is_shared);
    const allocation* const freed = is_shared ? nullptr : memory.find_freed(address);
    if (freed) home = describe_allocation(thread.watch->launch, *freed);
    const bool is_near = home.size != 0 && (is_shared || distance(address, home.start, home.size) < farthest_blamed);
    if (!is_shared && address < first_page) {
      found.headline = "access through a null pointer: " + access + " at address " + hexadecimal(address);
    } else if (!is_shared && !memory.in_arena(address) && !is_near) {
      found.headline = "access to host memory, or none: " + access + " at " + hexadecimal(address) +
                       ", which the device cannot reach";
    } else if (!is_near) {
      found.headline = "access out of bounds: " + access +
                       (is_shared ? " in shared memory, of which the launch has none"
                                  : " at " + hexadecimal(address) + ", which is in no allocation");
    } else {
      const auto offset = static_cast<s64>(address - home.start);
      const bool is_inside = offset >= 0 && offset + u64{size} <= home.size;
      found.index = (offset - (offset & (size - 1))) / s64{size};
      found.extent = static_cast<s64>(home.size / size);
      found.alignment = is_inside && !freed ? size : 0;
      found.headline = (freed       ? "access to freed memory: "
                        : is_inside ? "misaligned access: "
                                    : "access out of bounds: ") +
                       access + " at offset " + to_string(offset);
      found.details = (freed || is_inside ? "in " : "from the nearest object, ") + home.name + ", which " +
                      (freed ? "had " : "has ") + bytes_text(home.size);
    }
    return found;
  });
}

void report_freed_texels(fiber& thread, bool is_texture, location where) {
  report(thread, [&] {
    return finding{memory_detector, where,
                   std::string("access to freed memory: the memory of this ") + (is_texture ? "texture" : "surface") +
                       " has been freed"};
  });
}

void report_taint(fiber& thread, const taint_origin& origin, const char* use, location where) {
  report(thread, [&] {
    const location first_use = origin.is_computed ? origin.computed_at : where;
    const std::string then = (origin.is_computed ? "the result " : "it ") + std::string(use) + at(where);
    if (origin.is_shuffle) {
      const party absent{nullptr, thread.block->block_idx, index_in(thread.block->block_dim, origin.address)};
      return finding{barrier_detector,
                     first_use,
                     "wrong mask: a shuffle reads from a lane that takes no part in it",
                     "lane " + to_string(origin.address % warp_size) +
                         " is not in the mask, has returned or does not exist\n" + then,
                     "let all the lanes make the shuffle, and give those without data a neutral value",
                     origin.address < volume(thread.block->block_dim) ? std::optional(absent) : std::nullopt};
    }
    const u64 address = origin.address + (origin.is_shared ? thread.block->shared : 0);
    const std::string source = origin.is_exact ? describe_bytes(thread, address, origin.is_shared)
                                               : nearest_object(thread, address, origin.is_shared).name;
    return finding{uninit_detector, first_use, "use of a value that nobody wrote",
                   "it was read" + at(origin.read_at) + ", from " + source + "\n" + then,
                   origin.is_shared ? "shared memory starts undefined in every block"
                                    : "cudaMalloc does not clear memory"};
  });
}

void report_other_barrier(fiber& thread, const fiber& waiting, location where) {
  report(thread, [&] {
    const party other = party_of(waiting, waiting.asked.where);
    return finding{barrier_detector,
                   where,
                   "threads of a block meet from different __syncthreads",
                   describe(other, "waits") +
                       (other.where == where ? ", by way of another call or another part of the line" : ""),
                   "all the threads of a block must come to the same barrier; move it out of the branch or the loop",
                   other};
  });
}

void report_lane_outside_mask(fiber& thread, u32 mask, location where) {
  report(thread, [&] {
    return finding{barrier_detector, where,
                   "wrong mask: lane " + to_string(thread.index->rank % warp_size) +
                       " makes a warp operation whose mask, " + hexadecimal(mask) + ", leaves it out"};
  });
}

void report_absent_lane(fiber& thread, const fiber& absent) {
  report(thread, [&] {
    const party other = party_of(absent, absent.asked.where);
    return finding{barrier_detector,
                   thread.asked.where,
                   "wrong mask: " + describe_wait(thread.asked) + " names a lane that never comes to it",
                   describe(other, "waits in " + describe_wait(absent.asked)),
                   "each lane that a mask names must make the same operation with the same mask",
                   other};
  });
}

} // namespace culprit::sim
