// The quoting rules here are those that `nvcc --dryrun` shows; NVIDIA documents few of them.
#include "tool/command_line/nvcc_command.h"

#include "tool/support/files.h"
#include "tool/support/shell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

namespace culprit::tool {
namespace {

enum class takes : std::uint8_t {
  nothing,
  value,
  /// Split at commas outside double quotes. A backslash escapes, and the quotes stay.
  list,
  /// Likewise, but a backslash is text and the quotes go.
  paths,
  /// A list that nvcc pastes into a shell command.
  shell_words,
};
using enum takes;

struct option_traits {
  llvm::StringRef name, short_name;
  takes form = nothing;
  phase stops_at = phase::link;
};

/// Every option that takes a value, stops early or is looked at by name, and the flags that `sites` has to accept.
constexpr option_traits options[] = {
    {"compile", "c", nothing, phase::object},
    {"device-c", "dc", nothing, phase::object},
    {"device-w", "dw", nothing, phase::object},
    {"cuda", "cuda", nothing, phase::intermediate},
    {"cubin", "cubin", nothing, phase::intermediate},
    {"fatbin", "fatbin", nothing, phase::intermediate},
    {"ptx", "ptx", nothing, phase::intermediate},
    {"ltoir", "ltoir", nothing, phase::intermediate},
    {"device-link", "dlink", nothing, phase::device_link},
    {"lib", "lib", nothing, phase::archive},
    {"relocatable-link", "r", nothing, phase::archive},
    {"optix-ir", "optix-ir", nothing, phase::other},
    {"preprocess", "E", nothing, phase::other},
    {"generate-dependencies", "M", nothing, phase::other},
    {"generate-nonsystem-dependencies", "MM", nothing, phase::other},
    {"fdevice-syntax-only", "fdevice-syntax-only", nothing, phase::other},
    {"dryrun", "dryrun", nothing, phase::other},
    {"clean-targets", "clean", nothing, phase::other},
    {"list-gpu-code", "code-ls", nothing, phase::other},
    {"list-gpu-arch", "arch-ls", nothing, phase::other},
    {"help", "h", nothing, phase::other},
    {"version", "V", nothing, phase::other},

    {"pre-include", "include", paths},
    {"include-path", "I", paths},
    {"system-include", "isystem", paths},
    {"library-path", "L", paths},
    {"library", "l", paths},
    {"options-file", "optf", paths},
    {"define-macro", "D", list},
    {"undefine-macro", "U", list},
    {"gpu-code", "code", list},
    {"entries", "e", list},
    {"optimization-info", "opt-info", list},
    {"Werror", "Werror", list},
    {"diag-error", "diag-error", list},
    {"diag-suppress", "diag-suppress", list},
    {"diag-warn", "diag-warn", list},
    {"compiler-options", "Xcompiler", shell_words},
    {"linker-options", "Xlinker", shell_words},
    {"archive-options", "Xarchive", shell_words},
    {"ptxas-options", "Xptxas", shell_words},
    {"nvlink-options", "Xnvlink", shell_words},
    {"cudafe-options", "Xcudafe", shell_words},
    {"cicc-options", "Xcicc", shell_words},
    {"fatbin-options", "Xfatbin", shell_words},
    {"run-args", "run-args", shell_words},

    {"output-file", "o", value},
    {"output-directory", "odir", value},
    {"dependency-output", "MF", value},
    {"dependency-target-name", "MT", value},
    {"compiler-bindir", "ccbin", value},
    {"archiver-binary", "arbin", value},
    {"cudart", "cudart", value},
    {"cudadevrt", "cudadevrt", value},
    {"libdevice-directory", "ldir", value},
    {"target-directory", "target-dir", value},
    {"optimize", "O", value},
    {"Ofast-compile", "Ofc", value},
    {"dopt", "dopt", value},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", value},
    {"ftemplate-depth", "ftemplate-depth", value},
    {"x", "x", value},
    {"std", "std", value},
    {"machine", "m", value},
    {"static-global-template-stub", "static-global-template-stub", value},
    {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", value},
    {"threads", "t", value},
    {"split-compile", "split-compile", value},
    {"split-compile-extended", "split-compile-extended", value},
    {"fdevice-time-trace", "fdevice-time-trace", value},
    {"keep-dir", "keep-dir", value},
    {"time", "time", value},
    {"input-drive-prefix", "idp", value},
    {"dependency-drive-prefix", "ddp", value},
    {"drive-prefix", "dp", value},
    {"gpu-architecture", "arch", value},
    {"generate-code", "gencode", value},
    {"relocatable-device-code", "rdc", value},
    {"maxrregcount", "maxrregcount", value},
    {"ftz", "ftz", value},
    {"prec-div", "prec-div", value},
    {"prec-sqrt", "prec-sqrt", value},
    {"fmad", "fmad", value},
    {"default-stream", "default-stream", value},
    {"qpp-config", "qpp-config", value},
    {"host-linker-script", "hls", value},
    {"brief-diagnostics", "brief-diag", value},
    {"jump-table-density", "jtd", value},
    {"device-stack-protector", "device-stack-protector", value},
    {"compress-mode", "compress-mode", value},
    {"frandom-seed", "frandom-seed", value},
    {"sanitize", "sanitize", value},

    {"generate-dependencies-with-compile", "MD"},
    {"generate-nonsystem-dependencies-with-compile", "MMD"},
    {"generate-dependency-targets", "MP"},
    {"link", "link"},
    {"run", "run"},
    {"objdir-as-tempdir", "objtemp"},
    {"allow-unsupported-compiler", "allow-unsupported-compiler"},
    {"profile", "pg"},
    {"debug", "g"},
    {"device-debug", "G"},
    {"generate-line-info", "lineinfo"},
    {"dlink-time-opt", "dlto"},
    {"lto", "lto"},
    {"gen-opt-lto", "gen-opt-lto"},
    {"no-exceptions", "noeh"},
    {"shared", "shared"},
    {"no-host-device-initializer-list", "nohdinitlist"},
    {"no-host-device-move-forward", "nohdmoveforward"},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr"},
    {"extended-lambda", "extended-lambda"},
    {"expt-extended-lambda", "expt-extended-lambda"},
    {"m64", "m64"},
    {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler"},
    {"forward-unknown-to-host-linker", "forward-unknown-to-host-linker"},
    {"forward-unknown-opts", "forward-unknown-opts"},
    {"dont-use-profile", "noprof"},
    {"verbose", "v"},
    {"keep", "keep"},
    {"save-temps", "save-temps"},
    {"no-align-double", "no-align-double"},
    {"no-device-link", "nodlink"},
    {"use_fast_math", "use_fast_math"},
    {"extra-device-vectorization", "extra-device-vectorization"},
    {"disable-warnings", "w"},
    {"keep-device-functions", "keep-device-functions"},
    {"source-in-ptx", "src-in-ptx"},
    {"restrict", "restrict"},
    {"Wreorder", "Wreorder"},
    {"Wdefault-stream-launch", "Wdefault-stream-launch"},
    {"Wmissing-launch-bounds", "Wmissing-launch-bounds"},
    {"Wext-lambda-captures-this", "Wext-lambda-captures-this"},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations"},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets"},
    {"resource-usage", "res-usage"},
    {"extensible-whole-program", "ewp"},
    {"no-compress", "no-compress"},
    {"compile-as-tools-patch", "astoolspatch"},
    {"display-error-number", "err-no"},
    {"no-display-error-number", "no-err-no"},
    {"augment-host-linker-script", "aug-hls"},
    {"relocatable-ptx", "reloc-ptx"},
    {"jobserver", "jobserver"},
};

struct option_match {
  const option_traits* traits = nullptr;
  /// The value, where it is in the same word.
  std::optional<llvm::StringRef> attached;
};

option_match match_option(llvm::StringRef word) {
  const bool is_long = word.starts_with("--");
  const llvm::StringRef body = word.drop_front(is_long ? 2 : 1);
  const auto [key, rest] = body.split('=');
  for (const option_traits& traits : options) {
    if (key != (is_long ? traits.name : traits.short_name)) continue;
    if (key.size() == body.size()) return {&traits, std::nullopt};
    if (traits.form != nothing) return {&traits, rest};
  }
  if (is_long || body.empty()) return {};
  // Only these letters take their value with nothing in between. `-march=...` is the host compiler's.
  const llvm::StringRef letter = body.take_front(), tail = body.drop_front();
  const bool is_number = llvm::all_of(tail, llvm::isDigit);
  if (!llvm::StringRef(is_number ? "IDULlOtm" : "IDULlO").contains(letter)) return {};
  return {llvm::find_if(options, [&](const option_traits& traits) { return traits.short_name == letter; }), tail};
}

word_list split_values(llvm::StringRef text, takes form) {
  if (form == value) return {text.str()};
  word_list items(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && form != paths && i + 1 < text.size()) {
      items.back() += text[++i];
    } else if (text[i] == ',' && !quoted) {
      items.emplace_back();
    } else {
      quoted ^= text[i] == '"';
      if (text[i] != '"' || form != paths) items.back() += text[i];
    }
  }
  llvm::erase(items, "");
  return form == shell_words ? split_shell_words(llvm::join(items, " ")) : items;
}

/// Splits at blanks outside double quotes. An options file loses its quotes and one level of backslashes; the
/// environment's flags keep both.
llvm::Expected<word_list> split_words(llvm::StringRef text, bool is_file, const llvm::Twine& origin) {
  word_list words(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string& word = words.back();
    if (text[i] == '\\' && i + 1 < text.size()) {
      if (!is_file) word += '\\';
      // nvcc unquotes a file's words twice, so a quote needs `\\\"` to last.
      if (text[++i] != '"' || llvm::StringRef(word).ends_with("\\")) word += text[i];
    } else if (llvm::isSpace(text[i]) && !quoted) {
      words.emplace_back();
    } else {
      quoted ^= text[i] == '"';
      if (text[i] != '"' || !is_file) word += text[i];
    }
  }
  if (quoted) return failure(origin + " has a quote that is not closed");
  llvm::erase(words, "");
  return words;
}

class parser {
public:
  parser(compiler_command& command, llvm::StringRef directory) : command_(command), directory_(directory) {}

  llvm::Error add_words(llvm::ArrayRef<std::string> words, bool are_given) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      argument next{argument_kind::other_input, words[i], {}, {words[i]}, std::nullopt};
      if (are_given) next.index = i;
      if (words[i].starts_with('-') && words[i] != "-") {
        auto [traits, attached] = match_option(words[i]);
        next.kind = traits ? argument_kind::option : argument_kind::unknown;
        next.name = traits ? traits->name : "";
        if (traits && traits->form != nothing) {
          if (!attached) {
            if (++i == words.size()) return failure("the option '" + words.back() + "' needs a value");
            next.words.push_back(words[i]);
          }
          next.values = split_values(attached ? *attached : words[i], traits->form);
        }
        if (traits) command_.last_phase = std::max(command_.last_phase, traits->stops_at);
      }
      if (next.kind != argument_kind::option || next.name != "options-file") {
        command_.arguments.push_back(std::move(next));
        continue;
      }
      for (const std::string& path : next.values)
        if (llvm::Error error = add_file(path)) return error;
    }
    return llvm::Error::success();
  }

  llvm::Error add_text(llvm::StringRef text, bool is_file, const llvm::Twine& origin) {
    llvm::Expected<word_list> words = split_words(text, is_file, origin);
    return words ? add_words(*words, false) : words.takeError();
  }

private:
  llvm::Error add_file(const std::string& path) {
    const std::string location = real_path(absolute_path(path, directory_));
    if (llvm::is_contained(open_files_, location)) return failure("the options file '" + path + "' includes itself");
    llvm::Expected<std::string> text = read_file(location);
    if (!text) return failure("bad options file: " + llvm::toString(text.takeError()));
    open_files_.push_back(location);
    llvm::Error error = add_text(*text, true, "the options file '" + path + "'");
    open_files_.pop_back();
    return error;
  }

  compiler_command& command_;
  llvm::StringRef directory_;
  word_list open_files_;
};

} // namespace

nvcc_environment nvcc_environment::of_this_process() {
  return {llvm::sys::Process::GetEnv("NVCC_PREPEND_FLAGS").value_or(""),
          llvm::sys::Process::GetEnv("NVCC_APPEND_FLAGS").value_or("")};
}

llvm::Expected<compiler_command> parse_nvcc_command(llvm::ArrayRef<std::string> words,
                                                    const nvcc_environment& environment, llvm::StringRef directory) {
  compiler_command command;
  command.given = words.vec();
  parser reader(command, directory);
  if (llvm::Error error = reader.add_text(environment.prepend, false, "NVCC_PREPEND_FLAGS")) return error;
  if (llvm::Error error = reader.add_words(words, true)) return error;
  if (llvm::Error error = reader.add_text(environment.append, false, "NVCC_APPEND_FLAGS")) return error;

  // Unlike GCC's, nvcc's -x holds for the inputs before it too.
  const std::string language = command.value("x");
  for (argument& a : command.arguments)
    if (a.is_input()) a.kind = kind_of_input(a.name, language);
  return command;
}

std::string nvcc_list_item(llvm::StringRef text) { return text.contains(',') ? '"' + text.str() + '"' : text.str(); }

std::string nvcc_shell_item(llvm::StringRef text) {
  const bool is_plain = !text.contains(',') && join_shell_words({text.str()}) == text;
  return is_plain ? text.str() : '"' + text.str() + '"';
}

bool nvcc_can_quote(llvm::StringRef text) { return text.find_first_of("'\"\\$`\n") == llvm::StringRef::npos; }

} // namespace culprit::tool
