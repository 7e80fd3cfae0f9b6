// Baseline: asserts in the manner of PyTorch's device-side assertions. Every kernel takes a log in managed memory and
// its launch's number; a failing thread copies its strings into the log; the host lists launches under a lock.
#pragma once

#include <array>
#include <mutex>

struct failed_assert {
  static constexpr int text_size = 512;
  char condition[text_size], file[text_size], function[text_size];
  int line;
  unsigned launch;
  uint3 block, thread;
};

struct assert_log {
  static constexpr int capacity = 10;
  int count;
  failed_assert entries[capacity];
};

#define CHECK_PARAMS , assert_log *failure_log, unsigned launch_number
#define CHECK_ARGS , failure_log, launch_number
#define CHECK_MEMBERS                                                                                                  \
  assert_log* failure_log;                                                                                             \
  unsigned launch_number;
#define CHECK_LAUNCH_ARGS(check) , check.log(), check.number()

__device__ inline void copy_text(char* to, const char* from) {
  int i = 0;
  for (; i < failed_assert::text_size - 1 && from[i] != '\0'; ++i) to[i] = from[i];
  to[i] = '\0';
}

__device__ inline void log_and_leave(const char* condition, const char* file, const char* function,
                                     int line CHECK_PARAMS) {
  const int slot = atomicAdd(&failure_log->count, 1);
  if (slot < assert_log::capacity) {
    failed_assert& entry = failure_log->entries[slot];
    copy_text(entry.condition, condition);
    copy_text(entry.file, file);
    copy_text(entry.function, function);
    entry.line = line;
    entry.launch = launch_number;
    entry.block = blockIdx;
    entry.thread = threadIdx;
  }
  // PyTorch's macro returns, which an accessor that yields a reference cannot do.
  asm volatile("exit;");
  __builtin_unreachable();
}

#undef assert
#define assert(condition) ((condition) ? (void)0 : log_and_leave(#condition, __FILE__, __func__, __LINE__ CHECK_ARGS))

class launch_check {
public:
  launch_check(dim3, cudaStream_t stream, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    int device = 0;
    require(cudaGetDevice(&device));
    registry& all = launches();
    const std::lock_guard<std::mutex> lock(all.mutex);
    number_ = all.next++;
    all.recent[number_ % all.recent.size()] = {file, line, device, stream};
  }

  assert_log* log() const { return launches().log; }
  unsigned number() const { return number_; }

  void finish() const {
    require(cudaGetLastError());
    if (log()->count != 0) throw std::runtime_error(log()->entries[0].condition);
  }

private:
  struct launch {
    const char* file;
    int line, device;
    cudaStream_t stream;
  };

  struct registry {
    std::mutex mutex;
    std::array<launch, 1024> recent{};
    unsigned next = 0;
    assert_log* log = nullptr;

    registry() {
      require(cudaMallocManaged(&log, sizeof *log));
      log->count = 0;
    }
  };

  static registry& launches() {
    static registry instance;
    return instance;
  }

  unsigned number_;
};
