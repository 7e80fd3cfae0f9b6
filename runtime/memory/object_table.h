// Keeps the objects of --bounds, and each context's span_table, in step with what the program does. It takes no lock.
//
// Kernels are never told more than is certain: an object that is in doubt goes unchecked.
#pragma once

#include "runtime/memory/launch_order.h"
#include "runtime/memory/span_table.h"

#include <unordered_set>

namespace culprit::runtime {

class object_table {
public:
  object_layers objects;
  launch_order launches;
  std::map<context_id, span_table> spans;

  /// It takes the place of the allocations that it overlaps, which must have been freed out of sight, and of their blocks.
  /// `is_reused` says that earlier launches may own its bytes as another object.
  void add_allocation(u64 base, memory_object made, bool is_reused);
  /// Erases its blocks too.
  void erase_allocation(object_layer::iterator entry);
  /// It takes the place of the blocks that it overlaps.
  void add_block(u64 base, memory_object made);
  void free_block(u64 base, bool is_in_graph);
  void erase_blocks(u64 first, u64 end);
  /// For a change that the caller has made to the entry itself.
  void touch(const object_layer::value_type& entry);
  /// Adds a context's span_table, which then lacks every object.
  span_table& spans_of(context_id context);

  /// Whether kernels would be told more of some object that is live, if the launches so far had ended.
  bool has_hidden_objects() const { return has_hidden_objects_; }
  /// Shows kernels the changes whose earlier launches have ended.
  void show_settled_changes();

  /// Whether the memory that padding takes would stay within its allowance, with that much added to an allocation.
  bool can_afford(u64 bytes, u64 padding) const;

private:
  void await_launches(object_layer::value_type& entry);

  /// The bases of the objects that are hidden or draining, and perhaps of some that are gone.
  std::unordered_set<u64> waiting_;
  bool has_hidden_objects_ = false;
  /// launch_order::ended() when `waiting_` was last gone through.
  u64 settled_until_ = 0;
  u64 allocated_bytes_ = 0, padding_cost_ = 0;
};

} // namespace culprit::runtime
