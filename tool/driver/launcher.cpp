#include "tool/driver/launcher.h"

#include "tool/command_line/outputs.h"
#include "tool/driver/depfile.h"
#include "tool/driver/edit_command.h"
#include "tool/driver/enclosing_build.h"
#include "tool/driver/notes.h"
#include "tool/driver/registers.h"
#include "tool/driver/request.h"
#include "tool/driver/unit.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"

#include <unistd.h>

namespace culprit::tool {
namespace {

/// One CUDA source, in the form in which it is to be compiled next.
struct candidate {
  std::string source;
  unit_request request = {};
  /// No files: it is compiled as it is.
  unit_result unit = {};
  std::string folder = {};
  /// For the warning: which checks it has lost by falling back, and why. Empty if none.
  std::string loss = {};

  bool is_rewritten() const { return !unit.files.empty(); }
  replacement as_replacement() const { return {source, folder, &unit}; }

  void give_up(const llvm::Twine& why) {
    unit = {};
    loss = ("compiled without checks, because " + why).str();
  }

  void adopt(unit_result result) {
    unit = std::move(result);
    if (!is_rewritten()) return;
    llvm::Expected<std::string> staged = stage_unit(unit);
    if (staged)
      folder = *staged;
    else
      give_up("its rewritten text could not be kept: " + llvm::toString(staged.takeError()));
  }

  /// `__maxnreg__` came with CUDA 12.4.
  bool may_limit_registers() const {
    return is_rewritten() && request.options.checks_expressions() && request.language == dialect::nvcc &&
           std::pair(request.cuda.major, request.cuda.minor) >= std::pair(12, 4);
  }

  /// Rewrites it for a request that has changed. False if that gives the same text, or none.
  bool rewrite_again() {
    std::optional<unit_result> revised = llvm::expectedToOptional(obtain_unit(request));
    const auto same_text = [](const output_file& a, const output_file& b) { return a.contents == b.contents; };
    if (!revised || llvm::equal(revised->files, unit.files, same_text)) return false;
    adopt(std::move(*revised));
    return true;
  }

  /// Moves to the next form that differs: without what follows PyTorch's tensors if that is at fault, then without register limits,
  /// then without checks of arithmetic, then without operands, then the original. `failed` is the compile of the present text.
  void fall_back(const process_result& failed) {
    trace("the instrumented compile said:\n" + failed.out + failed.err);
    const std::string error = first_error(failed.err + failed.out), why = "the instrumented compile failed: " + error;
    if (error.find("culprit/detail/pytorch.h") != error.npos && std::exchange(request.follows_tensors, false)) {
      loss = "this release of PyTorch has an allocator that --bounds cannot follow, so an access is held to the "
             "allocator's segment and not to its tensor. The other checks are unchanged";
      if (rewrite_again()) return;
    }
    if (!std::exchange(request.register_limits, {}).empty() && rewrite_again()) return;
    if (request.options.checks_arithmetic()) {
      request.options.nan = request.options.inf = request.options.overflow = false;
      loss = "its arithmetic will not be checked, because " + why;
      if (rewrite_again()) return;
    }
    if (std::exchange(request.capture_operands, false)) {
      loss = "its asserts will not report their operands, because " + why + (loss.empty() ? "" : ". Also, " + loss);
      if (rewrite_again()) return;
    }
    give_up(why);
  }
};

candidate prepare(const invocation& call, const std::string& source, const rewrite_options& options) {
  candidate next{source};
  if (!llvm::sys::fs::is_regular_file(source)) {
    next.give_up("it is not a regular file");
    return next;
  }
  llvm::Expected<unit_request> request = make_request(call, source, options);
  if (!request) {
    next.give_up(llvm::toString(request.takeError()));
    return next;
  }
  next.request = std::move(*request);
  if (llvm::Expected<unit_result> unit = obtain_unit(next.request))
    next.adopt(std::move(*unit));
  else
    next.give_up("it could not be parsed: " + llvm::toString(unit.takeError()));
  return next;
}

class build_with_fallbacks {
public:
  build_with_fallbacks(const invocation& call, const tool_options& options)
      : call_(call), strict_(options.strict), shows_notes_(!options.hides_notes) {
    if (call.command.last_phase == phase::other) return;
    for (const std::string& source : call.command.inputs(argument_kind::cuda_source))
      candidates_.push_back(prepare(call, source, options.rewrite));
  }

  llvm::Expected<launch_outcome> run() {
    llvm::Expected<process_result> done = attempt();
    // No compiler takes a `throw` in device code. If such a source fails in every form, the original's errors would be about
    // the throws, so those of the first attempt are shown instead.
    const bool needs_rewriting = llvm::any_of(candidates_, [](const candidate& c) {
      return llvm::any_of(c.unit.sites, [](const listed_site& site) { return site.kind == "throw"; });
    });
    std::optional<process_result> first_failure;
    if (done && done->status != 0 && needs_rewriting) {
      first_failure = *done;
      first_failure->err += describe_losses();
    }
    done = retry_until_built(std::move(done));
    if (done && done->status == 0 && limit_registers()) done = retry_until_built(attempt());
    if (!done) return done.takeError();
    if (first_failure && done->status != 0 && !was_stopped(done->status)) *done = *first_failure;
    llvm::outs() << done->out;
    llvm::outs().flush();
    llvm::errs() << done->err;

    launch_outcome outcome{done->status, {}, {}};
    if (llvm::Error error = restore_depfiles()) return error;
    if (outcome.status != 0) return outcome;

    const std::string losses = describe_losses();
    llvm::errs() << losses;
    if (strict_ && !losses.empty()) {
      // Otherwise Make would take the target to be up to date.
      for (const std::string& path : output_paths(call_.command)) llvm::sys::fs::remove(path);
      outcome.status = 1;
    }
    for (candidate& c : candidates_) {
      if (shows_notes_) note_dropped_asserts(c.source, c.unit);
      if (!c.is_rewritten() && !c.loss.empty()) outcome.fallen_back.push_back(c.source);
      if (c.is_rewritten()) outcome.units.push_back(std::move(c.unit));
    }
    return outcome;
  }

private:
  std::vector<replacement> replacements() const {
    std::vector<replacement> all;
    for (const candidate& c : candidates_)
      if (c.is_rewritten()) all.push_back(c.as_replacement());
    return all;
  }

  llvm::Expected<process_result> attempt() {
    const std::vector<replacement> replaced = replacements();
    process compiler = edit_command(call_, replaced, installation::of_this_process());
    compiler.capture = !replaced.empty();
    const bool counts = llvm::any_of(candidates_, std::mem_fn(&candidate::may_limit_registers));
    if (counts) compiler.words.push_back(count_registers.str());
    llvm::Expected<process_result> done = run_process(compiler);
    registers_ = done && counts ? take_register_counts(done->err, call_.command) : register_counts();
    return done;
  }

  llvm::Expected<process_result> retry_until_built(llvm::Expected<process_result> done) {
    while (done && done->status != 0 && !was_stopped(done->status) && !replacements().empty()) {
      if (llvm::Error error = fall_back_where_needed(*done)) return error;
      done = attempt();
    }
    return done;
  }

  /// Compiles `path` by itself, in the place of the candidate's source.
  llvm::Expected<process_result> try_alone(const candidate& c, const std::string& path, trial_scope scope,
                                           word_list more = {}) const {
    llvm::Expected<scratch_folder> scratch = scratch_folder::create();
    if (!scratch) return scratch.takeError();
    process trial =
        trial_command(call_, c.source, path, installation::of_this_process(), scratch->path() + "/trial.o", scope);
    llvm::append_range(trial.words, more);
    trial.capture = true;
    return run_process(trial);
  }

  /// Where --bounds has made a kernel need too many registers for the blocks that the original allows, rewrites its source
  /// with a limit. Returns whether any source has changed. One whose original does not compile is left as it is.
  bool limit_registers() {
    bool changed = false;
    for (candidate& c : candidates_) {
      if (!c.may_limit_registers() || !any_block_is_limited(registers_, c.unit.limitable_kernels)) continue;
      std::optional<process_result> original =
          llvm::expectedToOptional(try_alone(c, c.source, trial_scope::device_code, {count_registers.str()}));
      if (!original) continue;
      c.request.register_limits = limits_that_keep_blocks(take_register_counts(original->err, {}), registers_);
      changed |= !c.request.register_limits.empty() && c.rewrite_again();
    }
    return changed;
  }

  /// Finds the sources that made the command fail, and has each fall back. At least one does, so retrying ends.
  llvm::Error fall_back_where_needed(const process_result& failed) {
    const compiler_command& command = call_.command;
    if (command.last_phase >= phase::object &&
        llvm::count_if(command.arguments, std::mem_fn(&argument::is_input)) == 1) {
      candidates_.front().fall_back(failed);
      return llvm::Error::success();
    }
    // One source must not cost the others their checks, so each is tried alone.
    bool found = false;
    for (candidate& c : candidates_) {
      if (!c.is_rewritten()) continue;
      llvm::Expected<process_result> alone = try_alone(c, c.as_replacement().path(), trial_scope::whole);
      if (!alone) return alone.takeError();
      if (alone->status == 0) continue;
      c.fall_back(*alone);
      found = true;
    }
    if (found) return llvm::Error::success();
    // The link or another input is at fault, and most likely fails with the originals too.
    trace("the instrumented build said:\n" + failed.out + failed.err);
    for (candidate& c : candidates_)
      if (c.is_rewritten()) c.give_up("the instrumented build failed: " + first_error(failed.err + failed.out));
    return llvm::Error::success();
  }

  llvm::Error restore_depfiles() const {
    const std::vector<replacement> replaced = replacements();
    if (replaced.empty()) return llvm::Error::success();
    for (const std::string& path : depfile_paths(call_.command)) {
      if (!llvm::sys::fs::is_regular_file(path)) continue;
      llvm::Expected<std::string> text = read_file(path);
      if (!text) return text.takeError();
      for (const replacement& r : replaced) *text = restore_originals(*text, r.folder, r.unit->files);
      if (llvm::Error error = write_file(real_path(path), *text)) return error;
    }
    return llvm::Error::success();
  }

  std::string describe_losses() const {
    std::string text;
    for (const candidate& c : candidates_) {
      text += describe_sites_left_alone(c.unit, strict_);
      if (!c.loss.empty()) text += describe_fallback(c.source, c.loss, strict_);
    }
    return text;
  }

  const invocation& call_;
  bool strict_, shows_notes_;
  std::vector<candidate> candidates_;
  /// Of the last attempt.
  register_counts registers_;
};

/// Fails if a source cannot be read. The compiler would say so too, but in several lines.
llvm::Error check_sources(const compiler_command& command) {
  if (command.last_phase == phase::other) return llvm::Error::success();
  for (const std::string& source : command.inputs(argument_kind::cuda_source))
    if (source != "-" && access(source.c_str(), R_OK) != 0)
      return failure("cannot read '" + source + "': " + llvm::errnoAsErrorCode().message());
  return llvm::Error::success();
}

} // namespace

llvm::Expected<launch_outcome> launch(const invocation& call, const tool_options& options) {
  if (llvm::Error error = check_sources(call.command)) return error;
  const enclosing_build* const build = enclosing_build::of_this_process();
  if (build)
    if (llvm::Error error = build->refuse_stale_objects(call.command, options)) return error;
  llvm::Expected<launch_outcome> outcome = build_with_fallbacks(call, options).run();
  if (build && outcome && outcome->status == 0) build->add_to_log(call.command, options, outcome->fallen_back);
  if (!outcome || outcome->status != 0 || !call.command.has("run") || call.command.last_phase != phase::link)
    return outcome;

  process program{{absolute_path(output_paths(call.command).front())}};
  llvm::append_range(program.words, call.command.values("run-args"));
  llvm::Expected<process_result> done = run_process(program);
  if (!done) return done.takeError();
  outcome->status = done->status;
  return outcome;
}

} // namespace culprit::tool
