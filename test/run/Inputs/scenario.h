// Lets one program hold many scenarios, since a build costs far more than a run.
//
// `program NAME` runs one scenario. `program` runs each SCENARIO in a process of its own, and fails if any does.
// A NAMED_SCENARIO is only run by name: it needs an environment, or has its output or exit status checked.
#pragma once

#include <culprit/culprit.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <typeinfo>
#include <unistd.h>

struct scenario {
  scenario(const char* name, void (*body)(), bool runs_by_default)
      : name(name), body(body), by_default(runs_by_default) {
    all().push_back(this);
  }
  static std::vector<scenario*>& all() {
    static std::vector<scenario*> list;
    return list;
  }
  const char* name;
  void (*body)();
  bool by_default;
};

#define DEFINE_SCENARIO(name, by_default)                                                                              \
  static void scenario_##name();                                                                                       \
  static scenario entry_##name(#name, scenario_##name, by_default);                                                    \
  static void scenario_##name()
#define SCENARIO(name) DEFINE_SCENARIO(name, true)
#define NAMED_SCENARIO(name) DEFINE_SCENARIO(name, false)

[[noreturn]] inline void give_up(int line, const std::string& why) {
  std::fprintf(stderr, "FAILED at line %d: %s\nlast report: %s\n", line, why.c_str(),
               culprit::to_json(culprit::last_report()).c_str());
  _exit(99);
}

inline std::string text_of(const std::string& text) { return text; }
inline std::string text_of(long long number) { return std::to_string(number); }
inline std::string text_of(const culprit::index3& index) {
  return text_of(index.x) + "," + text_of(index.y) + "," + text_of(index.z);
}
template <class T> std::string text_of(const culprit::known<T>& fact) { return fact ? text_of(*fact) : "unknown"; }
inline std::string text_of(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}
inline std::string text_of(const std::vector<std::pair<std::string, std::string>>& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ", ") + value.first + "=" + value.second;
  return text;
}

inline void expect_equal(const std::string& got, const std::string& wanted, int line) {
  if (got != wanted) give_up(line, "expected '" + wanted + "', got '" + got + "'");
}
inline void expect_part(const std::string& text, const std::string& part, int line) {
  if (text.find(part) == std::string::npos) give_up(line, "expected '" + part + "' in '" + text + "'");
}

/// The text of the line that `place` has the file and line of.
template <class Place> std::string source_at(const Place& place) {
  char text[512] = "";
  if (FILE* file = std::fopen(place.file.c_str(), "r")) {
    for (unsigned line = 0; line < place.line; ++line)
      if (!std::fgets(text, sizeof text, file)) text[0] = 0;
    std::fclose(file);
  }
  return text;
}

#define EXPECT(...) ((__VA_ARGS__) ? void(0) : give_up(__LINE__, #__VA_ARGS__))
#define EXPECT_EQ(got, wanted) expect_equal(text_of(got), text_of(wanted), __LINE__)
#define EXPECT_HAS(text, part) expect_part(text, part, __LINE__)
#define EXPECT_AT(place, part) expect_part(source_at(place), part, __LINE__)

#ifdef __cpp_exceptions
/// What `body` throws, which must be exactly an Error.
template <class Error, class Body> Error thrown_by(Body body, int line = __builtin_LINE()) {
  try {
    body();
  } catch (const Error& error) {
    expect_equal(typeid(error).name(), typeid(Error).name(), line);
    return error;
  } catch (const std::exception& other) {
    give_up(line, std::string("another exception was thrown: ") + other.what());
  }
  give_up(line, "nothing was thrown");
}
#define THROWN(type, ...) thrown_by<type>([&] { __VA_ARGS__; }, __LINE__)
/// The report of the culprit::`type` that the statements raise.
#define RAISED(type, ...) culprit::failure_report(THROWN(culprit::type, __VA_ARGS__).report())
#endif

template <class T> T* managed(size_t count = 1) {
  T* memory = nullptr;
  EXPECT(cudaMallocManaged(&memory, count * sizeof(T)) == cudaSuccess);
  std::memset(static_cast<void*>(memory), 0, count * sizeof(T));
  return memory;
}

template <class T> T* on_device(size_t count = 1) {
  T* memory = nullptr;
  EXPECT(cudaMalloc(&memory, count * sizeof(T)) == cudaSuccess);
  EXPECT(cudaMemset(memory, 0, count * sizeof(T)) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
  return memory;
}

inline bool passes_alone(char* program, const char* name) {
  const pid_t child = fork();
  if (child == 0) _exit(execl(program, program, name, static_cast<char*>(nullptr)));
  int status = -1;
  waitpid(child, &status, 0);
  std::printf("%s: %s\n", status == 0 ? "passed" : "FAILED", name);
  return status == 0;
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int run = 0, failed = 0;
  for (const scenario* each : scenario::all()) {
    if (argc > 1 ? std::strcmp(each->name, argv[1]) != 0 : !each->by_default) continue;
    ++run;
    if (argc > 1)
      each->body();
    else
      failed += !passes_alone(argv[0], each->name);
  }
  if (run == 0) give_up(__LINE__, "no such scenario");
  return failed ? 98 : 0;
}
