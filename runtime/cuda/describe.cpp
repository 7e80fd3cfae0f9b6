// The report of a failed launch.
#include "runtime/core/call_stack.h"
#include "runtime/core/labels.h"
#include "runtime/core/values.h"
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/diagnose.h"
#include "runtime/cuda/failure.h"
#include "runtime/cuda/kernel_names.h"
#include "runtime/sim/hooks.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace culprit::runtime {
namespace {

using namespace detail;

index3 to_index(const u32 (&parts)[3]) { return {parts[0], parts[1], parts[2]}; }

std::span<const u8> payload_of(const record& written) {
  return std::span(written.payload)
      .first(std::min<size_t>(written.flags >> payload_shift & payload_mask, payload_bytes));
}

template <class T> T payload_as(const record& written) {
  T value{};
  std::memcpy(&value, written.payload, sizeof value);
  return value;
}

/// Not a site's id, unless the writer itself left the note.
u64 caller_of(const record& written) {
  const auto linear = [](const u32(&index)[3], const u32(&size)[3]) {
    return (u64{index[2]} * size[1] + index[1]) * size[0] + index[0];
  };
  const auto thread = static_cast<u32>(linear(written.thread, written.block_dim));
  if (!(written.caller_lanes >> thread % 32 & 1)) return 0;
  return written.caller_site ^
         caller_seal(written.grid_id, linear(written.block, written.grid_dim), thread, written.caller_lanes);
}

void describe_assert(const record& written, const site& where, failure_report& report, wording& words) {
  report.type = "assertion_error";
  report.code = cudaErrorAssert;
  report.expression = where.text;
  const std::string message = where.message ? format_message(where.message, payload_of(written)) : "";
  words.headline = "assertion failed: " + report.expression;
  if (!message.empty()) words.headline += (report.expression.empty() ? "" : ": ") + message;
  while (words.headline.ends_with('\n')) words.headline.pop_back();
  for (u32 side = 0; side < 2; ++side) {
    const u32 kind = written.flags >> side * kind_width & kind_mask;
    const bool repeats = !report.values.empty() && report.values[0].first == where.operand_text[side];
    if (kind != no_value && *where.operand_text[side] && !repeats)
      report.values.emplace_back(where.operand_text[side],
                                 value_text(kind, written.operands[side], where.enumerators[side]));
  }
}

void describe_throw(const record& written, const site& where, failure_report& report, wording& words, outcome& result) {
  report.type = "throw";
  if (where.message) {
    result.constant_type = where.text;
    result.constant_text = where.message;
    const bool is_text = std::strchr(where.text, '*');
    words.headline = "device code threw " + (is_text ? "" : "std::" + std::string(where.text)) +
                     (*where.message && !is_text ? ": " : "") + where.message;
    return;
  }
  result.thrown_type = find_thrown_type(written.operands[0]);
  result.thrown_bytes.assign(payload_of(written).begin(), payload_of(written).end());
  words.headline = "device code threw a value";
  if (result.thrown_type) words.headline += std::string(" of type ") + result.thrown_type->name;
}

void describe_bounds(const failure& failed, const site& where, failure_report& report, wording& words) {
  const record& written = *failed.record;
  const auto payload = payload_of(written).empty() ? bounds_payload{} : payload_as<bounds_payload>(written);
  report.type = "bounds_error";
  report.code = cudaErrorIllegalAddress;
  report.expression = where.text;
  // Both count from the first whole element of the allocation.
  const u64 element = std::max<u64>(payload.element_bytes, 1), offset = payload.pointer_offset;
  report.index = static_cast<std::int64_t>(written.operands[0] + offset / element);
  report.extent = static_cast<std::int64_t>((written.operands[1] - offset % element) / element);
  const std::optional<allocation> block = find_allocation(failed.device, payload.allocation);
  if (block && block->is_freed) {
    words.headline = "access to freed memory: " + report.expression + " has index " + std::to_string(*report.index);
  } else {
    words.headline = "index out of bounds: " + report.expression + " has index " + std::to_string(*report.index) +
                     ", and the extent is " + std::to_string(*report.extent);
  }
  if (!block) return;
  const auto at = [](const char* what, u64 id) {
    const std::optional<site> call = find_site(id);
    return call ? what + position_text(call->file, call->line) : "";
  };
  words.details.push_back("in an allocation of " + bytes_text(block->size) + at(", made at ", block->made_at) +
                          at(", freed at ", block->freed_at));
}

void describe_child_launch(const record& written, const site& where, failure_report& report, wording& words) {
  const auto asked = payload_as<child_configuration>(written);
  const auto status = static_cast<cudaError_t>(written.operands[0]);
  report.type = "device_launch_error";
  report.code = status;
  report.code_name = code_name(status);
  words.headline = "the device refused to launch " + std::string(where.text) + ": " + code_text(status);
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

void describe_site(const failure& failed, failure_report& report, wording& words, outcome& result) {
  const record& written = *failed.record;
  report.type = "kernel_error";
  report.code = cudaErrorLaunchFailure;
  const std::optional<site> where = find_site(written.site);
  if (!where) {
    words.headline = "a check failed in a unit that is not registered";
    return;
  }
  report.file = where->file;
  report.line = where->line;
  report.function = where->function;
  if (const std::optional<site> call = find_site(caller_of(written)); call && call->kind == caller_site)
    report.callers.push_back({call->function, call->file, call->line, ""});
  switch (where->kind) {
  case assert_site: return describe_assert(written, *where, report, words);
  case throw_site: return describe_throw(written, *where, report, words, result);
  case bounds_site: return describe_bounds(failed, *where, report, words);
  case child_launch_site: return describe_child_launch(written, *where, report, words);
  default:
    report.type = "trap_error";
    words.headline = "trap in " + (report.function.empty() ? "device code" : report.function);
  }
}

void describe_counts(failure& failed, failure_report& report, wording& words) {
  const record& written = *failed.record;
  report.block = to_index(written.block);
  report.thread = to_index(written.thread);
  report.blocks.reserve(failed.blocks.size());
  std::optional<site> where;
  for (const failed_block& block : failed.blocks) {
    if (!where || where->id != block.site) where = find_site(block.site);
    report.blocks.push_back({block.index, where ? where->file : "", where ? where->line : 0, block.threads});
  }
  report.counts_exact = failed.counts_exact && !report.blocks.empty();
  if (report.blocks.empty())
    report.blocks.push_back({*report.block, report.file, report.line, written.flags >> threads_shift});
  u64 threads = 0;
  for (const block_status& status : report.blocks) threads += status.threads;
  report.failed_blocks = report.blocks.size();
  report.failed_threads = threads;
  if (failed.spans_replays)
    words.details.emplace_back(
        "the graph was replayed more than once since the last check; the counts are for all of those replays");
  if (failed.parts.size() == 1)
    words.grid_blocks = u64{written.grid_dim[0]} * written.grid_dim[1] * written.grid_dim[2];
}

void describe_fault(const failure& failed, failure_report& report, wording& words) {
  const cudaError_t status = failed.context_code;
  report.type = class_of_code(status);
  report.code = status;
  words.headline = code_text(status);
  if (status == cudaErrorAssert) words.hint = "the assert was left native, and has printed its own location";
  if (report.type == "memory_fault" && !any_unit_checks_bounds())
    words.hint = "build with --bounds to get the line and the index";
  const char* detail = culprit_sim_fault ? culprit_sim_fault(failed.device) : nullptr;
  for (std::string_view rest = detail ? detail : ""; !rest.empty();) {
    words.details.emplace_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.size(), words.details.back().size() + 1));
  }
}

void describe_launches(failure& failed, failure_report& report, wording& words) {
  std::set<std::tuple<u64, const void*, std::string>> seen;
  std::set<std::string> kernels;
  std::set<u64> label_numbers;
  for (launch& made : failed.candidates) {
    // Its site is named just after it is launched, which may be after it has failed.
    if (!made.site) refresh(made);
    label_numbers.insert(made.label_number);
    if (!seen.emplace(made.site, host_function_of(made.function), index_text(made.grid) + index_text(made.block))
             .second)
      continue;
    report.candidates.push_back(describe_launch(made));
    kernels.insert(report.candidates.back().kernel);
  }
  if (kernels.size() == 1 && !failed.is_in_child) report.kernel = *kernels.begin();
  if (report.kernel.empty() && failed.record) {
    const std::vector<std::string> reaching = kernels_reaching(failed.record->site, failed.is_in_child);
    if (reaching.size() == 1) report.kernel = reaching.front();
  }
  if (report.candidates.size() == 1 && !failed.candidates.front().is_graph) {
    report.launch = report.candidates.front();
    report.candidates.clear();
    words.shared_bytes = failed.candidates.front().shared_bytes;
  }
  // The labels that every candidate has.
  for (const u64 number : label_numbers) {
    const std::vector<std::string> labels = labels_of(number);
    if (number == *label_numbers.begin()) report.context = labels;
    report.context.erase(std::ranges::mismatch(report.context, labels).in1, report.context.end());
  }
}

} // namespace

std::shared_ptr<const outcome> describe(failure& failed, u64 number, const void* return_address) {
  auto result = std::make_shared<outcome>();
  failure_report report;
  wording words;
  if (failed.record) {
    describe_site(failed, report, words, *result);
    describe_counts(failed, report, words);
  } else if (failed.context_code != cudaSuccess) {
    describe_fault(failed, report, words);
  } else {
    report.type = "kernel_error";
    report.code = cudaErrorLaunchFailure;
    words.headline =
        "more launches failed between two checks than the " + std::to_string(record_count) + " that can be recorded";
  }
  describe_launches(failed, report, words);
  if (return_address && failed.only_launch == number)
    std::ranges::move(host_callers(return_address), std::back_inserter(report.callers));
  report.device = failed.device;
  report.context_alive = failed.context_code == cudaSuccess && !failed.is_fatal;
  if (failed.context_code != cudaSuccess && report.code_name.empty()) report.code_name = code_name(failed.context_code);
  if (failed.ended_by_force && !report.context_alive)
    words.details.emplace_back("the kernel was still running after hang_timeout, so the context was ended");
  finish_report(report, words);
  result->report = std::make_shared<const failure_report>(std::move(report));
  return result;
}

} // namespace culprit::runtime
