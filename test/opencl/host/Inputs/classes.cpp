// Checks the codes on its command line, and prints the class that catches each, with the report's fields.
#include <culprit/opencl.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <typeinfo>

#ifdef WITH_RUNTIME
extern "C" void culprit_note_failure(const char* bytes, std::size_t size) {
  const culprit::failure_report report = culprit::detail::report_from_bytes(bytes, size);
  std::printf("noted %s %s\n", report.type.c_str(), report.code_name.c_str());
}
#endif

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const int code = std::stoi(argv[i]);
#ifdef __cpp_exceptions
    try {
      culprit::cl::check_build(code, nullptr);
      std::printf("%d passes\n", code);
    } catch (const culprit::error& e) {
      const culprit::failure_report& r = e.report();
      std::printf("%d %s type=%s name=%s backend=%s alive=%d\n%s\n", r.code, typeid(e).name(), r.type.c_str(),
                  r.code_name.c_str(), r.backend.c_str(), static_cast<int>(e.context_alive()), e.what());
    }
#else
    culprit::cl::check(code);
#endif
  }
}
