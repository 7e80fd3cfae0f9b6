#include "runtime/process/finding_report.h"

#include "common/options.h"
#include "runtime/failures/failure.h"
#include "runtime/report/error_class.h"

namespace culprit::runtime {
namespace {

error_class class_of(const culprit_finding& finding) {
  switch (finding.detector) {
  case race_detector: return error_class::race_error;
  case uninit_detector: return error_class::uninitialized_error;
  case barrier_detector: return error_class::barrier_error;
  default: return error_class::bounds_error;
  }
}

} // namespace

cudaError_t code_of(const culprit_finding& finding) {
  return finding.detector == memory_detector ? cudaErrorIllegalAddress : cudaErrorLaunchFailure;
}

void describe_finding(const culprit_finding& finding, failure_report& report, wording& words) {
  report.type = name_of(class_of(finding));
  report.code = code_of(finding);
  report.file = finding.file;
  report.line = finding.line;
  report.source = finding.source;
  if (finding.has_other)
    report.other = other_party{finding.other_file, finding.other_line, to_index(finding.other_block),
                               to_index(finding.other_thread)};
  if (finding.detector == memory_detector) {
    report.index = finding.index;
    report.extent = finding.extent;
    if (finding.alignment) report.alignment = finding.alignment;
  }
  words.headline = finding.headline;
  words.hint = finding.hint;
  for (std::string_view rest = finding.details; !rest.empty();) words.details.emplace_back(take_until(rest, "\n"));
}

} // namespace culprit::runtime
