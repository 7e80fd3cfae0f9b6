// --bounds holds a pointer to the block that a pool has marked, in stream order.
// RUN: %with_bounds %s -o %t
// RUN: %t
// RUN: env CULPRIT_OPTIONS=devices=2:check=deferred %t a_free_from_another_device_waits_for_its_own
//
// Without --bounds, and without culprit, the marks do nothing.
// RUN: %scenarios %s -o %t.plain
// RUN: %t.plain marks_do_nothing_without_bounds
// RUN: nvcc -I%include -c -x cu %include/culprit/pool.h -o %t.o
#include "bounds_finding.h"

#include <culprit/pool.h>

template <class T> __global__ void poke(T* p, long i, long long cycles = 0) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
  p[i] = 1;
}

SCENARIO(blocks_that_touch) {
  char* arena = on_device<char>(3 << 20);
  const int sizes[] = {400, 7, 1, 512, 40, 2 << 20, 13};
  char* block = arena;
  for (const int size : sizes) culprit::mark_allocated(block, size), block += size;
  block = arena;
  for (const int size : sizes) {
    poke<<<1, 1>>>(block, size - 1);
    poke<<<1, 1>>>(block + size, -size);
    EXPECT_EQ(FINDING(poke<<<1, 1>>>(block, size)), text_of(size) + " of " + text_of(size));
    EXPECT_HAS(culprit::last_report().message, "in a pool's block of");
    if (size > 1) EXPECT_EQ(FINDING(poke<<<1, 1>>>(block + 1, -2)), "-1 of " + text_of(size));
    block += size;
  }
}

SCENARIO(the_rest_of_a_pool_is_held_to_its_allocation) {
  int* arena = on_device<int>(1000);
  culprit::mark_allocated(arena + 100, 400);
  poke<<<1, 1>>>(arena + 200, 799);
  poke<<<1, 1>>>(arena + 100, -100);
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(arena + 300, 700)), "1000 of 1000");
}

SCENARIO(a_freed_block_and_its_reuse) {
  int* arena = on_device<int>(1000);
  culprit::mark_allocated(arena, 400);
  culprit::mark_allocated(arena + 100, 400);
  culprit::mark_freed(arena + 100);
  EXPECT_HAS(MESSAGE(poke<<<1, 1>>>(arena + 100, 0)), "access to freed memory");
  poke<<<1, 1>>>(arena + 100, -1);
  culprit::mark_allocated(arena + 100, 400);
  poke<<<1, 1>>>(arena + 100, 99);
  culprit::mark_freed(arena);
  culprit::mark_freed(arena + 100);
  culprit::mark_allocated(arena, 3000);
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(arena + 100, 650)), "750 of 750");
}

SCENARIO(blocks_go_with_their_allocation) {
  for (int round = 0; round < 3; ++round) {
    char* arena = on_device<char>(100 << 20);
    poke<<<1, 1>>>(arena, 1000);
    culprit::mark_allocated(arena, 10);
    culprit::mark_freed(arena);
    cudaFree(arena);
  }
}

SCENARIO(queued_launches_own_a_block_as_it_was) {
  culprit::configure("check=deferred");
  int *arena = on_device<int>(1000), *other = on_device<int>();
  const auto reuse = [&](long before, long after) {
    culprit::mark_allocated(arena, 400);
    poke<<<1, 1>>>(other, 0, 200000);
    poke<<<1, 1>>>(arena, before);
    culprit::mark_freed(arena);
    culprit::mark_allocated(arena, 40);
    poke<<<1, 1>>>(arena, after);
    culprit::mark_freed(arena);
    culprit::check();
  };
  reuse(99, 9);
  EXPECT_EQ(FINDING(reuse(99, 10)), "10 of 10");
  EXPECT_EQ(FINDING(reuse(100, 9)), "100 of 100");
}

__global__ void wait_and_poke(volatile int* flag, int* p, int i) {
  while (!*flag) {}
  p[i] = 1;
}

SCENARIO(a_launch_that_cannot_end_yet_does_not_hold_up_the_next) {
  culprit::configure("check=deferred");
  int *arena = on_device<int>(1000), *flag = nullptr;
  cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped);
  *flag = 0;
  poke<<<1, 1>>>(arena, 0);
  culprit::mark_allocated(arena, 400);
  wait_and_poke<<<1, 1>>>(flag, arena, 99);
  for (const int size : {10, 200, 5}) {
    culprit::mark_freed(arena);
    culprit::mark_allocated(arena, size * sizeof(int));
    poke<<<1, 1>>>(arena, size - 1);
  }
  *flag = 1;
  culprit::check();
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(arena, 5); culprit::check()), "5 of 5");
}

SCENARIO(many_blocks_that_come_and_go) {
  constexpr int slots = 3000, slot_bytes = 1000;
  char* arena = on_device<char>(slots * slot_bytes);
  std::vector<int> sizes(slots);
  unsigned random = 1;
  const auto below = [&](int limit) { return int((random = random * 1664525 + 1013904223) / 256 % limit); };
  for (int round = 0; round < 60; ++round) {
    int slot = 0;
    for (int change = 0; change < 200; ++change) {
      slot = below(slots);
      culprit::mark_freed(arena + slot * slot_bytes);
      culprit::mark_allocated(arena + slot * slot_bytes, sizes[slot] = below(2) ? slot_bytes : 1 + below(slot_bytes));
    }
    for (const int tried : {slot, below(slots)}) {
      if (!sizes[tried]) continue;
      char* const last = arena + tried * slot_bytes + sizes[tried] - 1;
      poke<<<1, 1>>>(last, 1 - sizes[tried]);
      EXPECT_EQ(FINDING(poke<<<1, 1>>>(last, 1)), text_of(sizes[tried]) + " of " + text_of(sizes[tried]));
    }
  }
}

SCENARIO(managed_memory_can_be_attached_by_its_size) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int* p = managed<int>(1024);
  EXPECT(cudaStreamAttachMemAsync(stream, p, 4096, cudaMemAttachSingle) == cudaSuccess);
  poke<<<1, 1, 0, stream>>>(p, 1023);
}

SCENARIO(large_buffers_go_without_padding_and_are_still_told_apart) {
  std::vector<char*> buffers(160);
  for (char*& buffer : buffers) cudaMalloc(&buffer, 1 << 20);
  int touching = 0;
  for (size_t i = 1; i < buffers.size(); ++i) touching += buffers[i] == buffers[i - 1] + (1 << 20);
  EXPECT(touching >= 70);
  for (char* buffer : {buffers[150], buffers[151]}) {
    poke<<<1, 1>>>(buffer + (1 << 20), -1);
    EXPECT_EQ(FINDING(poke<<<1, 1>>>(buffer, 1 << 20)), "1048576 of 1048576");
  }
}

NAMED_SCENARIO(a_free_from_another_device_waits_for_its_own) {
  int devices = 0;
  cudaGetDeviceCount(&devices);
  cudaSetDevice(devices - 1);
  int *slow = on_device<int>(), *freed = on_device<int>();
  poke<<<1, 1>>>(slow, 0, 200000);
  poke<<<1, 1>>>(freed, 0);
  cudaSetDevice(0);
  cudaFree(freed);
  cudaSetDevice(devices - 1);
  poke<<<1, 1>>>(slow, 0);
  culprit::check();
}

NAMED_SCENARIO(marks_do_nothing_without_bounds) {
  int* arena = managed<int>(100);
  culprit::mark_allocated(arena, 4);
  culprit::mark_freed(arena);
  poke<<<1, 1>>>(arena, 50);
  EXPECT_EQ(arena[50], 1);
}
