// What the instructions of an `asm` statement do, as far as that matters to a thread that leaves its kernel early.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <string>
#include <vector>

namespace culprit::tool::ptx {

enum class effect : std::uint8_t {
  /// It touches only registers, or is a fence, a hint or a texture access.
  none,
  load,
  store,
  /// `atom`, which loads and stores.
  update,
  /// A barrier for all the threads of a block or a cluster, or for the lanes of a mask. It waits for none that has ended.
  barrier,
  /// A shuffle, a vote, a match or a reduction, which gives a lane the values of others.
  exchange,
  active_mask,
  // With each of the following, other threads may wait for ever for one that has left.
  counted_barrier,
  barrier_object,
  warp_matrix,
  distributed_shared,
  jump,
  unknown
};

struct instruction {
  std::string opcode;
  effect does = effect::unknown;
  bool has_predicate = false;
  /// Its state space is `.global`, `.const`, `.param` or `.local`, and so it cannot touch shared memory.
  bool avoids_shared = false;
  bool is_shared = false;
  /// It is a load that is meant to see another thread's latest write.
  bool is_fresh = false;
  /// It is a load of memory that does not change while the kernel runs.
  bool is_read_only = false;
  /// The operands of the statement that are in its brackets: 1 for `[%1]`.
  std::vector<unsigned> address_operands;
  /// A register of the assembly's own is in its brackets, so any operand may be part of the address.
  bool has_computed_address = false;
};

/// Labels and declarations are left out.
std::vector<instruction> read_inline_assembly(llvm::StringRef text);

/// Whether `text` has one instruction, a `trap` with no predicate.
bool is_plain_trap(llvm::StringRef text);

} // namespace culprit::tool::ptx
