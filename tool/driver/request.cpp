#include "tool/driver/request.h"

#include "tool/driver/cache.h"
#include "tool/driver/installation.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool {
namespace {

constexpr llvm::StringRef with_value[] = {"-D",      "-U",         "-I",       "-isystem",
                                          "-iquote", "-idirafter", "-include", "-imacros"};

/// Host options that define macros or change the language, and that Clang spells as GCC does.
constexpr llvm::StringRef kept_words[] = {
    "-fopenmp",  "-fexceptions", "-fno-exceptions", "-frtti",   "-fno-rtti", "-pthread",        "-funsigned-char",
    "-fchar8_t", "-fno-char8_t", "-fsigned-char",   "-mfma",    "-mf16c",    "-mbmi",           "-mbmi2",
    "-mpopcnt",  "-mlzcnt",      "-maes",           "-mpclmul", "-mssse3",   "-fms-extensions", "-ffast-math"};
constexpr llvm::StringRef kept_prefixes[] = {
    "-O", "-march=", "-mavx", "-msse", "-stdlib=", "--sysroot=", "-fmacro-prefix-map=", "-ffile-prefix-map="};

void add_option(unit_request& request, llvm::StringRef option, llvm::StringRef value) {
  if (option.size() == 2)
    request.parse_args.push_back((option + value).str());
  else
    llvm::append_values(request.parse_args, option.str(), value.str());
}

void add_host_words(unit_request& request, const word_list& words) {
  for (auto at = words.begin(); at != words.end(); ++at) {
    llvm::StringRef word = *at;
    const auto starts_word = [&](llvm::StringRef prefix) { return word.starts_with(prefix); };
    if (const auto* option = llvm::find_if(with_value, starts_word); option != std::end(with_value)) {
      if (word == "-include-pch") continue;
      if (word != *option)
        add_option(request, *option, word.drop_front(option->size()));
      else if (at + 1 != words.end())
        add_option(request, *option, *++at);
    } else if (word.consume_front("-Wp,")) {
      word_list inner;
      for (const llvm::StringRef item : llvm::split(word, ',')) inner.push_back(item.str());
      add_host_words(request, inner);
    } else if (word.consume_front("-std=") || word.consume_front("-cl-std=")) {
      request.standard = word;
    } else if (word.starts_with("-fopenmp=")) {
      request.parse_args.push_back("-fopenmp");
    } else if (llvm::is_contained(kept_words, word) || llvm::any_of(kept_prefixes, starts_word)) {
      request.parse_args.push_back(*at);
    }
  }
}

} // namespace

unit_request describe_parse(const compiler_command& command) {
  constexpr std::pair<llvm::StringRef, llvm::StringRef> spellings[] = {
      {"define-macro", "-D"},         {"undefine-macro", "-U"},    {"include-path", "-I"},
      {"system-include", "-isystem"}, {"pre-include", "-include"}, {"optimize", "-O"}};

  unit_request request;
  // nvcc puts the host compiler's own words first.
  add_host_words(request, host_words(command));
  for (const argument& a : command.arguments)
    for (const auto& [name, spelling] : spellings)
      if (a.kind == argument_kind::option && a.name == name)
        for (const std::string& value : a.values) add_option(request, spelling, value);

  if (command.has("no-exceptions")) request.parse_args.push_back("-fno-exceptions");
  request.standard = command.value("std", request.standard);
  request.relocatable = command.relocatable();
  request.link_time_optimized = command.optimizes_at_link();
  request.extended_lambda = command.has("extended-lambda") || command.has("expt-extended-lambda");
  request.relaxed_constexpr = command.has("expt-relaxed-constexpr");
  request.device_debug = command.has("device-debug");
  request.per_thread_stream = command.value("default-stream") == "per-thread";
  return request;
}

llvm::Expected<unit_request> make_request(const invocation& call, const std::string& source,
                                          const rewrite_options& options) {
  unit_request request = describe_parse(call.command);
  request.source = source;
  request.directory = call.directory;
  request.options = options;
  request.resource_dir = installation::of_this_process().resource_dir;
  request.include_dir = installation::of_this_process().include_dir;
  request.cache_dir = cache_folder();
  if (is_opencl_source(source)) {
    request.language = dialect::opencl;
    return request;
  }

  llvm::Expected<toolchain> found = discover_toolchain(call);
  if (!found) return found.takeError();
  request.language = call.family == compiler_family::nvcc ? dialect::nvcc : dialect::clang;
  request.cuda = found->cuda;
  request.architectures = found->architectures;
  request.preprocessors = found->preprocessors;
  if (request.standard.empty()) request.standard = found->standard;
  request.host_compiler_stamp = file_stamp(find_program(found->host_compiler).value_or(""));
  request.gcc_install_dir = found->gcc_install_dir;
  return request;
}

bool is_opencl_source(llvm::StringRef path) { return path.ends_with(".cl"); }

} // namespace culprit::tool
