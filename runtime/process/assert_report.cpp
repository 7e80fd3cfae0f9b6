#include "runtime/process/assert_report.h"

#include "runtime/report/values.h"

#include <algorithm>
#include <cstring>

namespace culprit::runtime {
namespace {

using namespace detail;

/// `texts` is a site_info or a term_info.
void add_operands(const auto& texts, u32 kinds, const u64 (&operands)[2], failure_report& report) {
  for (u32 side = 0; side < 2; ++side) {
    const u32 kind = kinds >> side * kind_width & kind_mask;
    if (kind == no_value || !*texts.operand_text[side]) continue;
    const std::pair<std::string, std::string> value(texts.operand_text[side],
                                                    value_text(kind, operands[side], texts.enumerators[side]));
    if (!std::ranges::count(report.values, value)) report.values.push_back(value);
  }
}

/// One text may have had several values, as `*p++` does. To give one of them would mislead.
void drop_changing_operands(failure_report& report) {
  const auto all = report.values;
  std::erase_if(report.values, [&](const auto& value) {
    return std::ranges::count(all, value.first, &std::pair<std::string, std::string>::first) > 1;
  });
}

void add_terms(u64 site_id, std::span<const term_values> slots, failure_report& report) {
  u32 next_order = 0;
  for (const term_values& slot : slots) {
    const u32 order = slot.kinds_and_order >> term_order_shift;
    const term_info* const term = slot.key && order >= next_order ? find_term(site_id, slot.key) : nullptr;
    if (!term) continue;
    next_order = order + 1;
    if (*term->text) report.failed += (report.failed.empty() ? "" : " || ") + std::string(term->text);
    add_operands(*term, slot.kinds_and_order, slot.operands, report);
  }
}

} // namespace

void describe_assert(const record& written, std::span<const u8> payload, const site& where, failure_report& report,
                     wording& words) {
  report.expression = where.text;
  if ((written.flags & kind_mask) == term_list) {
    std::vector<term_values> slots(
        std::min<size_t>(written.flags >> kind_width & kind_mask, payload.size() / sizeof(term_values)));
    std::memcpy(slots.data(), payload.data(), std::span(slots).size_bytes());
    payload = payload.subspan(std::span(slots).size_bytes());
    add_terms(where.id, slots, report);
  } else {
    if (const term_info* const only = find_term(where.id, 0)) report.failed = only->text;
    add_operands(where, written.flags, written.operands, report);
  }
  drop_changing_operands(report);
  const std::string message = where.message ? format_message(where.message, payload) : "";
  words.headline = "assertion failed: " + report.expression;
  if (!message.empty()) words.headline += (report.expression.empty() ? "" : ": ") + message;
  while (words.headline.ends_with('\n')) words.headline.pop_back();
}

} // namespace culprit::runtime
