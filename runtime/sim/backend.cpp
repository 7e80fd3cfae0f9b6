// The simulator as a back end of the engine: what NVIDIA's driver would tell it and do for it.
#include "runtime/interface/binary.h"
#include "runtime/sim/machine.h"

#include <atomic>
#include <utility>

namespace culprit::sim {
namespace {

/// Keeps the ids apart from those of NVIDIA's driver, which count up from 1.
constexpr u64 simulated_bit = u64{1} << 63;

u64 current_id() {
  const int ordinal = host_thread::current().device;
  if (ordinal >= options::current().devices) return 0;
  return simulated_bit | machine::instance().devices[ordinal].resets << 8 | ordinal;
}

bool describe_current(culprit_context* context) {
  const int ordinal = host_thread::current().device;
  *context = {current_id(), &machine::instance().devices[ordinal], ordinal};
  return context->id != 0;
}

bool is_still_pinned(const void* pinned) {
  const session s;
  return s.all.memory.find(address_of(pinned)) != nullptr;
}

std::intptr_t enter(const culprit_context* context) {
  ++host_thread::current().engine_calls;
  return std::exchange(host_thread::current().device, context->device);
}

void leave(std::intptr_t previous) {
  --host_thread::current().engine_calls;
  host_thread::current().device = static_cast<int>(previous);
}

/// A grid gets its id when it is launched, so the stamp need not wait for its turn in the stream.
bool launch_stamp(void*, cudaStream_t, std::uint64_t* stamp) {
  const session s;
  std::atomic_ref<std::uint64_t>(*stamp).store(++s.gpu.launches);
  return true;
}

bool launch_trap(void*, cudaStream_t) {
  const session s;
  s.gpu.kill(cudaErrorLaunchFailure);
  return true;
}

culprit_region describe_address(u64 address) {
  const session s;
  const allocation* known = s.all.memory.find(address);
  if (!known) return {};
  // An address is not used again until the whole arena has been.
  return {known->address, known->address, known->size, known->kind != memory_kind::registered, false};
}

bool is_only_the_hosts(u64 address, int) {
  const session s;
  return !s.all.memory.in_arena(address);
}

std::size_t parameter_size(const culprit_cudart*, const void* host_function, std::size_t index) {
  const session s;
  const kernel* found = s.all.code.find_kernel(host_function);
  return found && found->code && index < found->code->parameters.count ? found->code->parameters.first[index].size : 0;
}

const char* describe_fault(int ordinal) {
  const session s;
  if (!s.has_device(ordinal) || s.all.devices[ordinal].fault.empty()) return nullptr;
  return s.all.devices[ordinal].fault.c_str();
}

} // namespace
} // namespace culprit::sim

using namespace culprit::sim;

extern "C" [[gnu::visibility("hidden")]] constinit const culprit_backend culprit_simulator_backend = {
    .current_id = current_id,
    .describe_current = describe_current,
    .is_primary = [] { return true; },
    .is_still_pinned = is_still_pinned,
    .enter = enter,
    .leave = leave,
    .load_kernels = []() -> void* { return nullptr; },
    .launch_stamp = launch_stamp,
    // Every wait goes through a shim, so nothing needs a gate.
    .launch_gate = [](void*, cudaStream_t, const std::uint32_t*, std::uint32_t) { return false; },
    .launch_trap = launch_trap,
    .describe_address = describe_address,
    .is_only_the_hosts = is_only_the_hosts,
    .parameter_size = parameter_size,
    .describe_fault = describe_fault,
    .configure = options::choose,
    .send_findings_through = [](void* state) { session().gpu.engine_state = state; },
    .has_other_ways_to_wait = false,
    .runs_while_waited_for = true,
    .shared = &own_state};
