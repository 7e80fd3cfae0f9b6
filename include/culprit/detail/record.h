// The memory that failing threads write and the runtime reads. docs/architecture.md describes the protocol.
#pragma once

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C++11 and includes nothing.
namespace culprit {
namespace detail {

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

/// How to read the 64 bits of an operand or a format argument.
enum value_kind : u32 {
  no_value,
  signed_value,
  unsigned_value,
  real_value,
  float_value,
  bool_value,
  pointer_value,
  text_value,
  /// In the place of the first operand's kind: the payload starts with term_values, and the second's kind is their number.
  term_list
};

/// The bits of record::flags. The kinds of the two operands take the low byte.
enum record_flags : u32 {
  kind_width = 4,
  kind_mask = 15,
  /// The thread traps if its kernel has marked itself as unsafe to leave.
  trap_if_marked = 1u << 8,
  trap_always = 1u << 9,
  /// With no runtime to read a record, fail as an assert rather than as a trap.
  natively_asserts = 1u << 10,
  /// The program handles this failure itself: the thread records it and goes on.
  goes_on = 1u << 11,
  /// Set in the record when its writer may not leave the kernel, so that the only verdict is to trap.
  is_fatal = 1u << 12,
  /// The lanes of the warp that passed the check wait until the thread has recorded. See pause_warp().
  pauses_warp = 1u << 15,
  payload_shift = 16,
  payload_mask = 511,
  /// The thread has taken device_control::lock. See try_lock_at_site().
  has_lock = 1u << 25,
  /// The threads that failed together with the writer, itself included.
  threads_shift = 26
};

/// Options of one index check. Its record has no operand kinds, so they take those bits too.
enum bounds_bits : u32 {
  /// The base-2 logarithm of the most alignment that the access may be asked for. It is never asked for more than its type's.
  alignment_mask = 7,
  /// The pointer may have been made from a local array, whose limits are then known.
  may_be_local = 1u << 3,
  /// The branch is written in assembly. See access_checks.h.
  hides_branch = 1u << 4,
  /// Some caller passes a pointer to one of its local variables, which is not tested.
  often_local = 1u << 5,
  /// Only a member of the element is used, so the element may be cut short by the allocation's end.
  starts_inside = 1u << 13,
  /// The caller may only want the address, so one past the end is allowed.
  may_be_end = 1u << 14,
  /// With starts_inside: the offset in the element of the last byte that is known to be used. It takes the payload's bits.
  last_byte_shift = payload_shift,
  last_byte_mask = payload_mask
};

/// Options of one check of --overflow. See integer_checks.h.
enum integer_bits : u32 {
  /// It may be a signed overflow, or a division by zero.
  may_be_undefined = 1,
  /// Its target may get another number than the exact one.
  may_arrive_wrong = 2,
  /// It is an operand of an operation that needs its exact result.
  hands_on_exact = 4,
  /// Its exact result always fits in 64 bits.
  exact_is_narrow = 8,
  /// It always fits in its own type, or in the signed type of that size. So it need not be worked out apart.
  exact_is_value = 16,
  exact_is_signed_value = 32,
  /// These two are in a record's flags, and describe the type that the result does not fit in.
  limit_is_unsigned = 1u << 13,
  limit_has_64_bits = 1u << 14
};

/// Options of one operation under --nan or --inf. See float_checks.h.
enum float_bits : u32 {
  tests_nan = 1,
  tests_infinity = 2,
  /// It adds or subtracts.
  is_sum = 4,
  /// It is a product that is tested with the operation whose operand it is, so that no check uses its result.
  is_untouched = 8,
  /// It is a product that is written with `*` and ends its group. The test works it out for itself.
  is_worked_out_twice = 16,
  /// It is a quotient that is added to a product or to another quotient. Where that makes it a product too, the test divides for
  /// itself.
  is_divided_twice = 32,
  /// This one is in a record's flags: the group's last result is NaN.
  gave_nan = 1u << 13
};

/// How to read an operand in the record of a group of float_checks.h. The record's operands are the group's key and these kinds,
/// four bits for each word of its payload. The kind of the last result takes the place of the operands' kinds in its flags.
enum number_kind : u32 {
  no_number,
  int32_number,
  uint32_number,
  int64_number,
  uint64_number,
  float_number,
  double_number,
  half_number,
  bfloat_number,
  /// PyTorch's two numbers of 16 bits, which are recorded as a `float`.
  widened_half,
  widened_bfloat,
  half_pair,
  bfloat_pair,
  float_pair
};

enum capacity : u32 {
  record_count = 256,
  verdict_count = 2048,
  payload_bytes = 272,
  grid_cell_count = 4096,
  entry_count = 131072,
  warp_slot_count = 16384,
  shared_row_count = 1024,
  shared_row_length = 16,
  most_term_slots = 8,
  /// The words of 32 bits in the record of a group of float_checks.h, and the operands of one of its operations.
  group_words = 8,
  most_operands = 4,
  /// See call_notes.h. A record has its thread's notes at the end of its payload, unless the payload needs that room.
  call_note_levels = 8,
  call_notes_per_level = warp_slot_count * 32,
  /// The numbers of records wrap round within these bits.
  number_mask = (1u << 30) - 1
};

/// One failed launch, as its first failing thread saw it.
struct record {
  u64 site;
  /// The caller_note of the writer's warp slot, which may be another warp's.
  u64 caller_site;
  u64 grid_id;
  u64 operands[2];
  u32 flags;
  /// No entry of the status array before this one belongs to the launch.
  u32 first_entry;
  u32 block[3], thread[3], grid_dim[3], block_dim[3];
  u32 shared_bytes;
  u32 caller_lanes;
  u8 payload[payload_bytes];
};

/// What the host tells the thread that wrote a record. Until then that thread stays, so its kernel is *held*: it does not
/// end, and no wait for it can report success.
enum verdict : u32 {
  verdict_leave = 1,
  /// Leave, and let the grid's next failing thread write a record of its own. A graph's kernel needs this, since it has the
  /// same grid id in every replay.
  verdict_leave_and_forget = 2,
  verdict_trap = 3,
  verdict_width = 2
};

/// Pinned host memory, so that it outlives the context. Records are numbered from 0, and take the slots in rotation.
struct host_page {
  /// One more than the number of the record in each slot. The host sets it to 0 when it has copied the record.
  u32 ready[record_count];
  /// `number << verdict_width | verdict`, from the host. The held thread sets it to 0 when it has read it.
  u32 verdicts[verdict_count];
  /// One more than the number of the latest record of each slot whose launch is over, from the host. See has_grid_failed().
  u32 finished[verdict_count];
  record records[record_count];
};

/// An entry of the per-block status array.
struct block_entry {
  u64 block;
  u64 site;
  u32 record;
  u32 threads;
};

struct device_control {
  /// Advanced by the device.
  u32 next_record, next_entry;
  /// Set by the host: the first entry that would overwrite one that is still needed.
  u32 entry_limit;
  u32 always_trap;
  host_page* host;
  /// Held while a record is written. It guards next_record and the grids' cells.
  u32 lock;
};

struct alignas(16) caller_note {
  u64 site, lanes;
};

/// Device memory. A *cell* is a slot of a hash table that forgets on collision: its high half says whose it is, and its low
/// half is a number. A grid's cell has the number of its record, and a block's cell the index of its entry. The lowest bit of
/// the high half is 1, until verdict_leave_and_forget clears it.
struct device_state {
  device_control control;
  caller_note callers[warp_slot_count];
  u64 grid_cells[grid_cell_count];
  u64 block_cells[entry_count];
  u64 marked_grids[grid_cell_count];
  u64 marked_warps[warp_slot_count];
  /// See shared_variables.h.
  u64 shared_variables[shared_row_count][shared_row_length];
  block_entry entries[entry_count];
};

#ifdef __CUDACC__
#define CULPRIT_BOTH_SIDES __host__ __device__
#else
#define CULPRIT_BOTH_SIDES
#endif

/// A bijection whose high bits depend on all of the input's.
CULPRIT_BOTH_SIDES constexpr u64 scramble(u64 value) { return value * 0x9e3779b97f4a7c15ull; }

/// Picks a grid's cell, and goes in its high half. A record that is fatal, or that the program handles, gets a cell of its own, so that an
/// earlier record of the same grid cannot hide it.
CULPRIT_BOTH_SIDES constexpr u32 grid_key(u64 grid_id, u32 flags) {
  return (u32(grid_id) + u32(grid_id >> 32) * 0x9e3779b9u) * 3 + (flags & (goes_on | is_fatal)) / goes_on;
}

/// Ties a caller_note to the warp and lanes that wrote it. `block` and `thread` are linear indices.
CULPRIT_BOTH_SIDES constexpr u64 caller_seal(u64 grid_id, u64 block, u32 thread, u32 lanes) {
  return scramble(scramble(grid_id ^ u64(lanes) << 32) ^ (block * 32 + thread / 32));
}

/// Ties a note of call_notes.h to the thread that stored it.
CULPRIT_BOTH_SIDES constexpr u32 call_note_seal(u64 grid_id, u32 block, u32 thread) {
  return ((u32(grid_id) * 0x9e3779b9u + block) * 1024 + thread) * 0x85ebca6bu;
}
#undef CULPRIT_BOTH_SIDES

/// A *slot*: the last term of a condition that was evaluated into it. See terms.h.
///
/// Terms that must all hold share their slots, since only the last to be evaluated can be the false one. Terms of which one must
/// hold have slots of their own. A slot whose term comes before that of an earlier slot is left over from a part that held.
struct term_values {
  u64 operands[2];
  /// Of its term_info. 0 if no term has used the slot.
  u32 key;
  /// The kinds of its operands, as record::flags has them, and over those the term's place in its condition.
  u32 kinds_and_order;
};
static const u32 term_order_shift = 2 * kind_width;

/// What a refused device-side launch asked for.
struct child_configuration {
  u32 grid[3], block[3];
  u64 shared_bytes;
};

/// The operands of a failed index check are the index and the extent. For a pointer they are the index from that pointer and
/// the size in bytes of the object that it is held to, and this is the payload.
struct bounds_payload {
  /// Its generic address, or local_pointer.
  u64 pointer;
  /// From the object's start to the pointer, in bytes.
  u64 offset;
  u32 element_bytes, alignment;
};
/// Stands for a pointer to a local array. nvcc could not keep that array in registers if its address were recorded.
static const u64 local_pointer = 1ull << 63;

} // namespace detail
} // namespace culprit
// NOLINTEND(modernize-*,performance-enum-size)
