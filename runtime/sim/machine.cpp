#include "runtime/sim/machine.h"

#include "runtime/interface/binary.h"

#include <algorithm>
#include <cstdio>
#include <pthread.h>

// A program may link the simulator without the engine.
#pragma weak culprit_process_engine

namespace culprit::sim {
namespace {

constinit std::atomic<u64> chosen_seed = 0, chosen_shadow_limit = 0;
constinit std::atomic<u32> chosen_detectors = 0;
constinit std::atomic<int> chosen_devices = 1;

const shared_state& state_of_process() {
  static const auto* const state =
      culprit_process_engine ? static_cast<const shared_state*>(culprit_process_engine()->first_backend()->shared)
                             : &own_state;
  return *state;
}

} // namespace

constinit const shared_state own_state = {
    []() -> machine& {
      static auto* const only = new machine;
      return *only;
    },
    []() -> host_thread& {
      thread_local host_thread own;
      return own;
    },
};

machine& machine::instance() { return state_of_process().the_machine(); }
host_thread& host_thread::current() { return state_of_process().this_thread(); }

options options::current() {
  // Joining the engine is what makes it call choose().
  state_of_process();
  return {chosen_seed, chosen_devices, chosen_detectors, chosen_shadow_limit};
}

void options::choose(const culprit_simulator_options* given) {
  chosen_seed = given->seed;
  chosen_devices = std::clamp(given->devices, 0, max_devices);
  chosen_shadow_limit = given->shadow_limit_mib;
  chosen_detectors = given->detectors;
}

machine::machine() {
  for (int ordinal = 0; ordinal < max_devices; ++ordinal) {
    devices[ordinal].ordinal = ordinal;
    devices[ordinal].memory = &memory;
    devices[ordinal].code = &code;
    devices[ordinal].images = &images;
  }
  // A child gets the machine between two calls, and none of its parent's work.
  pthread_atfork([] { instance().mutex.lock(); }, [] { instance().mutex.unlock(); },
                 [] {
                   instance().queue.forget_work();
                   instance().mutex.unlock();
                 });
}

session::session()
    : chosen(options::current()), all(machine::instance()), gpu(all.devices[host_thread::current().device]),
      held_(all.queue.enter()) {
  all.memory.shadow.set_limit(chosen.shadow_limit_mib);
  all.memory.set_detectors(chosen.detectors);
}

std::shared_ptr<stream> session::find_stream(cudaStream_t handle) {
  const bool is_legacy = handle == nullptr || handle == cudaStreamLegacy;
  if (!is_legacy && handle != cudaStreamPerThread) {
    const auto found = all.streams.find(handle);
    return found == all.streams.end() ? nullptr : found->second;
  }
  std::shared_ptr<stream>& built_in =
      is_legacy ? all.legacy_streams[gpu.ordinal] : all.per_thread_streams[gpu.ordinal][std::this_thread::get_id()];
  if (!built_in)
    built_in = std::make_shared<stream>(stream{.gpu = gpu, .id = ++all.last_handle, .is_legacy = is_legacy});
  return built_in;
}

event* session::find_event(cudaEvent_t handle) {
  const auto found = all.events.find(handle);
  return found == all.events.end() ? nullptr : &found->second;
}

cudaError_t session::wait(device& on, const std::vector<milestone>& goals, std::optional<steady::duration> patience) {
  const bool reached = all.queue.reach(held_, goals, patience);
  print_output(on);
  return on.sticky != cudaSuccess || reached ? on.sticky : cudaErrorNotReady;
}

void print_output(device& gpu) {
  if (gpu.output.empty()) return;
  std::fwrite(gpu.output.data(), 1, gpu.output.size(), stdout);
  std::fflush(stdout);
  gpu.output.clear();
}

cudaError_t note(cudaError_t code) {
  if (code != cudaSuccess && code != cudaErrorNotReady) host_thread::current().last_error = code;
  return code;
}

} // namespace culprit::sim
