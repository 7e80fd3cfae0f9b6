// What `rewrite` and `sites` share: a list of sources, from the command line or a compile database, instrumented in parallel.
#pragma once

#include "tool/command_line/options.h"
#include "tool/driver/toolchain.h"
#include "tool/support/unit_result.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace culprit::tool {

struct job {
  std::string source;
  invocation call;
  /// Why it cannot even start. Empty if it can.
  std::string fault;
};

struct batch {
  std::vector<job> jobs;
  bool from_database = false;
};

/// `words` are FILEs, nvcc's flags and `-p BUILD_DIR`.
llvm::Expected<batch> collect_jobs(llvm::ArrayRef<std::string> words);

struct job_result {
  /// The job could not start: a missing file or compiler, a bad command.
  std::string fault;
  /// Otherwise: the source could not be parsed.
  std::string parse_failure;
  unit_result unit;

  bool succeeded() const { return fault.empty() && parse_failure.empty(); }
};

/// Calls `use` for each job in order, on this thread, while later ones are still running. Shows progress on a terminal.
void run_jobs(const batch& work, const rewrite_options& options,
              llvm::function_ref<void(const job&, const job_result&)> use);

/// Counts for the closing summary.
struct tally {
  unsigned files = 0, failed = 0, instrumented = 0, compiled_out = 0, left_alone = 0;

  void add(const job_result& result);
  std::string summary() const;
};

} // namespace culprit::tool
