#include "runtime/support/log.h"

#include "runtime/support/notices.h"

#include <cstdio>

namespace culprit::runtime {

void log(log_level level, const std::string& text, const std::string& coloured_text) {
  if (!logs(level) || queue_notice(callback_kind::on_log, "culprit: " + text)) return;
  print_on_stderr("culprit: " + (coloured_text.empty() ? text : coloured_text));
}

void print_on_stderr(const std::string& message) { std::fputs((message + "\n").c_str(), stderr); }

} // namespace culprit::runtime
