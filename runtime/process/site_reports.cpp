#include "runtime/process/site_reports.h"

#include "runtime/process/arithmetic_report.h"
#include "runtime/process/assert_report.h"
#include "runtime/process/bounds_report.h"
#include "runtime/process/finding_report.h"
#include "runtime/process/state.h"
#include "runtime/process/units.h"
#include "runtime/report/error_class.h"

#include <cstring>

namespace culprit::runtime {
namespace {

using namespace detail;

std::span<const u8> payload_of(const record& written) {
  return std::span(written.payload)
      .first(std::min<size_t>(written.flags >> payload_shift & payload_mask, payload_bytes));
}

template <class T> T payload_as(const record& written) {
  T value{};
  std::memcpy(&value, written.payload, sizeof value);
  return value;
}

struct site_report {
  const failure& failed;
  const record& written;
  const site& where;
  outcome& result;
  failure_report& report;
  wording& words;
};

/// Gives the headline, and the fields of this kind. The class and the code have been set from kinds.def. A kind that writes
/// records has a specialisation below.
template <site_kind Kind> void describe_kind(const site_report& r) { r.words.headline = "a check failed"; }

template <> void describe_kind<trap_site>(const site_report& r) {
  r.words.headline = "trap in " + (r.report.function.empty() ? "device code" : r.report.function);
}

template <> void describe_kind<assert_site>(const site_report& r) {
  describe_assert(r.written, payload_of(r.written), r.where, r.report, r.words);
}

template <> void describe_kind<throw_site>(const site_report& r) {
  auto& [failed, written, where, result, report, words] = r;
  report.type = "throw";
  if (where.message) {
    result.raised.constant_type = where.text;
    result.raised.constant_text = where.message;
    const bool is_text = std::strchr(where.text, '*');
    words.headline = "device code threw " + (is_text ? "" : "std::" + std::string(where.text)) +
                     (*where.message && !is_text ? ": " : "") + where.message;
    return;
  }
  words.headline = "device code threw a value";
  const thrown_type* type = find_thrown_type(written.operands[0]);
  if (!type) return;
  words.headline += std::string(" of type ") + type->name;
  std::ranges::copy(payload_of(written), result.thrown_value.begin());
  result.raised.value = result.thrown_value.data();
  result.raised.rethrow = type->rethrow;
}

template <> void describe_kind<bounds_site>(const site_report& r) {
  auto& [failed, written, where, result, report, words] = r;
  report.expression = where.text;
  if (payload_of(written).empty()) return describe_bad_index(written, report, words);
  describe_bad_pointer(written, payload_as<bounds_payload>(written), report, words);
}

template <> void describe_kind<child_launch_site>(const site_report& r) {
  auto& [failed, written, where, result, report, words] = r;
  const auto asked = payload_as<child_configuration>(written);
  const auto status = static_cast<cudaError_t>(written.operands[0]);
  report.code_name = code_name(status);
  words.headline = "the device refused to launch " + std::string(where.text) + ": " + code_text(any_cudart(), status);
  const u64 threads = u64{asked.block[0]} * asked.block[1] * asked.block[2];
  if (threads || asked.grid[0])
    words.details.push_back("asked for <<<" + index_text(to_index(asked.grid)) + ", " +
                            index_text(to_index(asked.block)) +
                            (asked.shared_bytes ? ", " + std::to_string(asked.shared_bytes) : "") + ">>>");
  if (status == cudaErrorLaunchPendingCountExceeded)
    words.hint = "raise cudaLimitDevRuntimePendingLaunchCount with cudaDeviceSetLimit before the parent's launch";
  else if (threads > 1024)
    words.hint = "a block has at most 1024 threads";
}

template <> void describe_kind<integer_site>(const site_report& r) {
  describe_integer_operation(r.written, r.where, r.report, r.words);
}

template <> void describe_kind<float_site>(const site_report& r) {
  // The record names the last operation of a group, and an earlier one may have failed.
  describe_place(describe_float_operation(r.written, r.where, r.report, r.words), r.report);
}

struct kind_row {
  error_class type;
  cudaError_t code;
  void (*describe)(const site_report&);
};

constexpr kind_row kind_rows[] = {
#define CULPRIT_SITE_KIND(name, word, side, type, code, ...) {error_class::type, code, describe_kind<name##_site>},
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND
};

const kind_row& row_of(const std::optional<site>& where) {
  // A binary from a later release may have kinds that this engine lacks.
  return kind_rows[where && where->kind < std::size(kind_rows) ? where->kind : call_site];
}

} // namespace

cudaError_t code_of(const failure& failed) {
  if (!failed.record) return failed.context_code;
  if (const culprit_finding* const finding = finding_of(*failed.record)) return code_of(*finding);
  const std::optional<site> where = find_site(failed.record->site);
  return where && where->kind == child_launch_site ? static_cast<cudaError_t>(failed.record->operands[0])
                                                   : row_of(where).code;
}

void describe_place(const site& where, failure_report& report) {
  report.file = where.file;
  report.line = where.line;
  report.function = where.function;
  report.source = where.source ? where.source : "";
  report.column = where.column;
}

void describe_site(const failure& failed, outcome& result, wording& words) {
  failure_report& report = result.report;
  if (const culprit_finding* const finding = finding_of(*failed.record))
    return describe_finding(*finding, report, words);
  const std::optional<site> where = find_site(failed.record->site);
  const kind_row& kind = row_of(where);
  report.type = name_of(kind.type);
  report.code = code_of(failed);
  if (!where) {
    words.headline = "a check failed in a unit that is not registered";
    return;
  }
  describe_place(*where, report);
  kind.describe({failed, *failed.record, *where, result, report, words});
}

} // namespace culprit::runtime
