// What the shims of one binary, which is a program or a shared library, hand to the engine. With culprit/detail/abi.h it makes
// up the engine's C interface, and culprit_interface_version covers it too.
#pragma once

#include "common/calls.h"

#include "culprit/detail/abi.h"

#include <cstdint>
#include <cuda_runtime_api.h>
#include <type_traits>

// CUDA 12's header renames it.
#undef cudaGetDeviceProperties

extern "C" {

/// A CUDA context, as its back end names it.
struct culprit_context {
  /// Never used again in the process, not even after a reset.
  std::uint64_t id;
  void* handle;
  int device;
};

struct culprit_cudart;

/// An allocation, as the driver describes it. All zero for an address that is in none.
struct culprit_region {
  /// Never used again in the process.
  std::uint64_t id;
  std::uint64_t base, size;
  /// A program may not step from it into the next, as it may in a range that it has mapped or pinned for itself.
  bool is_one_object;
  /// It is freed in stream order.
  bool is_pooled;
};

/// The options that only the simulator has.
struct culprit_simulator_options {
  std::uint64_t seed;
  int devices;
  /// culprit::detector's bits.
  unsigned detectors;
  std::uint64_t shadow_limit_mib;
};

/// A fault that the simulator has found under the option `detect`. It sends one as a failed thread sends a record. That record's
/// site is 0, and its first operand is the address of this, which is never freed.
struct culprit_finding {
  /// A culprit::detector.
  unsigned detector;
  /// The kernel's host function, or null for one that the device launched.
  const void* kernel;
  /// No text is null, and one that is not known is empty. `details` has a line for each.
  const char *file, *source, *headline, *details, *hint;
  unsigned line;

  bool has_other;
  const char* other_file;
  unsigned other_line, other_block[3], other_thread[3];

  /// As a bounds_error has them. The alignment is 0 unless the access was misaligned.
  std::int64_t index, extent;
  std::uint64_t alignment;
};

/// What the engine needs of a GPU that cudart cannot give. The engine has one for NVIDIA's driver, and the simulator brings
/// its own.
struct culprit_backend {
  /// The id of the calling thread's context, or 0 if it has none that works.
  std::uint64_t (*current_id)();
  /// Returns false if the thread has no context, or one that was destroyed. Of one that has died, only `handle` is known.
  bool (*describe_current)(culprit_context* context);
  /// Whether the current context is its device's primary one, whose handle stays valid for good.
  bool (*is_primary)();
  /// Whether `pinned`, which some context has pinned, still is. It is not once that context has been destroyed or reset.
  bool (*is_still_pinned)(const void* pinned);
  /// Makes `context` current on this thread, until leave() is given what this returned.
  std::intptr_t (*enter)(const culprit_context* context);
  void (*leave)(std::intptr_t previous);

  /// Loads the engine's own kernels into the current context, and returns what the next three take. They return false if
  /// they cannot launch. gpu/own_kernels.cu says what each does.
  void* (*load_kernels)();
  bool (*launch_stamp)(void* kernels, cudaStream_t stream, std::uint64_t* stamp);
  bool (*launch_gate)(void* kernels, cudaStream_t stream, const std::uint32_t* word, std::uint32_t closed);
  bool (*launch_trap)(void* kernels, cudaStream_t stream);

  culprit_region (*describe_address)(std::uint64_t address);
  /// For an address that is in no allocation: whether it is memory of the host's, which `device` cannot reach.
  bool (*is_only_the_hosts)(std::uint64_t address, int device);
  /// The size of a parameter of the kernel that `cudart` knows by `host_function`. 0 past the last, or if it cannot be told.
  std::size_t (*parameter_size)(const culprit_cudart* cudart, const void* host_function, std::size_t index);

  /// Lines that say what ended a device's context, or null.
  const char* (*describe_fault)(int device);
  void (*configure)(const culprit_simulator_options* options);
  /// Takes the current context's detail::device_state, through which to send findings. Null if it finds none.
  void (*send_findings_through)(void* state);
  /// Whether code can wait for a kernel without going through a shim, as code that uses NVIDIA's driver API can.
  bool has_other_ways_to_wait;
  /// Whether kernels run only while the host waits for them. Then a wait at exit must not give up.
  bool runs_while_waited_for;
  /// The back end's own, for its other copies in the process.
  const void* shared;
};

/// One copy of cudart.
struct culprit_cudart {
#define CULPRIT_CUDART(name, ...) std::add_pointer_t<__VA_ARGS__> name;
#include "runtime/interface/cudart.def"
#undef CULPRIT_CUDART
  /// Null for NVIDIA's driver.
  const culprit_backend* backend;
  /// Its callers are prebuilt libraries whose imports the engine has redirected, not a binary that links the runtime.
  bool is_redirected;
};

/// A process may hold the shared cudart of CUDA 12 and that of 13.
enum { culprit_shared_cudart_count = 2 };

/// A shim that can take the place of a prebuilt library's import from a shared cudart. Each array is by shared cudart.
struct culprit_import_shim {
  const char* symbol;
  void* shim[culprit_shared_cudart_count];
  /// Where the shim looks for the function to call.
  void** real;
};

struct culprit_binary {
  const culprit_cudart* cudart;
  const culprit_import_shim* import_shims;
  std::size_t import_shim_count;
  /// The tables that the import shims pass in, one for each shared cudart. The engine fills them.
  culprit_cudart* shared_cudarts;
};

/// One call of cudart. Its row of common/calls.def fills in the fields that its effect needs.
struct culprit_call {
  const culprit_cudart* cudart;
  const char* name;
  culprit::call_effect effect;
  /// The null stream means the calling thread's own, not the legacy stream.
  bool is_per_thread;
  /// Makes the call itself, with any changes to the fields that its row passes on.
  cudaError_t (*invoke)(culprit_call* call);
  void* invoke_state;
  const void* return_address;

  cudaStream_t stream;
  cudaEvent_t event, second_event;
  /// Where the call stores the handle or the memory that it makes.
  void** result;
  unsigned flags;
  /// It returns at once, with cudaErrorNotReady if the work has not ended.
  bool is_query;

  /// A kernel: its host function or its handle, and how it is launched.
  const void* function;
  dim3 grid, block;
  void** arguments;
  std::size_t shared_bytes;
  /// The symbol of a kernel that is being registered, or of a function that is wanted from the driver.
  const char* symbol;

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaHostFn_t host_function;
  cudaStreamCallback_t callback;
  void* host_data;

  /// A copy, a fill or a free. A null pointer stands for an array or a symbol.
  const void *to, *from;
  std::size_t bytes;
  cudaMemcpyKind kind;
  /// The bytes are contiguous at both ends.
  bool is_linear;
  int peer_devices[2];

  /// An allocation of rows. The last is where cudaMalloc3D stores the height.
  cudaExtent extent;
  std::size_t *pitch, *stored_height;
};

} // extern "C"
