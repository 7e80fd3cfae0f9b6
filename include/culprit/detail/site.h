// The tables in which a rewritten unit tells the runtime about its sites and kernels. Sources that were rewritten once must
// go on building, so the names and the order of the fields never change, and a new field goes at the end.
#pragma once

#include "record.h"

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C++11 and includes nothing.
namespace culprit {
namespace detail {

enum site_kind : u8 {
#define CULPRIT_SITE_KIND(name, ...) name##_site,
#include "kinds.def"
#undef CULPRIT_SITE_KIND
};

enum site_flags : u32 {
  cannot_throw = 1,
  result_discarded = 2,
  result_voided = 4,
  /// The program reads the last error next.
  handled_next = 8,
  /// The call waits for the device, or reads the last error.
  call_waits = 16,
  /// The call frees or destroys something.
  call_releases = 32
};

struct site_info {
  u64 id;
  site_kind kind;
  u32 flags;
  u32 line;
  const char* file;
  const char* function;
  /// The condition, the access, the called function, or the type of a thrown constant.
  const char* text;
  /// A printf format, or the text of a thrown constant. For an integer operation, its sign. Null for none.
  const char* message;
  /// Empty for an operand that is not to be shown.
  const char* operand_text[2];
  /// For an operand that is an enum, lines of "value name".
  const char* enumerators[2];
  /// Its line of source, and the byte of that at which it starts, counted from 1. Null in a source that version 0.1 rewrote.
  const char* source;
  u32 column;
};

/// A term of an assert's condition. See terms.h.
struct term_info {
  u64 site;
  /// Tells it from the site's other terms. 0 if it is the only one, and the record has nothing about it.
  u32 key;
  /// What was false if it decided the outcome. Empty where that would only repeat the condition.
  const char* text;
  /// As site_info has them.
  const char* operand_text[2];
  const char* enumerators[2];
};

/// An operation of a group of float_checks.h. The rows of a group come together, in the order in which they are evaluated.
struct operation_info {
  /// The site of the group's last operation, and a number that tells the group from what other units have made of the same text.
  u64 group_site;
  u32 key;
  u64 site;
  /// Its float_bits.
  u32 bits;
  u32 operand_count;
  struct {
    /// Empty for a literal.
    const char* text;
    /// The word of the record at which it starts. -1 for a product that is untouched, and so is not recorded.
    int word;
    /// The row of the group whose result it is, or -1.
    int made_by;
  } operands[most_operands];
};

/// An edge of the device's call graph. A function is known by an even id, which is the same in every unit.
struct call_info {
  /// 0 for the launch of a kernel.
  u64 caller;
  /// A function; or the id of a site that is in the caller; or 0. A function that no unit lists as a caller may call any other.
  u64 callee;
  /// The call as the source has it. The line is 0 if it has no text, as when a destructor calls that of a member.
  const char* file;
  u32 line;
  /// The caller's name. For a launch, the kernel's unqualified name.
  const char* function;
  /// As call_notes.h has them. The note is 0 if the call stores none.
  u32 note, level;
};

enum kernel_flags : u32 {
  /// It can reach sites beyond those listed.
  reaches_unknown = 1,
  launches_children = 2,
  launched_on_device = 4,
  /// It is declared with `__block_size__`, so its grid and block on the device are not the numbers of its launch.
  has_own_block_size = 8,
  /// Nothing that it runs can wait for another thread or kernel, so it ends whatever the others do.
  never_waits = 16,
  /// It has a loop that waits for other code, which may hand it memory that was allocated after its launch.
  polls = 32
};

/// Stands for all the kernels of one unqualified name.
struct kernel_info {
  const char* name;
  u32 flags;
  /// Bit n says that parameter n is a pointer. Only for an extern "C" kernel, whose name does not tell.
  u64 pointer_parameters;
  /// Indices into the unit's sites, in unit_info::reach.
  u32 first_reach, reach_count;
};

struct unit_info {
  const site_info* sites;
  u32 site_count;
  const kernel_info* kernels;
  u32 kernel_count;
  const u32* reach;
  /// The unit's device variables that the runtime must set, or null.
  const void* state_symbol;
  const void* spans_symbol;
  const char* defaults;
  bool has_exceptions;
  const term_info* terms;
  u32 term_count;
  const call_info* calls;
  u32 call_count;
  const void* call_notes_symbol;
  const operation_info* operations;
  u32 operation_count;
};

struct thrown_type {
  u64 key;
  const char* name;
  void (*rethrow)(const void* bytes);
};

} // namespace detail
} // namespace culprit
// NOLINTEND(modernize-*,performance-enum-size)
