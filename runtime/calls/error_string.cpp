#include "runtime/calls/error_string.h"

#include "runtime/process/describe.h"
#include "runtime/process/state.h"
#include "runtime/report/call_stack.h"

namespace culprit::runtime {

const char* error_string(int code, const char* text, const void* return_address) {
  thread_state& thread = this_thread();
  if (!thread.handed || thread.handed->report.code != code) return text;
  // A program's own handler may compare the text, or put it on one line.
  if (!function_at(return_address).starts_with("thrust::")) return text;
  // The exception may be from an earlier failure with the same code, so the words claim no more than is known.
  thread.returned_text = text + std::string("; the last failure on this thread was:\n") + thread.handed->report.message;
  return thread.returned_text.c_str();
}

} // namespace culprit::runtime
