// The simulated device: compute capability 7.5, with few multiprocessors so that grids sized from them stay small.
#pragma once

#include "runtime/sim/abi.h"

namespace culprit::sim::hardware {

constexpr int major = 7, minor = 5;
constexpr u64 memory = u64{2} << 30, constant_memory = 64 << 10;
constexpr u32 max_threads = 1024;
constexpr extent max_block{1024, 1024, 64}, max_grid{0x7fffffff, 65535, 65535};
constexpr u32 default_shared = 48 << 10, max_shared = 64 << 10;
constexpr u32 multiprocessors = 8, blocks_per_multiprocessor = 16, threads_per_multiprocessor = 1024;
constexpr u32 registers = 64 << 10;
constexpr u32 barriers = 16;
constexpr u64 allocation_alignment = 512, texture_pitch_alignment = 32;
constexpr int max_texture_width = 1 << 17, max_texture_height = 1 << 16, max_texture_depth = 1 << 14,
              max_texture_layers = 2048;
constexpr int max_linear_texture_width = 1 << 28;
constexpr int least_priority = 0, greatest_priority = -5;
/// A cycle is a nanosecond, so the clock and the global timer are one counter.
constexpr int clock_khz = 1000000;

static_assert(multiprocessors * blocks_per_multiprocessor <= max_resident_blocks);

constexpr u64 round_up(u64 value, u64 multiple) { return (value + multiple - 1) / multiple * multiple; }

} // namespace culprit::sim::hardware
