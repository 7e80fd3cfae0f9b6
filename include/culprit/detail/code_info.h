// A row of the table of error codes. Include codes.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace culprit {
namespace detail {

/// Who returns a code. Each family numbers its codes by itself, so a number means nothing without one.
enum class code_family : std::uint8_t { cuda, opencl_host, opencl_device };

struct code_info {
  code_family family;
  int number;
  const char* name;
  /// The error is sticky: every later call in the context fails too.
  bool kills_context;
  /// A clause with no capital and no full stop, so that it fits into a message.
  const char* meaning;
  /// Whole sentences.
  const char* causes;
};

/// Rows with static lifetime, for a range-based `for`.
class code_range {
public:
  template <std::size_t n> explicit code_range(const code_info (&rows)[n]) : begin_(rows), end_(rows + n) {}
  const code_info* begin() const { return begin_; }
  const code_info* end() const { return end_; }

private:
  const code_info* begin_;
  const code_info* end_;
};

} // namespace detail
} // namespace culprit
