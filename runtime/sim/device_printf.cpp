// printf in a kernel. The arguments come packed in a buffer, each at its own alignment.
#include "runtime/sim/block.h"

#include <cstdio>
#include <cstring>

namespace culprit::sim {
namespace {

class formatter {
public:
  formatter(const char* format, u64 arguments, std::string& out) : rest_(format), arguments_(arguments), out_(out) {}

  /// Returns the number of arguments used, as CUDA's printf does.
  s32 run() {
    while (!rest_.empty()) {
      out_ += take(rest_.find('%'));
      if (!rest_.empty()) convert();
    }
    return used_;
  }

private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T> T argument() {
    T value{};
    if (arguments_ == 0) return value;
    arguments_ = hardware::round_up(arguments_, sizeof value);
    std::memcpy(&value, pointer_to(arguments_), sizeof value);
    arguments_ += sizeof value;
    ++used_;
    return value;
  }

  template <class T> void print(const std::string& specification, T value) {
    const int length = std::snprintf(nullptr, 0, specification.c_str(), value);
    if (length < 0) return;
    out_.resize(out_.size() + length);
    std::snprintf(out_.data() + out_.size() - length, length + 1, specification.c_str(), value);
  }

  void convert() {
    std::string head(take(1));
    for (const char c : take(rest_.find_first_not_of("-+ #0123456789.*"))) {
      if (c != '*')
        head += c;
      else if (const s32 number = argument<s32>(); number >= 0 || head.back() != '.')
        head += std::to_string(number);
      else
        head.pop_back();
    }
    const std::string length(take(rest_.find_first_not_of("hlzjt")));
    const std::string conversion(take(1));
    const auto is_one_of = [&](const char* letters) { return conversion.find_first_of(letters) == 0; };
    if (is_one_of("diouxX") && !length.empty() && length[0] != 'h')
      print(head + "ll" + conversion, argument<long long>());
    else if (is_one_of("diouxXc"))
      print(head + (conversion == "c" ? "" : length) + conversion, argument<int>());
    else if (is_one_of("fFeEgGaA"))
      print(head + conversion, argument<double>());
    else if (is_one_of("p"))
      print(head + conversion, argument<void*>());
    else if (is_one_of("s"))
      print(head + conversion, string_argument().c_str());
    else
      out_ += conversion == "%" ? "%" : head + length + conversion;
  }

  /// A copy, so that a wild pointer faults here and not inside snprintf.
  std::string string_argument() {
    const char* text = argument<const char*>();
    return text ? text : "(null)";
  }

  std::string_view rest_;
  u64 arguments_;
  std::string& out_;
  s32 used_ = 0;
};

} // namespace

s32 device_printf(thread_context& t, u64 format, u64 arguments) {
  if (format == 0) return -1;
  return formatter(pointer_to<const char>(format), arguments, fiber::of(t).owner->launch().gpu.output).run();
}

} // namespace culprit::sim
