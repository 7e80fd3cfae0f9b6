#include "tool/scan/arithmetic_facts.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {

void integer_facts::merge(const integer_facts& other) {
  operation_facts::merge(other);
  may_be_undefined |= other.may_be_undefined;
  may_arrive_wrong |= other.may_arrive_wrong;
  exact_bits &= other.exact_bits;
  may_wrap |= other.may_wrap;
  has_other_types |= other.has_other_types;
  target.merge(other.target);
  user.merge(other.user);
}

void float_facts::merge(const float_facts& other) {
  if (!is_wanted) brace = other.brace, spreads_nan = other.spreads_nan;
  operation_facts::merge(other);
  operands.resize(std::max(operands.size(), other.operands.size()));
  for (const auto& [mine, theirs] : llvm::zip(operands, other.operands)) {
    mine.words = std::max(mine.words, theirs.words);
    mine.may_be_product |= theirs.may_be_product;
    mine.made_by.merge(theirs.made_by);
    mine.copy_of.merge(theirs.copy_of);
  }
  target.merge(other.target);
  user.merge(other.user);
  next.merge(other.next);
  waits_for.merge(other.waits_for);
}

std::string float_facts::why_unchecked() const {
  if (!is_wanted) return "";
  if (why_impossible.empty() && form == operation_form::conversion && target.spelling().empty())
    return "the type that it converts to may differ between instantiations, and has no name here";
  return why_impossible;
}

} // namespace culprit::tool
