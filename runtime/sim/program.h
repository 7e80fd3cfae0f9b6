// The program's kernels and variables: what was translated, what the host calls them, and where they are on each device.
#pragma once

#include "runtime/sim/memory.h"

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace culprit::sim {

struct kernel {
  /// Null if the kernel's unit was not built for the simulator.
  symbol* code = nullptr;
  const char* mangled_name = "";

  /// Known once it is loaded.
  u32 static_shared = 0;
  u64 constant_size = 0;
  std::vector<u32> shared_offsets;
  std::vector<const symbol*> shared_variables;
  /// The kernel, or a function that it calls by name, if the simulator cannot run that.
  const symbol* unsupported = nullptr;
  bool was_refused = false;

  struct on_device {
    bool is_loaded = false;
    /// -1 for the default.
    int max_dynamic_shared = -1, carveout = -1;
  } devices[max_devices];

  u32 parameter_bytes() const;
  u32 max_threads() const;
  u32 max_dynamic_shared(int device) const;
  /// How many such blocks fit on a multiprocessor.
  u32 occupancy(u32 threads, u64 dynamic_shared) const;
  std::string name() const;
};

struct launch_shape {
  extent grid, block;
  u32 dynamic_shared = 0;
  bool is_cooperative = false;
};

inline u64 volume(extent size) { return u64{size.x} * size.y * size.z; }

/// A launch whose kernel is loaded, and whose shape is within its limits.
struct kernel_launch {
  const kernel* code = nullptr;
  /// Null if the device made the launch.
  const void* stub = nullptr;
  launch_shape shape{};
  std::vector<u8> parameters = {};
  /// A graph's node keeps one for all its replays. Otherwise it is 0 until the launch is queued.
  u64 grid_id = 0;
};

std::string demangle(const char* name);

struct translated_unit {
  u64 fingerprint = 0;
  list<symbol*> symbols{};
  bool is_claimed = false;

  symbol* find(std::string_view name) const;
};

class program {
public:
  explicit program(address_space& memory) : memory_(memory) {}

  void add_translation(u64 fingerprint, list<symbol*> symbols) { units_.push_back({fingerprint, symbols}); }
  /// The translation of a fat binary. One with no symbols if there is none.
  translated_unit& claim(u64 fingerprint);

  void add_kernel(const void* stub, const translated_unit& unit, const char* name);
  void add_variable(const void* shadow, symbol* variable);
  /// By its host stub, or by its `cudaKernel_t`, which is the same address.
  kernel* find_kernel(const void* stub);
  /// For a launch on the device, which names a kernel by its symbol.
  kernel& kernel_of(symbol& code);
  symbol* find_variable(const void* shadow) const;

  /// Gives all that the kernel can reach its place on the device. False if there is no room.
  bool load(kernel& target, int device);
  /// The variable's address, after initialising it if need be. 0 if there is no room.
  u64 place(symbol& variable, int device);
  /// Forgets what was loaded and placed. The memory is the caller's to release.
  void unload(int device);

private:
  std::vector<symbol*> reachable_from(symbol& start) const;

  address_space& memory_;
  std::list<translated_unit> units_;
  std::unordered_map<const void*, kernel> kernels_;
  std::unordered_map<const void*, symbol*> variables_;
  u32 shared_slots_ = 0;
};

} // namespace culprit::sim
