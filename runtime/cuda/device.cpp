#include "runtime/cuda/device.h"

#include "runtime/core/report.h"
#include "runtime/core/shared.h"
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/thread.h"
#include "runtime/cuda/watchdog.h"

#include <cstring>
#include <sys/mman.h>

namespace culprit::runtime {
namespace {

using detail::device_state;

/// A unit's symbols are known only to the cudart of the object that it was linked into, so each brings its own setter.
struct bindable_unit {
  const detail::unit_info* info;
  cudaError_t (*set_symbol)(const void* symbol, const void* const& value, cudaStream_t stream);
};

struct unit_list {
  std::mutex mutex;
  std::vector<bindable_unit> units;
  std::atomic<bool> checks_bounds = false;
};

unit_list& unit_registry() { return shared<unit_list, shared_slot::units>(); }

cudaError_t set_symbol(const void* symbol, const void* const& value, cudaStream_t stream) {
  const quiet_calls quiet;
  return cudaMemcpyToSymbolAsync(symbol, &value, sizeof value, 0, cudaMemcpyHostToDevice, stream);
}

cudaError_t create_state(device& target) {
  if (!target.spare) {
    void* pages = mmap(nullptr, sizeof(pinned_memory), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
    target.spare = static_cast<pinned_memory*>(pages);
  }
  // Streams of another priority have hardware queues of their own, so this one is not stuck behind a kernel that is.
  int least = 0, greatest = 0;
  cudaError_t status = cudaDeviceGetStreamPriorityRange(&least, &greatest);
  if (!status && !target.stream) status = cudaStreamCreateWithPriority(&target.stream, cudaStreamNonBlocking, greatest);
  if (!status && !target.state)
    status = __real_cudaMalloc(reinterpret_cast<void**>(&target.state), sizeof(device_state));
  if (!status) status = cudaHostRegister(target.spare, sizeof(pinned_memory), cudaHostRegisterMapped);
  detail::device_control control{0, 0, detail::entry_count, options().stop == stop_mode::trap, nullptr, 0};
  if (!status) status = cudaHostGetDevicePointer(reinterpret_cast<void**>(&control.host), &target.spare->page, 0);
  if (status) return status;

  // A memset is a kernel, which could not start while another fills the GPU.
  std::memset(target.spare, 0, sizeof(pinned_memory));
  auto* const bytes = reinterpret_cast<unsigned char*>(target.state);
  constexpr size_t to_clear = offsetof(device_state, entries), step = sizeof(pinned_memory);
  for (size_t at = 0; at < to_clear && !status; at += step)
    status = __real_cudaMemcpyAsync(bytes + at, target.spare, std::min(step, to_clear - at), cudaMemcpyHostToDevice,
                                    target.stream);
  if (!status) status = __real_cudaMemcpyAsync(bytes, &control, sizeof control, cudaMemcpyHostToDevice, target.stream);
  if (!status) status = __real_cudaStreamSynchronize(target.stream);
  if (status) return status;
  target.kernels.load();
  target.pinned_on_device = reinterpret_cast<pinned_memory*>(control.host);
  target.pinned = target.spare;
  return cudaSuccess;
}

} // namespace

device_table::device_table() {
  for (int i = 0; i < max_devices; ++i) all[i].ordinal = i;
}

device_table& devices() { return shared<device_table, shared_slot::devices>(); }

int current_device() {
  std::atomic<int>& count = devices().count;
  if (count.load(std::memory_order_relaxed) == 1) [[likely]]
    return 0;
  // Where these fail, so does the program's own call, with the same error.
  int value = 0;
  if (count == 0 && cudaGetDeviceCount(&value) == cudaSuccess) count = value;
  return count > 0 && cudaGetDevice(&value) == cudaSuccess ? value % max_devices : 0;
}

on_device::on_device(int ordinal) {
  const int current = current_device();
  if (current == ordinal) return;
  previous_ = current;
  cudaSetDevice(ordinal);
}

on_device::~on_device() {
  // Going back would create a context on a device that the thread has only by default.
  if (previous_ >= 0 && !is_watchdog_thread()) cudaSetDevice(previous_);
}

void device::queue_write(void* to, const void* from, size_t bytes) {
  auto& scratch = pinned.load()->scratch;
  for (size_t done = 0; done < bytes;) {
    if (scratch_used_ == sizeof scratch && !finish()) return;
    const size_t count = std::min(bytes - done, sizeof scratch - scratch_used_);
    std::memcpy(scratch + scratch_used_, static_cast<const char*>(from) + done, count);
    __real_cudaMemcpyAsync(static_cast<char*>(to) + done, scratch + scratch_used_, count, cudaMemcpyHostToDevice,
                           stream);
    scratch_used_ += count;
    done += count;
  }
}

bool device::read(void* to, const void* from, size_t bytes) {
  auto& scratch = pinned.load()->scratch;
  if (scratch_used_ && !finish()) return false;
  for (size_t done = 0; done < bytes; done += sizeof scratch) {
    const size_t count = std::min(bytes - done, sizeof scratch);
    if (__real_cudaMemcpyAsync(scratch, static_cast<const char*>(from) + done, count, cudaMemcpyDeviceToHost, stream) ||
        !finish())
      return false;
    std::memcpy(static_cast<char*>(to) + done, scratch, count);
  }
  return true;
}

bool device::finish() {
  const auto deadline = steady::now() + std::chrono::seconds(1);
  cudaError_t status = cudaErrorNotReady;
  while (status == cudaErrorNotReady && steady::now() < deadline) status = __real_cudaStreamQuery(stream);
  if (status != cudaErrorNotReady) scratch_used_ = 0;
  return status == cudaSuccess;
}

void bind_units(device& target) {
  device_table& table = devices();
  const std::lock_guard lock(table.mutex);
  const u32 generation = table.generation;
  if (target.generation == generation) return;
  const quiet_calls quiet;
  std::vector<bindable_unit> units;
  {
    const std::lock_guard units_lock(unit_registry().mutex);
    units.assign(unit_registry().units.begin() + static_cast<std::ptrdiff_t>(target.units_bound),
                 unit_registry().units.end());
  }
  table.used = std::max(table.used.load(), target.ordinal + 1);
  target.has_launched = true;
  const cudaError_t status = units.empty() || target.pinned ? cudaSuccess : create_state(target);
  if (status == cudaErrorMemoryAllocation)
    log(log_level::errors, "device " + std::to_string(target.ordinal) +
                               " has no memory left for the status array, so its checks will fail natively");
  if (status == cudaSuccess && !units.empty()) {
    const void* const state = target.state;
    const void* const spans = any_unit_checks_bounds() ? span_directory(target) : nullptr;
    // A unit with no image for this device cannot be bound, and cannot run either.
    for (const bindable_unit& unit : units) {
      unit.set_symbol(unit.info->state_symbol, state, target.stream);
      if (unit.info->spans_symbol) unit.set_symbol(unit.info->spans_symbol, spans, target.stream);
    }
    __real_cudaStreamSynchronize(target.stream);
    target.units_bound += units.size();
    log(log_level::info,
        "checking " + std::to_string(target.units_bound) + " units on device " + std::to_string(target.ordinal));
  }
  start_watching();
  target.generation.store(generation, std::memory_order_release);
}

void unbind(device& target) {
  target.generation = 0;
  target.pinned = nullptr;
  target.state = nullptr;
  target.stream = nullptr;
  target.units_bound = 0;
  target.has_launched = false;
  target.kernels = {};
}

void publish_stop_mode() {
  const std::lock_guard lock(devices().mutex);
  for (device& target : devices().all) {
    if (!target.pinned) continue;
    const quiet_calls quiet;
    const on_device there(target.ordinal);
    const u32 always_trap = options().stop == stop_mode::trap;
    target.queue_write(&target.state->control.always_trap, &always_trap, sizeof always_trap);
    // A dead context has no more use for it.
    (void)target.finish();
  }
}

bool any_unit_checks_bounds() { return unit_registry().checks_bounds.load(std::memory_order_relaxed); }

} // namespace culprit::runtime

namespace culprit::detail {

using namespace runtime;

void culprit_runtime_missing_see_culprit_flags_link(const unit_info* unit) {
  set_options_or_exit(option_layer::defaults, unit->defaults, "--defaults");
  options();
  add_unit_tables(*unit);
  install_process_handlers();
  if (!unit->state_symbol) return;
  const std::lock_guard lock(unit_registry().mutex);
  unit_registry().units.push_back({unit, set_symbol});
  if (unit->spans_symbol) unit_registry().checks_bounds = true;
  ++devices().generation;
}

bool culprit_v1_add_thrown_type(const thrown_type* type) {
  add_thrown_type(*type);
  return true;
}

} // namespace culprit::detail
