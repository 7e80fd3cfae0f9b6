// The text of a report: what failed, then the values, then where.
#include "runtime/report/frameworks.h"
#include "runtime/report/report.h"
#include "runtime/report/source_line.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace culprit::runtime {
namespace {

constexpr size_t max_printed_candidates = 8, max_printed_names = 4, max_printed_calls = 8, max_printed_name = 200;

known<int> rank_from_environment() {
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    const char* text = std::getenv(name);
    int rank = 0;
    if (text && std::from_chars(text, text + std::strlen(text), rank).ec == std::errc()) return rank;
  }
  return {};
}

/// A library's kernels have names of thousands of characters. The JSON has them whole.
std::string shortened(const std::string& name) {
  const size_t arguments = name.find('<');
  return name.size() > max_printed_name && arguments != std::string::npos ? name.substr(0, arguments) + "<...>" : name;
}

std::string counted(std::uint64_t count, const char* noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string launch_text(const launch_info& launch, std::uint64_t shared_bytes) {
  const std::string where = launch.file.empty() ? "" : " at " + position_text(launch.file, launch.line);
  if (!launch.grid.x) return where;
  return where + " as <<<" + index_text(launch.grid) + ", " + index_text(launch.block) +
         (shared_bytes ? ", " + std::to_string(shared_bytes) : "") + ">>>";
}

void add_values(std::string& text, const failure_report& report) {
  size_t width = 0;
  for (const auto& value : report.values) width = std::max(width, value.first.size());
  for (const auto& [name, value] : report.values)
    text += "\n    " + name + std::string(width - name.size(), ' ') + " = " + value;
}

/// A line for each of the program's own calls on the device. A framework's calls are folded into the line that follows them.
void add_device_calls(std::string& text, const failure_report& report) {
  std::string callee = report.function.empty() ? "device code" : shortened(report.function);
  std::string_view through;
  const auto start_line = [&] {
    text += "\n  in " + callee + ", called " + (through.empty() ? "" : "through " + std::string(through) + " ");
  };
  for (const caller& call : report.callers) {
    if (call.side != call_side::device) continue;
    if (const std::string_view framework = framework_of(call); !framework.empty()) {
      through = framework;
      continue;
    }
    start_line();
    text += "at " + position_text(call.file, call.line);
    callee = shortened(call.function);
    through = {};
  }
  if (!has_own_line(report.possible_callers)) return;
  start_line();
  text +=
      report.possible_callers.size() == 1 ? "here, or by code that culprit has not seen:" : "at one of these lines:";
  for (size_t i = 0; i < report.possible_callers.size() && i < max_printed_calls; ++i) {
    const caller& call = report.possible_callers[i];
    text += "\n    " + position_text(call.file, call.line) + ", in " + shortened(call.function);
  }
  if (report.possible_callers.size() > max_printed_calls)
    text += "\n    and " + std::to_string(report.possible_callers.size() - max_printed_calls) + " more";
}

void add_device_place(std::string& text, const failure_report& report) {
  add_device_calls(text, report);
  if (report.block) {
    text += "\n  in " + (report.kernel.empty() ? "" : "kernel " + shortened(report.kernel) + ", ") + "block " +
            index_text(*report.block) + ", thread " + index_text(*report.thread);
  } else if (!report.kernel.empty() && report.file.empty()) {
    text += "\n  in kernel " + shortened(report.kernel);
  }
}

void add_launch(std::string& text, const failure_report& report, const wording& words) {
  const std::string device = report.device ? " on device " + std::to_string(*report.device) : "";
  if (report.launch) {
    const bool is_parent = !report.kernel.empty() && report.launch->kernel != report.kernel;
    text += "\n  " + (is_parent ? "under kernel " + shortened(report.launch->kernel) + ", " : "") + "launched" +
            launch_text(*report.launch, words.shared_bytes) + device;
  }
  if (!report.candidates.empty()) text += "\n  in one of these launches" + device + ", oldest first:";
  for (size_t i = 0; i < report.candidates.size() && i < max_printed_candidates; ++i) {
    const launch_info& launch = report.candidates[i];
    const char* const without_size = launch.kernel.empty() ? "a graph" : "kernels of a prebuilt library";
    text += "\n    " + (launch.grid.x ? shortened(launch.kernel) : without_size) + launch_text(launch, 0);
  }
  if (report.candidates.size() > max_printed_candidates)
    text += "\n    and " + std::to_string(report.candidates.size() - max_printed_candidates) + " more";
}

/// For host calls that have no lines.
void add_host_names(std::string& text, std::span<const caller> calls) {
  std::vector<std::string> names;
  for (const caller& call : calls)
    if (!call.function.empty() && call.function.find("{lambda") == std::string::npos &&
        !call.function.starts_with("std::"))
      names.push_back(shortened(call.function));
  if (names.size() < 2) return;
  text += "\n  from " + names.front();
  for (size_t i = 1; i < names.size() && i < max_printed_names; ++i) text += ", called by " + names[i];
}

/// A line for each of the program's own calls, and one for all the frameworks' calls between two of those.
std::vector<std::string> host_call_lines(std::span<const caller> calls) {
  std::vector<std::string> lines;
  std::vector<std::string_view> frameworks;
  size_t folded = 0, own = 0;
  const auto end_fold = [&] {
    std::string names;
    for (const std::string_view name : frameworks) names += (names.empty() ? "" : ", ") + std::string(name);
    if (folded) lines.push_back("(" + counted(folded, "call") + " in " + names + ")");
    frameworks.clear();
    folded = 0;
  };
  for (const caller& call : calls) {
    const std::string_view framework = framework_of(call);
    // The calls with which the program reached the engine say nothing.
    if (framework == "culprit" && lines.empty() && !folded) continue;
    if (!framework.empty()) {
      if (!std::ranges::count(frameworks, framework)) frameworks.push_back(framework);
      ++folded;
      continue;
    }
    end_fold();
    if (own++ == max_printed_calls) {
      lines.push_back("and " + std::to_string(std::to_address(calls.end()) - &call) + " more");
      break;
    }
    lines.push_back((call.function.empty() ? call.address : shortened(call.function)) +
                    (call.file.empty() ? "" : " at " + position_text(call.file, call.line)));
  }
  end_fold();
  return lines;
}

void add_list(std::string& text, const char* title, const std::vector<std::string>& lines) {
  text += std::string("\n  ") + title + ", innermost first:";
  for (const std::string& line : lines) text += "\n    " + line;
}

void add_host_calls(std::string& text, const failure_report& report) {
  const std::span calls(std::ranges::find(report.callers, call_side::host, &caller::side), report.callers.end());
  if (!has_own_line(calls)) {
    add_host_names(text, calls);
  } else if (const std::vector<std::string> lines = host_call_lines(calls); lines.size() > 1) {
    // A single one is the launch or the failed call, whose line has been given.
    add_list(text, "from these host calls", lines);
  }
  if (!report.noticed_by.empty())
    add_list(text, "noticed later, in these host calls", host_call_lines(report.noticed_by));
}

void add_outcome(std::string& text, const failure_report& report, const wording& words) {
  std::string line;
  if (report.failed_threads) {
    line = (report.counts_exact ? "" : "at least ") + counted(*report.failed_threads, "thread") + " failed in " +
           (words.grid_blocks ? std::to_string(*report.failed_blocks) + " of " + counted(words.grid_blocks, "block")
                              : counted(*report.failed_blocks, "block")) +
           "; ";
  }
  if (report.failed_threads || !report.context_alive)
    text += "\n  " + line + (report.context_alive ? "the GPU is still usable" : "the CUDA context is lost");
}

} // namespace

std::string index_text(const index3& index) {
  return "(" + std::to_string(index.x) + "," + std::to_string(index.y) + "," + std::to_string(index.z) + ")";
}

std::string position_text(const std::string& file, unsigned line) { return file + ":" + std::to_string(line); }

const char* direction_text(transfer_direction direction) {
  constexpr const char* texts[] = {"", " to the device", " to the host", " on the device"};
  return texts[static_cast<int>(direction)];
}

void finish_report(failure_report& report, const wording& words) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  report.host = host;
  report.rank = rank_from_environment();

  std::string text = (report.file.empty() ? "" : position_text(report.file, report.line) + ": ") + words.headline;
  text += source_lines(report.source, report.line, report.column);
  // The headline of `a < b && "why"` has said it already.
  if (!report.failed.empty() && report.failed != report.expression &&
      !report.expression.starts_with(report.failed + " && \""))
    text += "\n  failed: " + report.failed;
  add_values(text, report);
  for (const std::string& detail : words.details) text += "\n  " + detail;
  add_device_place(text, report);
  add_launch(text, report, words);
  add_host_calls(text, report);
  if (report.python)
    text += "\n  called from Python at " + position_text(report.python->file, report.python->line) + ", in " +
            report.python->function;
  for (size_t i = 0; i < report.context.size(); ++i) text += (i ? " > " : "\n  context: ") + report.context[i];
  if (report.rank) text += "\n  on " + report.host + ", rank " + std::to_string(*report.rank);
  add_outcome(text, report, words);
  if (!words.hint.empty()) text += "\n  hint: " + words.hint;
  report.message = std::move(text);
}

} // namespace culprit::runtime
