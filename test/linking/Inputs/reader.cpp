// Passes strings to culprit and reads them from it, with whichever C++ library this file is compiled for.
// The macro READER names the function, so that one program can hold several builds of it.
#include <culprit/culprit.h>

#include <cstdio>
#include <cstdlib>

extern "C" void launch(int value);

#define EXPECT(condition) ((condition) ? void(0) : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

static bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

void READER() {
  const std::string label = "a label that is too long to be stored inside a string";
  culprit::configure("check=deferred");
  culprit::with_context(label, [] { launch(12); });
  try {
    culprit::check();
    EXPECT(!"an exception");
  } catch (const culprit::assertion_error& error) {
    const culprit::failure_report& report = error.report();
    EXPECT(has(error.what(), "assertion failed: value < 10"));
    EXPECT(has(error.file(), "failing_kernel.cu") && error.line() == 3);
    EXPECT(error.kernel() == "reject_large_values");
    EXPECT(report.values.size() == 1 && report.values[0].first == "value" && report.values[0].second == "12");
    EXPECT(report.context == std::vector<std::string>{label});
    EXPECT(report.launch && report.launch->line == 6 && report.launch->block.x == 3);
    EXPECT(error.blocks().size() == 2 && error.blocks()[1].threads == 3);
    EXPECT(has(culprit::to_json(report), label.c_str()));
    EXPECT(culprit::last_report().message == report.message);
  }

  try {
    culprit::configure("no_such_option=1");
    EXPECT(!"an exception");
  } catch (const std::exception& error) {
    EXPECT(has(error.what(), "no_such_option"));
  }
  std::puts("read every field");
}
