#include "runtime/process/describe.h"

#include "common/options.h"
#include "runtime/gpu/driver.h"
#include "runtime/launches/labels.h"
#include "runtime/process/callers_report.h"
#include "runtime/process/site_reports.h"
#include "runtime/process/units.h"
#include "runtime/report/error_class.h"
#include "runtime/report/python.h"

#include "culprit/detail/report_bytes.h"

#include <set>

namespace culprit::runtime {
namespace {

/// Stands for the name of a kernel that was registered out of sight.
constexpr const char* unnamed_kernel = "?";

/// Calls `take` with each failed block. There may be 131,072, so they share one block_status.
void for_each_block(const failure& failed, const auto& take) {
  const detail::record& written = *failed.record;
  const failed_block only{to_index(written.block), written.flags >> detail::threads_shift, written.site};
  block_status status;
  std::optional<u64> last_site;
  for (const failed_block& block : failed.blocks && !failed.blocks->empty() ? *failed.blocks : std::span(&only, 1)) {
    if (std::exchange(last_site, block.site) != block.site) {
      const std::optional<site> where = find_site(block.site);
      const culprit_finding* const finding = finding_of(written);
      status.file = where ? where->file : finding ? finding->file : "";
      status.line = where ? where->line : finding ? finding->line : 0;
    }
    status.block = block.index;
    status.threads = block.threads;
    take(status);
  }
}

void describe_counts(const failure& failed, failure_report& report, wording& words) {
  const detail::record& written = *failed.record;
  report.block = to_index(written.block);
  report.thread = to_index(written.thread);
  u64 blocks = 0, threads = 0;
  for_each_block(failed, [&](const block_status& status) {
    if (blocks++ < max_listed_blocks) report.blocks.push_back(status);
    threads += status.threads;
  });
  report.failed_blocks = blocks;
  report.failed_threads = threads;
  report.counts_exact = failed.counts == count_quality::exact && failed.blocks && !failed.blocks->empty();
  if (failed.origin.spans_replays)
    words.details.emplace_back(
        "the graph was replayed more than once since the last check; the counts are for all of those replays");
  if (std::ranges::all_of(failed.parts, [&](const grid_part& part) { return part.grid_id == written.grid_id; }))
    words.grid_blocks = u64{written.grid_dim[0]} * written.grid_dim[1] * written.grid_dim[2];
}

void describe_fault(const failure& failed, failure_report& report, wording& words) {
  const cudaError_t status = failed.context_code;
  report.type = name_of(class_of_code(status));
  report.code = status;
  words.headline = code_text(any_cudart(), status);
  if (status == cudaErrorAssert) words.hint = "the assert was left native, and has printed its own location";
  if (class_of_code(status) == error_class::memory_fault && !any_unit_checks_bounds)
    words.hint = "build with --bounds to get the line and the index";
  const char* detail = backend_of(any_cudart()).describe_fault(failed.device);
  for (std::string_view rest = detail ? detail : ""; !rest.empty();) words.details.emplace_back(take_until(rest, "\n"));
}

/// The labels that every candidate has.
std::vector<std::string> common_labels(const std::vector<launch>& candidates) {
  std::set<u64> numbers;
  for (const launch& made : candidates) numbers.insert(made.labels);
  std::vector<std::string> common;
  for (const u64 number : numbers) {
    const std::vector<std::string> labels = labels_of(number);
    if (number == *numbers.begin()) common = labels;
    common.erase(std::ranges::mismatch(common, labels).in1, common.end());
  }
  return common;
}

void describe_launches(const failure& failed, failure_report& report, wording& words) {
  const attribution& origin = failed.origin;
  std::set<std::tuple<u64, const kernel*, std::string>> listed;
  std::set<std::string> kernels;
  for (const launch& made : origin.candidates) {
    if (!listed.emplace(made.site, made.code, index_text(made.grid) + index_text(made.block)).second) continue;
    report.candidates.push_back(describe_launch(made));
    kernels.insert(report.candidates.back().kernel);
  }
  if (kernels.size() == 1 && !origin.is_in_child && !kernels.contains(unnamed_kernel)) report.kernel = *kernels.begin();
  if (report.kernel.empty() && failed.record) {
    const std::vector<std::string> reaching = kernels_reaching(failed.record->site, origin.is_in_child);
    if (reaching.size() == 1) report.kernel = reaching.front();
  }
  if (report.candidates.size() == 1 && origin.candidates.front().grid.x) {
    report.launch = report.candidates.front();
    report.candidates.clear();
    words.shared_bytes = origin.candidates.front().shared_bytes;
  }
  report.context = common_labels(origin.candidates);
  if (!origin.candidates.empty() &&
      std::ranges::adjacent_find(origin.candidates, std::not_equal_to(), &launch::python) == origin.candidates.end())
    report.python = describe_python_call(origin.candidates.front().python);
}

} // namespace

const char* explain(forced_end why) {
  switch (why) {
  case forced_end::no_check_came:
    return "no check came for it, and this process may be waiting for it out of culprit's sight, so the context was "
           "ended";
  case forced_end::still_running: return "the kernel was still running after hang_timeout, so the context was ended";
  case forced_end::other_work_still_running:
    return "work that may have been waiting for it was still running after hang_timeout, so the context was ended";
  case forced_end::none: break;
  }
  return "";
}

launch_info describe_launch(const launch& made) {
  const std::optional<site> where = find_site(made.site);
  launch_info info{made.code ? made.code->name.full : "", where ? where->file : "", where ? where->line : 0, made.grid,
                   made.block};
  if (info.kernel.empty() && made.code)
    info.kernel = where && where->kind != detail::launch_call_site ? where->text : unnamed_kernel;
  return info;
}

std::shared_ptr<const outcome> describe(const failure& failed, host_calls calls) {
  auto result = std::make_shared<outcome>();
  failure_report& report = result->report;
  wording words;
  if (failed.record) {
    describe_site(failed, *result, words);
    describe_counts(failed, report, words);
  } else {
    describe_fault(failed, report, words);
  }
  describe_launches(failed, report, words);
  if (failed.record && !finding_of(*failed.record)) describe_device_callers(*failed.record, report, words);
  std::ranges::move(calls.of_launch, std::back_inserter(report.callers));
  report.noticed_by = std::move(calls.of_wait);
  report.device = failed.device;
  report.context_alive = failed.is_context_alive() && !failed.is_fatal;
  if (failed.context_code != cudaSuccess && report.code_name.empty()) report.code_name = code_name(failed.context_code);
  if (failed.forced != forced_end::none && !report.context_alive) words.details.emplace_back(explain(failed.forced));
  finish_report(report, words);

  detail::report_writer writer;
  detail::visit_report_fields(writer, std::as_const(report));
  writer(static_cast<size_t>(*report.failed_blocks));
  if (failed.record) for_each_block(failed, [&](const block_status& status) { writer(status); });
  result->bytes = std::move(writer.bytes);
  result->raised.report = {result->bytes.data(), result->bytes.size()};
  return result;
}

std::shared_ptr<const outcome> outcome_of(failure_report report) {
  auto result = std::make_shared<outcome>();
  result->report = std::move(report);
  result->bytes = detail::report_to_bytes(result->report);
  result->raised.report = {result->bytes.data(), result->bytes.size()};
  return result;
}

} // namespace culprit::runtime
