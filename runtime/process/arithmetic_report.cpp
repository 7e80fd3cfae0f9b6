#include "runtime/process/arithmetic_report.h"

#include "runtime/report/numbers.h"
#include "runtime/report/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace culprit::runtime {
namespace {

using namespace detail;

constexpr const char* exemption =
    "if the code means to do this, put `// culprit: off` on its line, or name its file with --exclude";

void add_value(failure_report& report, const std::string& text, const std::string& value) {
  if (!text.empty() && !std::ranges::count(report.values, std::pair(text, value)))
    report.values.emplace_back(text, value);
}

/// An integer of up to 128 bits, with its sign apart, so that the product of any two operands fits.
struct exact_integer {
  bool is_negative = false;
  __uint128_t magnitude = 0;

  static exact_integer of(__int128_t value) {
    return {value < 0, static_cast<__uint128_t>(value < 0 ? -value : value)};
  }

  std::string text() const {
    std::string digits;
    for (__uint128_t rest = magnitude; rest || digits.empty(); rest /= 10)
      digits.insert(0, 1, static_cast<char>('0' + rest % 10));
    return (is_negative && magnitude ? "-" : "") + digits;
  }
};

exact_integer exact_result(char sign, __int128_t a, __int128_t b) {
  if (sign == '+' || sign == '-') return exact_integer::of(sign == '+' ? a + b : a - b);
  // A remainder overflows where the quotient does.
  if (sign != '*') return exact_integer::of(a / b);
  return {(a < 0) != (b < 0), exact_integer::of(a).magnitude * exact_integer::of(b).magnitude};
}

/// The operations of one group, with the numbers of its record.
class recorded_group {
public:
  recorded_group(const record& written, std::span<const operation_info> rows) : written_(written), rows_(rows) {}

  recorded_number operand(const operation_info& row, size_t which) const {
    const auto& [text, word, made_by] = row.operands[which];
    if (word < 0) return multiply(operand(rows_[made_by], 0), operand(rows_[made_by], 1));
    u64 bits = 0;
    std::memcpy(&bits, written_.payload + word * sizeof(u32), sizeof bits);
    return read_number(written_.operands[1] >> word * kind_width & kind_mask, bits);
  }

  /// The result of the last operation is not recorded, and has no kind.
  recorded_number result(const operation_info& row) const {
    for (const operation_info& user : rows_)
      for (size_t which = 0; which < user.operand_count; ++which)
        if (user.operands[which].made_by == &row - rows_.data()) return operand(user, which);
    return {};
  }

  bool has_operand(const operation_info& row, size_t lane, bool (*test)(double)) const {
    for (size_t which = 0; which < row.operand_count; ++which)
      if (test(operand(row, which).lanes[lane])) return true;
    return false;
  }

private:
  const record& written_;
  std::span<const operation_info> rows_;
};

bool is_nan(double value) { return std::isnan(value); }
bool is_not_finite(double value) { return !std::isfinite(value); }

struct finding {
  const operation_info* row;
  bool is_nan;
  /// A number_kind.
  u32 result_kind;
};

finding first_failure(const record& written, const recorded_group& group, std::span<const operation_info> rows) {
  const operation_info& last = rows.back();
  for (const operation_info& row : rows.first(rows.size() - 1)) {
    const recorded_number result = group.result(row);
    for (size_t lane = 0; lane < result.lanes.size(); ++lane) {
      if (last.bits & tests_nan && is_nan(result.lanes[lane])) return {&row, true, result.kind};
      if (last.bits & tests_infinity && std::isinf(result.lanes[lane]) && !group.has_operand(row, lane, is_not_finite))
        return {&row, false, result.kind};
    }
  }
  return {&last, (written.flags & gave_nan) != 0, written.flags & kind_mask};
}

} // namespace

void describe_integer_operation(const record& written, const site& where, failure_report& report, wording& words) {
  report.expression = where.text;
  words.hint = exemption;
  std::array<std::optional<__int128_t>, 2> operands;
  for (u32 side = 0; side < 2; ++side) {
    const u32 kind = written.flags >> side * kind_width & kind_mask;
    if (kind == no_value) continue;
    const u64 bits = written.operands[side];
    operands[side] = kind == signed_value ? __int128_t{static_cast<i64>(bits)} : __int128_t{bits};
    add_value(report, where.operand_text[side], value_text(kind, bits, ""));
  }
  const char sign = where.message[0];
  const bool divides_by_zero = (sign == '/' || sign == '%') && operands[1] == 0;
  report.cause = divides_by_zero ? "division_by_zero" : "overflow";
  words.headline = (divides_by_zero ? "integer division by zero: " : "integer overflow: ") + report.expression;
  if (divides_by_zero) return;
  const auto [left, right] = operands;
  if (left && right)
    words.headline +=
        (sign == '%' ? " has the quotient " : " is ") + exact_result(sign, *left, *right).text() + ", which";
  words.headline += std::string(" does not fit in ") + (written.flags & limit_is_unsigned ? "unsigned " : "") +
                    (written.flags & limit_has_64_bits ? "long" : "int");
}

site describe_float_operation(const record& written, const site& last, failure_report& report, wording& words) {
  words.hint = exemption;
  const std::span<const operation_info> rows = find_group(last.id, static_cast<u32>(written.operands[0]));
  const recorded_group group(written, rows);
  const finding found =
      rows.empty() ? finding{nullptr, (written.flags & gave_nan) != 0, no_number} : first_failure(written, group, rows);
  const site where = found.row ? find_site(found.row->site).value_or(last) : last;
  report.expression = where.text;
  report.cause = found.is_nan ? "nan" : "inf";
  words.headline = report.expression + (found.is_nan ? " is NaN" : " is infinite, and its operands are finite");
  if (!found.row) return where;

  std::string brought_by;
  for (size_t which = 0; which < found.row->operand_count; ++which) {
    const recorded_number operand = group.operand(*found.row, which);
    const std::string text = found.row->operands[which].text;
    if (operand.kind != no_number) add_value(report, text, operand.text());
    if (brought_by.empty() && std::ranges::any_of(operand.lanes, is_nan))
      brought_by = text.empty() ? "a constant" : text;
  }
  if (found.is_nan)
    words.headline += brought_by.empty() ? ", which was made here" : ", which came in through " + brought_by;
  else if (const std::string type = type_name(found.result_kind); !type.empty())
    words.headline = report.expression + " is infinite as a " + type + ", and its operands are finite";
  return where;
}

} // namespace culprit::runtime
