// What translated device code and the simulator's library agree on.
//
// The tool turns each PTX module into C++ that describes its functions and variables as *symbols* and runs one device
// thread at a time. Whenever a thread needs another (a barrier, a shuffle, a spin loop), it calls the library, which may
// run other threads before it returns. This header is compiled into every user's build, so it includes next to nothing.
#pragma once

#include <cstdint>

namespace culprit::sim {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using f32 = float;
using f64 = double;

constexpr int max_devices = 64;
constexpr u32 warp_size = 32;
/// The most blocks that run at once on a device.
constexpr u32 max_resident_blocks = 128;
/// Everything that the runtime allocates lies in one *arena*, so one test clears an access. An inaccessible margin
/// lies on either side of it.
constexpr u64 arena_size = u64{1} << 36, arena_margin = 2 << 20;
/// The addresses of a block's shared memory. It is larger than that memory, so that `detect=memory` can leave gaps.
constexpr u32 shared_window_size = 256 << 10;
/// A thread's host frames grow down from `thread_context::local`, and its local memory grows up from there.
constexpr u64 host_stack_size = 1 << 20, local_memory_size = 768 << 10;
/// Kept free for one function's own frame and the library calls that it makes.
constexpr u64 host_stack_reserve = 128 << 10;

/// A line of the user's code.
struct user_line {
  const char *file, *source;
  u32 line;
  /// By `// culprit: off`.
  bool is_exempt;
  /// It is where a function starts, and stands for the code that the optimiser has left with no line of its own.
  bool is_whole_function;
  /// The library's to fill in, when a watched access there is first recorded.
  mutable u16 number;
};

/// Null inside a library's function, where `thread_context::caller` stands in.
using location = const user_line*;

/// What is undefined about a value. detect/watch_abi.h says how it is made up.
using taint = u32;

struct extent {
  u32 x, y, z;
};

struct thread_index {
  u32 x, y, z, rank;
};

/// Constant for as long as a block runs.
struct block_context {
  extent block_idx, block_dim, grid_dim;
  /// Distinct among the blocks that run at once on a device.
  u32 slot;
  u32 device;
  u32 dynamic_shared_offset, dynamic_shared_size;
  /// Shared memory past this offset faults.
  u32 shared_limit;
  u64 grid_id;
  /// Negated, because a processor can add into a third register but not subtract.
  u64 minus_arena;
  /// The generic address of shared memory.
  u64 shared;
  /// What a cooperative launch synchronises through, or 0.
  u64 grid_workspace;
  /// By `symbol::slot`.
  const u32* shared_offsets;
  const u8* parameters;
};

/// A kernel's code runs the threads from `index` to `last` in turn. The library pulls `last` in once one has to wait.
struct thread_context {
  const thread_index* index;
  const thread_index* last;
  const block_context* block;
  u64 local;
  /// The end of the local memory that has been used.
  u64 local_peak;
  location caller;
  /// A hash of the calls that the thread is in. Lanes that came by different calls are not converged.
  u64 call_path;
  /// Polls, and laps of loops, left before other threads get a turn.
  s32 patience, laps;

  // Only watched code uses the rest.

  /// Tells the barrier that the thread is coming to from the others in the source.
  u64 barrier_site;
  /// Of the value that the thread gives to a shuffle, and then of the one that it gets.
  taint shuffled;
  /// Some of its local memory, arguments or results hold a taint.
  bool has_private_taints;
};

[[gnu::always_inline]] inline bool is_shared(u64 shared, u64 address) { return address - shared < shared_window_size; }
/// Whether it is in the thread's local memory or its host frames, which hold arguments and results.
[[gnu::always_inline]] inline bool is_local(const thread_context& t, u64 address) {
  return address - (t.local - host_stack_size) < host_stack_size + local_memory_size;
}

enum class symbol_kind : u32 { kernel = 0x51a0c0de, function, global, constant, managed, shared };

struct symbol;

/// A use of another symbol. In a variable, `size` bytes of its address, from byte `first` on, go at `offset`.
struct reference {
  symbol* target;
  u64 offset;
  s64 addend;
  u8 first, size;
  /// The target's address is used for something other than a direct call.
  bool escapes;
};

struct parameter {
  u32 offset, size;
};

template <class T> struct list {
  const T* first;
  u64 count;
  const T* begin() const { return first; }
  const T* end() const { return first + count; }
};

/// A device function pointer is the address of the function's symbol.
struct symbol {
  symbol_kind kind;
  const char* name;
  /// Of a variable, or of a function's local memory.
  u64 size;
  u32 align;
  /// A kernel is `void(thread_context&)`. A function also takes its free local memory, and pointers to its result and
  /// to each argument.
  void (*code)();
  /// The same function, for the option `detect`: it tells the library of each access.
  void (*watched_code)();
  /// A variable's first bytes. The rest are zero.
  list<char> bytes;
  list<reference> references;
  list<parameter> parameters;
  /// From `__launch_bounds__`, or 0.
  u32 max_threads;
  bool calls_pointers;
  /// Of a function that cannot run: what it needs, completing "the simulator does not support ...", and where.
  const char* unsupported;
  location unsupported_at;

  /// The library's to fill in: a shared variable's number, and any other variable's address on each device.
  u32 slot;
  u64 address[max_devices];
};

/// FNV-1a.
inline u64 fingerprint(const void* data, u64 size) {
  u64 hash = 0xcbf29ce484222325;
  for (u64 i = 0; i < size; ++i) hash = (hash ^ static_cast<const u8*>(data)[i]) * 0x100000001b3;
  return hash;
}

/// The bytes in a fat binary, from its header.
inline u64 fat_binary_size(const void* start) {
  struct {
    u32 magic;
    u16 version, size;
    u64 contents_size;
  } header;
  __builtin_memcpy(&header, start, sizeof header);
  return header.size + header.contents_size;
}

/// Pairs a translation with the fat binary that nvcc's own start-up code registers.
inline u64 fat_binary_fingerprint(const void* start) { return fingerprint(start, fat_binary_size(start)); }

/// To be called before the fat binary is registered. Each library defines it only for its own major version of CUDA, so an
/// object that was compiled with another does not link.
template <int CudaMajor> void add_translation_for_cuda(u64 fat_binary, list<symbol*> symbols);

/// Returns if the thread may access these bytes, which are misaligned or outside the arena.
[[gnu::cold]] void check_access(thread_context& t, u64 address, u32 size, location where);
[[noreturn, gnu::cold]] void bad_shared_access(thread_context& t, u32 offset, u32 size, location where);
[[noreturn, gnu::cold]] void bad_call(thread_context& t, u64 address, location where);
[[noreturn, gnu::cold]] void overflow_stack(thread_context& t, location where);
[[noreturn, gnu::cold]] void call_unsupported(thread_context& t, const symbol& function);
[[noreturn, gnu::cold]] void trap(thread_context& t);
[[noreturn]] void exit_thread(thread_context& t);
bool is_constant(const thread_context& t, u64 address);

/// The thread has seen `value` at `address`, and may be waiting for it to change. The first call is for when its
/// patience has run out; the second always gives the others a turn.
void lose_patience(thread_context& t, u64 address, u64 value, location where);
void take_turns(thread_context& t, u64 address, u64 value, location where);
/// The thread has gone round a loop many times.
[[gnu::cold]] void preempt(thread_context& t, location where);
/// The thread has failed, and waits for the host's verdict. Its whole grid pauses, so that how long the host takes
/// changes nothing in the run.
void hold_grid(thread_context& t, location where);
u64 read_clock(thread_context& t, location where);
void sleep_for(thread_context& t, u32 nanoseconds, location where);

/// `threads` is 0 for the whole block. Returns how many of those that met passed true.
u32 block_barrier(thread_context& t, u32 id, u32 threads, bool vote, location where);
void warp_barrier(thread_context& t, u32 mask, location where);
u32 warp_ballot(thread_context& t, u32 mask, bool vote, location where);
u32 warp_shuffle(thread_context& t, u32 mask, u32 value, u32 source_lane, location where);
/// The lanes that passed the same value.
u32 warp_match(thread_context& t, u32 mask, u64 value, location where);
/// The lanes that reach `site` together.
u32 active_lanes(thread_context& t, const void* site);

s32 device_printf(thread_context& t, u64 format, u64 arguments);
u64 device_malloc(thread_context& t, u64 size);
void device_free(thread_context& t, u64 address);
[[noreturn]] void fail_assertion(thread_context& t, u64 condition, u64 file, u32 line, u64 function);

/// The calls of the device runtime that the simulator has. In PTX, each name follows `__cudaCDP2`.
#define CULPRIT_SIM_DEVICE_CALLS(X)                                                                                    \
  X(GetParameterBufferV2)                                                                                              \
  X(LaunchDeviceV2)                                                                                                    \
  X(GetLastError)                                                                                                      \
  X(PeekAtLastError)                                                                                                   \
  X(GetErrorName)                                                                                                      \
  X(GetErrorString)                                                                                                    \
  X(StreamCreateWithFlags) X(StreamDestroy) X(Malloc) X(Free) X(MemcpyAsync) X(MemsetAsync) X(GetDevice)
enum class device_call : u8 {
#define CULPRIT_SIM_ENUMERATOR(name) name,
  CULPRIT_SIM_DEVICE_CALLS(CULPRIT_SIM_ENUMERATOR) // NOLINT(readability-identifier-naming)
#undef CULPRIT_SIM_ENUMERATOR
};
void call_device_runtime(thread_context& t, device_call which, u8* result, u8* const* arguments);

/// A layered image has its layer as the first coordinate.
enum class image_shape : u8 { line, plane, volume, cube, layered_line, layered_plane, layered_cube };
/// The bits of an access's coordinates, or of a texel's channels.
struct four_words {
  u32 word[4];
};
enum class surface_boundary : u8 { trap, clamp, zero };

/// The coordinates are floats.
four_words sample_texture(thread_context& t, u64 handle, image_shape shape, four_words at, location where);
/// The coordinates are integers.
four_words fetch_texel(thread_context& t, u64 handle, image_shape shape, four_words at, location where);
/// One channel of the four texels that sample_texture() would blend.
four_words gather_texels(thread_context& t, u64 handle, image_shape shape, four_words at, u32 channel, location where);
/// Null if the access is out of range and has no effect.
u8* surface_bytes(thread_context& t, u64 handle, image_shape shape, four_words at, u32 size, surface_boundary boundary,
                  location where);

enum class rounding : u8 { rn, rz, rm, rp };
enum class rounded_op : u8 { add, sub, mul, fma, div, rcp, sqrt };

f32 rounded(rounded_op op, rounding mode, f32 a, f32 b = 0, f32 c = 0);
f64 rounded(rounded_op op, rounding mode, f64 a, f64 b = 0, f64 c = 0);
f32 round_to_f32(long double value, rounding mode);
f64 round_to_f64(long double value, rounding mode);
u16 round_to_f16(f64 value, rounding mode);
f64 from_f16(u16 bits);

} // namespace culprit::sim
