// Keeps what a compound condition evaluates, so that its report can say which part was false. Only device passes include it.
//
// A *term* is an operand of the `&&`, `||` and `!` that a condition is made of. The tool declares a seen_terms named
// `culprit_seen`, and wraps each term in a call of it. The operators stay the built-in ones, so short-circuiting is kept.
// record.h says how term_values share their slots.
#pragma once
#pragma GCC system_header

#include "operands.h"

namespace culprit {
namespace detail {

/// The bits that `encoding` would give. A constant expression can make no bits of a float or a pointer, but can fill a union.
union kept_operand {
  u64 whole;
  float single;
  double real;
  const volatile void* pointer;

  CULPRIT_INLINE constexpr kept_operand() : whole(0) {}
  CULPRIT_INLINE constexpr kept_operand(float value) : single(value) {}
  CULPRIT_INLINE constexpr kept_operand(double value) : real(value) {}
  CULPRIT_INLINE constexpr kept_operand(decltype(nullptr)) : whole(0) {}
  template <class T> CULPRIT_INLINE constexpr kept_operand(T value) : whole(u64(value)) {}
  template <class T> CULPRIT_INLINE constexpr kept_operand(T* value) : pointer(as_data(value)) {}

private:
  static CULPRIT_INLINE constexpr const volatile void* as_data(const volatile void* data) { return data; }
  template <class Result, class... Parameters>
  static CULPRIT_INLINE constexpr const void* as_data(Result (*code)(Parameters...)) {
    return CULPRIT_IS_CONSTANT_EVALUATED ? nullptr : reinterpret_cast<const void*>(code);
  }
};

/// It has the layout of term_values.
struct kept_term {
  kept_operand operands[2];
  u32 key, kinds_and_order;
};
static_assert(sizeof(kept_term) == sizeof(term_values), "the runtime reads one as the other");

template <u32 Slots> struct seen_terms {
  kept_term slots[Slots];
  /// For a condition that an `if` tests.
  bool outcome;

  CULPRIT_INLINE CULPRIT_CONSTEXPR void enter_term(u32 slot, u32 key, u32 order) {
    slots[slot] = kept_term{{}, key, order << term_order_shift};
  }
  template <class L, class R>
  CULPRIT_INLINE CULPRIT_CONSTEXPR bool compare_term(u32 slot, u32 key, u32 order, comparison<L, R> values) {
    slots[slot] = kept_term{{kept_operand(values.left), kept_operand(values.right)},
                            key,
                            order << term_order_shift | encoding<R>::kind << kind_width | encoding<L>::kind};
    return values.holds;
  }
  CULPRIT_INLINE constexpr explicit operator bool() const { return outcome; }

  /// For a record whose payload starts with the slots.
  static constexpr u32 flags = Slots << kind_width | term_list;
};

/// `seen` is a copy, since the original can stay in registers only if its address is never recorded.
template <u32 Slots> [[noreturn]] static CULPRIT_INLINE void fail_terms(seen_terms<Slots> seen, u64 site, u32 flags) {
  fail(site, flags | seen_terms<Slots>::flags | u32(sizeof seen.slots) << payload_shift, 0, 0, seen.slots);
}

} // namespace detail
} // namespace culprit

// Evaluates an expression whose terms are wrapped.
#define CULPRIT_WITH_TERMS(slots, ...)                                                                                 \
  __extension__({                                                                                                      \
    culprit::detail::seen_terms<slots> culprit_seen = {};                                                              \
    __VA_ARGS__;                                                                                                       \
  })
// Takes the place of an `if`'s condition, so that the branches see `culprit_seen` too. nvcc wants a scope between the two
// variables of that name.
#define CULPRIT_IF_TERMS(slots, ...)                                                                                   \
  const culprit::detail::seen_terms<slots> culprit_seen = __extension__(                                               \
      { CULPRIT_WITH_TERMS(slots, culprit_seen.outcome = static_cast<bool>(__VA_ARGS__); culprit_seen); })
