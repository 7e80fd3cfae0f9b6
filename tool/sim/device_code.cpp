#include "tool/sim/device_code.h"

#include "runtime/sim/abi.h"
#include "tool/sim/object_file.h"
#include "tool/sim/refusals.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool::sim {
namespace {

struct embedded_header {
  llvm::StringRef path, contents;
};

constexpr embedded_header embedded_headers[] = {
#include "embedded_headers.inc"
};

/// Whether `path` belongs to the toolkit, the system or culprit, however it is reached.
bool is_library_file(llvm::StringRef path, const toolkit& cuda) {
  const std::string real = real_path(path);
  const llvm::StringRef file = real;
  return file.starts_with(real_path(cuda.include_dir) + "/") || file.starts_with("/usr/include/") ||
         file.contains("/culprit/detail/");
}

/// The source, then the user's headers.
word_list user_files(const compiled_unit& unit, const toolkit& cuda) {
  word_list files{unit.source};
  for (const unit_result& result : unit.results)
    for (const std::string& path : result.inputs)
      if (!is_library_file(path, cuda)) files.push_back(path);
  return files;
}

llvm::Expected<translation> translate_object(const object_facts& object, const compiled_unit& unit,
                                             const services& with) {
  llvm::Expected<ptx::module> module = ptx::parse(object.ptx);
  if (!module) return module.takeError();
  translation_request request;
  request.fingerprint = culprit::sim::fat_binary_fingerprint(object.fat_binary.data());
  request.directory = real_path(".");
  request.cuda_major = with.cuda.major;
  request.is_in_source_order = unit.device_debug;
  request.is_for_debugger = unit.is_for_debugger;
  request.read_exemptions = with.read_exemptions;
  for (const llvm::StringRef symbol : object.undefined)
    if (symbol.starts_with("__cudaRegisterLinkedBinary")) request.registration_function = symbol;
  for (const auto& [index, path] : module->files)
    if (is_library_file(path, with.cuda)) request.library_files.push_back(index);
  return translate(*module, request);
}

word_list host_flags(bool optimise_fully) {
  word_list flags{"-std=c++17",      optimise_fully ? "-O2" : "-O1", "-w", "-fPIC",
                  "-fno-exceptions", "-fno-stack-protector"};
  // PTX's integers wrap, its memory has no types, and only its `fma` is fused.
  llvm::append_values(flags, "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno");
  // GCC 12's vectoriser drops the rounding of doubles that are converted to floats and back.
  flags.emplace_back("-fno-tree-vectorize");
  // Endless recursion has to run out of stack.
  flags.emplace_back("-fno-optimize-sibling-calls");
#ifdef __x86_64__
  // Without it, each of the many fused multiply-adds is a library call.
  if (__builtin_cpu_supports("fma")) flags.emplace_back("-mfma");
#endif
  return flags;
}

llvm::Error compile_into(const compiled_unit& unit, const std::string& source, const std::string& scratch) {
  const std::string translated = scratch + "/translated.cpp", merged = scratch + "/merged.o";
  for (const auto& [path, contents] : embedded_headers)
    if (llvm::Error error = write_file(scratch + "/" + path, contents)) return error;
  if (llvm::Error error = write_file(translated, source)) return error;

  process compiler{.words = {unit.host_compiler}, .capture = true};
  // -O1 takes half the time to compile, and its kernels up to half as long again to run.
  constexpr std::size_t small_source = 96 << 10, large_source = 768 << 10;
  llvm::append_range(compiler.words, host_flags(!unit.device_debug && source.size() < large_source));
  // The watched copies would take twice as long again. The attribute resets the flags above, so it repeats them.
  compiler.words.emplace_back(
      source.size() < small_source
          ? "-DCULPRIT_SIM_WATCHED="
          : R"(-DCULPRIT_SIM_WATCHED=__attribute__((optimize("Og,wrapv,no-strict-aliasing,fp-contract=off,no-math-errno"))))");
  if (unit.is_for_debugger) llvm::append_values(compiler.words, "-g", "-fno-var-tracking");
  llvm::append_values(compiler.words, "-I" + scratch, "-pipe", "-r", "-nostdlib", translated, "-Xlinker", unit.object,
                      "-o", merged);
  llvm::Expected<process_result> result = run_process(compiler);
  if (!result) return result.takeError();
  if (result->status != 0) return failure("its translation did not compile: " + first_error(result->err));
  llvm::Expected<std::string> contents = read_file(merged);
  return contents ? write_file(unit.object, *contents) : contents.takeError();
}

} // namespace

llvm::Expected<std::vector<refusal>> add_device_code(const compiled_unit& unit, const std::string& scratch,
                                                     const services& with) {
  std::vector<refusal> refusals;
  std::string bytes;
  object_facts object;
  if (llvm::Error error = read_file(unit.object).moveInto(bytes)) return error;
  if (llvm::Error error = read_object(bytes).moveInto(object)) return error;
  if (llvm::Error error = refuse_calls(object.undefined, user_files(unit, with.cuda), with).moveInto(refusals))
    return error;
  if (object.ptx.empty()) return refusals;

  translation translated;
  if (llvm::Error error = translate_object(object, unit, with).moveInto(translated)) return error;
  llvm::append_range(refusals, translated.refusals);
  if (refusals.empty())
    if (llvm::Error error = compile_into(unit, translated.source, scratch)) return error;
  return refusals;
}

} // namespace culprit::tool::sim
