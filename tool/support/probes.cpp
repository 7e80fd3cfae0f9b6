#include "tool/support/probes.h"

#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/Support/Process.h"

#include <unistd.h>

namespace culprit::tool {

llvm::Expected<std::string> ask_compiler(word_list words, llvm::StringRef cache, llvm::StringRef input) {
  const std::optional<std::string> program = find_program(words.front());
  if (!program) return failure("cannot find the compiler '" + words.front() + "'");
  words.front() = *program;

  std::string key = file_stamp(*program) + join_shell_words(words) + '\n' + input.str();
  for (const char* variable : {"PATH", "NVCC_CCBIN", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"})
    key += llvm::sys::Process::GetEnv(variable).value_or("") + '\n';
  // The answer depends on the GPU, and machines that share a home folder, and so the cache, may have different ones.
  if (char host[256] = {}; key.find("native") != std::string::npos && gethostname(host, sizeof host - 1) == 0)
    key += host;
  const std::string entry = (cache + "/probes/" + digest(key)).str();
  if (!cache.empty())
    if (std::optional<std::string> known = read_sealed_file(entry)) return *known;

  llvm::Expected<process_result> done = run_process(
      {.words = words, .unset = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}, .input = input.str(), .capture = true});
  if (!done) return done.takeError();
  const std::string answer = done->out + done->err;
  if (done->status != 0) return failure("'" + *program + "' failed: " + first_error(done->err + done->out));
  if (!cache.empty()) llvm::consumeError(write_sealed_file(entry, answer));
  return answer;
}

} // namespace culprit::tool
