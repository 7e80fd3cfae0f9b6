// The value of try_with(): a result or an error, in the shape of std::expected.
#pragma once

#include "error.h"

#include <exception>
#include <new>
#include <type_traits>

namespace culprit {
inline namespace CULPRIT_ABI {

/// What all results share: the error, if there is one.
class result_base {
public:
  bool has_value() const noexcept { return !thrown_; }
  explicit operator bool() const noexcept { return has_value(); }
  /// Only for a result without a value. It keeps its own class, so dynamic_cast works.
  const culprit::error& error() const noexcept { return *error_; }

protected:
  result_base() = default;
  /// `caught` is the exception that is being handled.
  explicit result_base(const culprit::error& caught) : thrown_(std::current_exception()), error_(&caught) {}
  void require_value() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

private:
  std::exception_ptr thrown_;
  const culprit::error* error_ = nullptr;
};

struct failed_tag {};

template <class T> class result : public result_base {
public:
  using value_type = T;
  using error_type = culprit::error;

  result(T value) { new (&value_) T(std::move(value)); }
  result(failed_tag, const culprit::error& caught) : result_base(caught) {}
  result(const result& other) : result_base(other) {
    if (has_value()) new (&value_) T(other.value_);
  }
  result(result&& other) noexcept(std::is_nothrow_move_constructible<T>::value) : result_base(other) {
    if (has_value()) new (&value_) T(std::move(other.value_));
  }
  result& operator=(result other) {
    if (has_value()) value_.~T();
    result_base::operator=(other);
    if (has_value()) new (&value_) T(std::move(other.value_));
    return *this;
  }
  ~result() {
    if (has_value()) value_.~T();
  }

  /// Throws the error if there is no value.
  T& value() & { return require_value(), value_; }
  const T& value() const& { return require_value(), value_; }
  T&& value() && { return require_value(), std::move(value_); }
  template <class U> T value_or(U&& other) const {
    return has_value() ? value_ : static_cast<T>(std::forward<U>(other));
  }
  T& operator*() noexcept { return value_; }
  const T& operator*() const noexcept { return value_; }
  T* operator->() noexcept { return std::addressof(value_); }
  const T* operator->() const noexcept { return std::addressof(value_); }

private:
  union {
    T value_;
  };
};

template <> class result<void> : public result_base {
public:
  using value_type = void;
  using error_type = culprit::error;

  result() = default;
  result(failed_tag, const culprit::error& caught) : result_base(caught) {}
  void value() const { require_value(); }
  void operator*() const noexcept {}
};

} // namespace CULPRIT_ABI
} // namespace culprit
