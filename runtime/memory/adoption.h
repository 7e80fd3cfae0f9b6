// Learns from the driver of memory that was allocated or freed out of sight: by the driver API, or by a prebuilt library.
//
// The driver can only be asked about one address at a time, so this goes by the words of a launch's arguments. An allocation
// that is found so is *adopted*. It may be freed out of sight too, so it is kept only while it is asked about at each launch.
#pragma once

#include "runtime/memory/object_table.h"

#include <span>

namespace culprit::runtime {

/// Eight bytes of a launch's arguments.
struct argument_word {
  u64 value;
  /// It is a whole parameter, whose type is a pointer.
  bool is_pointer;
};

class adoption {
public:
  /// Brings `table` into line with the driver, for the allocations that were adopted lately and those that `words` point to.
  void follow_arguments(object_table& table, const gpu_context& context, std::span<const argument_word> words);
  /// The driver's id of the allocation that `address` is in, which is adopted if it is not known. 0 if there is none.
  u64 find_allocation(object_table& table, const gpu_context& context, u64 address);

private:
  void follow_word(object_table& table, const gpu_context& context, argument_word word);
  void note_use(u64 base);

  /// The bases of adopted allocations, with the latest to be used last.
  std::vector<u64> recent_;
};

} // namespace culprit::runtime
