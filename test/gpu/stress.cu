// Each of many failures goes to exactly the waits that cover it, and memory stays flat.
// The arguments are the number of failures, and the seconds after which the program gives up.
// CUDA reports the whole device's memory, so no other process may start to use the GPU meanwhile.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t 100000 300 | %check -DFAILURES=100000
// RUN: env CULPRIT_OPTIONS=log=silent:check=sync %t 20000 120 | %check -DFAILURES=20000
// CHECK: 16 threads, [[FAILURES]] of [[FAILURES]] failures reached their launcher, 0 violations
// CHECK-NEXT: memory stayed flat
#include "Inputs/stress.h"

#include <fstream>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>

__global__ void store_ticket(int* cell, int ticket) { *cell = ticket; }

__global__ void serve_stored(const int* cell) {
  const int ticket = *cell;
  assert(ticket < 0);
}

/// Replays a graph of its own, which reads the ticket from memory.
submitter new_graph_replayer() {
  int* cell = nullptr;
  cudaMalloc(&cell, sizeof *cell);
  const cudaStream_t capturing = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal);
  serve_stored<<<2, 8, 0, capturing>>>(cell);
  cudaStreamEndCapture(capturing, &graph);
  cudaGraphInstantiate(&replay, graph);
  return [=](cudaStream_t stream, int ticket) {
    store_ticket<<<1, 1, 0, stream>>>(cell, ticket);
    cudaGraphLaunch(replay, stream);
  };
}

struct serve_element {
  int ticket;
  __device__ void operator()(int) const { assert(ticket < 0); }
};

/// for_each_n allocates nothing, and waits for its stream. Thrust was not rewritten, so it gets only the code.
void run_thrust(cudaStream_t stream, int ticket) {
  try {
    thrust::for_each_n(thrust::cuda::par.on(stream), thrust::counting_iterator<int>(0), 16, serve_element{ticket});
  } catch (const thrust::system_error& error) {
    if (error.code().value() != cudaErrorAssert) throw;
    throw culprit::assertion_error(std::make_shared<culprit::failure_report>(culprit::last_report()));
  }
  if (ticket != no_ticket) throw std::logic_error("because Thrust succeeded over ticket " + std::to_string(ticket));
}

struct memory_use {
  long resident_kib = 0, device_kib = 0;
};

memory_use measure_memory() {
  long pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  size_t free_bytes = 0, total_bytes = 0;
  cudaMemGetInfo(&free_bytes, &total_bytes);
  return {resident_pages * (sysconf(_SC_PAGESIZE) / 1024), static_cast<long>((total_bytes - free_bytes) / 1024)};
}

/// The limits are room for malloc's arenas, and for one more of the driver's blocks.
bool check_flat(const memory_use& early, const memory_use& late) {
  const long resident = late.resident_kib - early.resident_kib, device = late.device_kib - early.device_kib;
  const bool is_flat = early.resident_kib > 0 && resident <= 8 * 1024 && device <= 2 * 1024;
  std::printf("memory %s: %+ld KiB resident, from %ld, and %+ld KiB on the device\n", is_flat ? "stayed flat" : "grew",
              resident, early.resident_kib, device);
  return is_flat;
}

int main(int argc, char** argv) {
  if (argc != 3) return std::fprintf(stderr, "usage: %s FAILURES SECONDS\n", argv[0]), 2;
  const int failures = std::stoi(argv[1]);
  stress_test test(failures);
  // Violations name these threads by number: 0 to 3 have private streams, 4 to 7 share one, and 8 to 11 are the pairs.
  for (int i = 0; i < 4; ++i) test.add_stream(1);
  test.add_stream(4);
  for (int i = 0; i < 2; ++i) test.add_pair();
  for (int i = 0; i < 2; ++i) test.add_stream(1, new_graph_replayer());
  for (int i = 0; i < 2; ++i) test.add_stream(1, run_thrust);

  // Both are measured while all threads live, so that what the runtime keeps for each thread counts too.
  memory_use early, late;
  test.before_failure = [&](int ticket) {
    if (ticket == failures / 5) early = measure_memory();
    if (ticket == failures - 1) late = measure_memory();
  };
  const bool was_delivered = test.run(std::stoi(argv[2]));
  return check_flat(early, late) && was_delivered ? 0 : 1;
}
