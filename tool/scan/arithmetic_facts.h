// What a Clang pass finds out about a site of --overflow, --nan or --inf. site_facts.h says what the members are for.
//
// One text may be several operations: one in each instantiation of a template, and in each copy of a macro's argument. They share
// one edit, so a fact that is `agreed` holds only if it is true of them all.
#pragma once

#include "tool/scan/anchors.h"

#include <cstdint>

namespace culprit::tool {

template <class T> class agreed {
public:
  agreed() = default;
  agreed(T value) : value_(std::move(value)), is_seen_(true) {}

  /// T() if they differ.
  const T& operator*() const { return value_; }
  bool differs() const { return differs_; }

  void merge(const agreed& other) {
    if (!is_seen_) *this = other;
    differs_ |= other.differs_ || (other.is_seen_ && value_ != other.value_);
    if (differs_) value_ = T();
  }

private:
  T value_ = {};
  bool is_seen_ = false, differs_ = false;
};

/// The values are added to a kind's first id number.
enum class operation_form : std::uint8_t {
  /// `a + b` or `a += b`. site_fact::at is the right operand.
  infix,
  /// `-a`. It is the operand.
  negation,
  /// `++a` or `a--`. It is the operand.
  step,
  /// It is the call, and site_fact::parts has the arguments. The division of real numbers is edited in this way too.
  call,
  /// It is the value that is converted.
  conversion
};

/// Names an operation in every pass. Empty for none.
using operation_key = std::string;

inline operation_key key_of(const anchor& at, operation_form form) {
  return at.where.key() + "#" + std::to_string(static_cast<int>(form));
}

/// The type that a result is converted to, as the text of the check may spell it.
struct target_type {
  agreed<std::string> name = {};
  /// Where the name differs: the `decltype` of a variable, or a type as it is written.
  agreed<std::string> as_written = {};

  /// Empty if it cannot be spelled.
  const std::string& spelling() const { return name.differs() ? *as_written : *name; }
  void merge(const target_type& other) { name.merge(other.name), as_written.merge(other.as_written); }
};

/// The sign of a conversion, in either form.
inline constexpr char conversion_sign = '=';

struct operation_facts {
  operation_form form = operation_form::infix;
  /// One of `+-*/%`, also for a call that does what the operator does; or conversion_sign; or 0.
  char sign = 0;
  /// It is `a += b`, `++a` or the like.
  bool assigns = false;
  /// Empty for a literal.
  std::vector<std::string> operand_texts = {};
  /// Why its text cannot be wrapped.
  std::string why_impossible = {};
  /// It is an operation of this kind's numbers in some instantiation.
  bool is_wanted = false;

  void merge(const operation_facts& other) {
    if (!is_wanted && other.is_wanted) sign = other.sign, operand_texts = other.operand_texts;
    if (why_impossible.empty()) why_impossible = other.why_impossible;
    is_wanted |= other.is_wanted;
  }
};

/// include/culprit/detail/integer_checks.h says what a target is.
struct integer_facts : operation_facts {
  /// As detail::integer_bits has them.
  bool may_be_undefined = false, may_arrive_wrong = false;
  /// Those of the bits about its exact result that hold.
  unsigned exact_bits = ~0U;
  /// It is unsigned, and may wrap on its way to a target.
  bool may_wrap = false;
  /// In some instantiation it is not an operation of integers.
  bool has_other_types = false;
  target_type target = {};
  /// The operation of the same type whose operand it is.
  agreed<operation_key> user = {};

  void merge(const integer_facts& other);
  bool is_needed() const { return why_impossible.empty() && (may_be_undefined || may_arrive_wrong || may_wrap); }
  std::string why_unchecked() const { return may_be_undefined || may_arrive_wrong ? why_impossible : ""; }
  int id_number() const { return 20 + static_cast<int>(form); }
};

/// include/culprit/detail/float_checks.h says why an operation's test may wait for a later operation.
struct float_facts : operation_facts {
  struct operand {
    /// How many words of 32 bits it has. 0 if it is no number.
    unsigned words = 0;
    /// False for an integer, a constant, and a variable that only ever holds a constant or a sum.
    bool may_be_product = false;
    /// The operation whose result it is.
    agreed<operation_key> made_by = {};
    /// It is a variable that still holds the result of this product or quotient.
    agreed<operation_key> copy_of = {};
  };
  std::vector<operand> operands = {};
  /// The opening brace of its function.
  anchor brace = {};
  /// Its result is NaN if any operand is.
  bool spreads_nan = false;
  target_type target = {};
  /// The operation whose operand it is, and which.
  agreed<std::pair<operation_key, unsigned>> user = {};
  /// The operation that runs next, if nothing between the two could be harmed by a late test.
  agreed<operation_key> next = {};
  /// The first of a chain of `next` whose tests should wait until this operation has run.
  agreed<operation_key> waits_for = {};

  void merge(const float_facts& other);
  bool is_needed() const { return is_wanted && why_unchecked().empty(); }
  std::string why_unchecked() const;
  int id_number() const { return 30 + static_cast<int>(form); }
};

} // namespace culprit::tool
