// Which launches get the flag cannot_throw (0x1): those that may run under a frame that must not be unwound.
// RUN: %unit_header %s > %t.h
// RUN: %check < %t.h
#include <cstdlib>
#include <functional>
#include <mutex>
#include <pthread.h>
#include <vector>

__global__ void kernel() {}
#define LAUNCH kernel<<<1, 1>>>()

// What is only stored can throw when it is called later.

// CHECK-DAG: launch_site, 0, [[#@LINE+1]],
void stored(int) { LAUNCH; }
// CHECK-DAG: launch_site, 0, [[#@LINE+1]],
void stored_raw() { LAUNCH; }
// CHECK-DAG: launch_site, 0, [[#@LINE+1]],
void bound(long) { LAUNCH; }

/// Keeps a callable behind a trampoline, as a library of Python bindings does.
struct bindings {
  struct entry {
    void* callable;
    int (*run)(entry&, long);
  };
  template <class F> void def(F callable) {
    entries.push_back({new F(callable), [](entry& self, long n) { return (*static_cast<F*>(self.callable))(n), 0; }});
  }
  std::vector<entry> entries;
};

std::function<void(int)> callback;
void (*raw)();
extern "C" void register_module(bindings& module) {
  callback = &stored;
  raw = stored_raw;
  static std::once_flag once;
  std::call_once(once, [] {});
  module.def(&bound);
  // CHECK-DAG: launch_site, 0, [[#@LINE+1]],
  callback = [](int) { LAUNCH; };
  // CHECK-DAG: launch_site, 0, [[#@LINE+1]],
  module.def([](long) { LAUNCH; });
}
// The bindings call one of their own functions from C.
extern "C" void clean_up() {
  bindings own;
  // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
  own.def([](long) { LAUNCH; });
  own.entries[0].run(own.entries[0], 1);
}
void calls_later(bindings& module) { callback(1), raw(), module.entries[0].run(module.entries[0], 1); }

void stores_one_and_calls_another() noexcept {
  // CHECK-DAG: launch_site, 0, [[#@LINE+1]],
  callback = [](int) { LAUNCH; };
  // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
  const std::function<void()> now = [] { LAUNCH; };
  now();
}

// What is called, however indirectly, cannot.

template <class F> void call_quietly(F function) noexcept { function(); }
// CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
void through_a_template() { call_quietly([] { LAUNCH; }); }

// CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
void by_pointer() { LAUNCH; }
// CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
void wrapped(char) { LAUNCH; }
void call(void (*function)()) { function(); }

struct owner {
  // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
  void member(float) { LAUNCH; }
  ~owner() {
    call(by_pointer);
    std::function<void(char)>{wrapped}('a');
    const auto method = &owner::member;
    (this->*method)(1);
    // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
    [](auto) { LAUNCH; }(1);
    static std::once_flag once;
    // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
    std::call_once(once, [] { LAUNCH; });
  }
};

// Code in another unit may call what it is handed.
void elsewhere(const std::function<void(double)>&);
void hands_over_quietly() noexcept {
  // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
  const std::function<void(double)> work = [](double) { LAUNCH; };
  elsewhere(work);
}
// CHECK-DAG: launch_site, 0, [[#@LINE+1]],
void hands_over() { elsewhere([](double) { LAUNCH; }); }

// CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
int compare(const void*, const void*) { return LAUNCH, 0; }
void hands_to_c(int* items, pthread_t* thread) {
  qsort(items, 2, sizeof *items, compare);
  // CHECK-DAG: launch_site, 0x1, [[#@LINE+1]],
  pthread_create(thread, nullptr, [](void* given) { return LAUNCH, given; }, nullptr);
}
