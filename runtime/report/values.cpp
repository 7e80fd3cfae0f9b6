#include "runtime/report/values.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstring>

namespace culprit::runtime {
namespace {

using namespace detail;

struct argument {
  u32 kind = no_value;
  u64 bits = 0;
  std::string text;

  bool is_real() const { return kind == real_value || kind == float_value; }
  double real() const {
    return kind == float_value ? std::bit_cast<float>(static_cast<u32>(bits)) : std::bit_cast<double>(bits);
  }
};

argument take_argument(std::span<const u8>& packed) {
  argument taken;
  if (packed.empty()) return taken;
  const u32 kind = packed.front();
  packed = packed.subspan(1);
  if (kind == text_value) {
    taken.text.assign(packed.begin(), std::ranges::find(packed, 0));
    packed = packed.subspan(std::min(packed.size(), taken.text.size() + 1));
  } else if (packed.size() >= sizeof taken.bits) {
    std::memcpy(&taken.bits, packed.data(), sizeof taken.bits);
    packed = packed.subspan(sizeof taken.bits);
  } else {
    return taken;
  }
  taken.kind = kind;
  return taken;
}

template <class Value> std::string printed(const std::string& conversion, Value value) {
  // The width is the user's, and may be absurd.
  char text[1024];
  std::snprintf(text, sizeof text, conversion.c_str(), value);
  return text;
}

template <class Real> std::string shortest(Real value) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

/// `flags` is the conversion from its `%` up to its length.
std::string convert(const std::string& flags, std::string_view length, char letter, const argument& value) {
  const auto is_one_of = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
  if (value.kind == no_value) return "?";
  if (value.kind == text_value) return printed(flags + "s", value.text.c_str());
  if (value.is_real()) return is_one_of("fFeEgGaA") ? printed(flags + letter, value.real()) : shortest(value.real());
  if (letter == 's' && value.bits == 0) return "(null)";
  if (letter == 'c') return printed(flags + letter, static_cast<int>(value.bits));
  if (!is_one_of("diouxX")) return value_text(value.kind, value.bits, "");
  const int unused_bits = length == "hh" ? 56 : length == "h" ? 48 : length.empty() ? 32 : 0;
  const u64 high = value.bits << unused_bits;
  const std::string conversion = flags + "ll" + letter;
  return is_one_of("di") ? printed(conversion, static_cast<i64>(high) >> unused_bits)
                         : printed(conversion, high >> unused_bits);
}

} // namespace

std::string value_text(u32 kind, u64 bits, std::string_view enumerators) {
  switch (kind) {
  case bool_value: return bits ? "true" : "false";
  case float_value: return shortest(std::bit_cast<float>(static_cast<u32>(bits)));
  case real_value: return shortest(std::bit_cast<double>(bits));
  case pointer_value: return printed("0x%llx", bits);
  default: break;
  }
  std::string number = kind == signed_value ? std::to_string(static_cast<i64>(bits)) : std::to_string(bits);
  const std::string lines = "\n" + std::string(enumerators), key = "\n" + number + " ";
  const size_t found = lines.find(key);
  if (found == std::string::npos) return number;
  const size_t name = found + key.size();
  return lines.substr(name, lines.find('\n', name) - name);
}

std::string format_message(std::string_view format, std::span<const u8> packed) {
  std::string text;
  for (size_t at = 0; at < format.size(); ++at) {
    const size_t length = format[at] == '%' ? format.find_first_not_of("-+ #0123456789.*", at + 1) : at;
    const size_t letter = format.find_first_not_of("hlLjzt", length);
    if (format[at] != '%' || letter == std::string_view::npos) {
      text += format[at];
      continue;
    }
    std::string flags;
    for (const char c : format.substr(at, length - at))
      flags += c == '*' ? std::to_string(static_cast<int>(take_argument(packed).bits)) : std::string(1, c);
    // A negative precision counts as none.
    if (const size_t negative = flags.find(".-"); negative != std::string::npos) flags.resize(negative);
    text += format[letter] == '%'
                ? "%"
                : convert(flags, format.substr(length, letter - length), format[letter], take_argument(packed));
    at = letter;
  }
  return text;
}

std::string bytes_text(u64 bytes) {
  std::string exact = std::to_string(bytes) + (bytes == 1 ? " byte" : " bytes");
  if (bytes < 10240) return exact;
  auto scaled = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; scaled >= 1024; ++prefix) scaled /= 1024;
  return printed("%.1f ", scaled) + *prefix + "iB (" + exact + ")";
}

} // namespace culprit::runtime
