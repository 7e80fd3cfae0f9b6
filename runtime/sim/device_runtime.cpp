// The runtime API as device code calls it. All of it runs on the calling thread's fiber.
//
// A grid cannot wait for its children, so they run once all its threads have ended, one after another. That order suits every stream.
#include "runtime/sim/block.h"
#include "runtime/sim/launch.h"

#include <cstring>
#include <utility>

namespace culprit::sim {
namespace {

/// cudaStreamTailLaunch, which the toolkit defines only for nvcc. No other stream has its number.
constexpr u64 tail_stream = 3, any_other_stream = 0x100;

class device_call_frame {
public:
  device_call_frame(fiber& thread, u8* const* arguments)
      : thread_(thread), launch_(thread.owner->launch()), memory_(*launch_.gpu.memory), arguments_(arguments) {
    if (std::exchange(thread.device_error_of, thread.index) != thread.index) thread.device_error = cudaSuccess;
  }

  /// The result of a call that gives a pointer.
  u64 pointer_from(device_call which) {
    if (which == device_call::GetParameterBufferV2) return prepare_launch();
    const auto code = argument<cudaError_t>(0);
    return copy_of(which == device_call::GetErrorName ? text_of(code).name : text_of(code).meaning);
  }

  cudaError_t status_from(device_call which) {
    if (which == device_call::GetLastError)
      return static_cast<cudaError_t>(std::exchange(thread_.device_error, cudaSuccess));
    if (which == device_call::PeekAtLastError) return static_cast<cudaError_t>(thread_.device_error);
    return note(call(which));
  }

private:
  template <class T = u64> T argument(int index) const {
    T value{};
    std::memcpy(&value, arguments_[index], sizeof value);
    return value;
  }

  cudaError_t note(cudaError_t code) {
    if (code != cudaSuccess) thread_.device_error = code;
    return code;
  }

  /// Stores a result where the first argument points.
  template <class T> cudaError_t give(T value) {
    if (thread_.watch) watch_store(thread_, argument(0), sizeof value, nullptr);
    std::memcpy(pointer_to(argument(0)), &value, sizeof value);
    return cudaSuccess;
  }

  u64 allocate_own(u64 size) {
    return memory_.allocate({.size = std::max<u64>(size, 1),
                             .kind = memory_kind::heap,
                             .device = launch_.gpu.ordinal,
                             .is_culprits = true});
  }

  /// In memory that the device can read.
  u64 copy_of(const char* text) {
    u64& copy = launch_.gpu.error_texts[text];
    if (copy == 0 && (copy = allocate_own(std::strlen(text) + 1)) != 0)
      std::memcpy(pointer_to(copy), text, std::strlen(text) + 1);
    return copy;
  }

  u64 prepare_launch() {
    symbol* const code = argument<symbol*>(0);
    if (!code || code->kind != symbol_kind::kernel) return note(cudaErrorInvalidDeviceFunction), 0;
    kernel& child = launch_.gpu.code->kernel_of(*code);
    if (!launch_.gpu.code->load(child, launch_.gpu.ordinal)) return note(cudaErrorMemoryAllocation), 0;
    const u64 buffer = allocate_own(child.parameter_bytes());
    launch_.unsent_children[buffer] = {&child, nullptr, {argument<extent>(1), argument<extent>(2), argument<u32>(3)}};
    return buffer;
  }

  cudaError_t launch() {
    auto unsent = launch_.unsent_children.extract(argument(0));
    if (!unsent) return cudaErrorInvalidValue;
    kernel_launch& child = unsent.mapped();
    const u8* const buffer = pointer_to<u8>(unsent.key());
    child.parameters.assign(buffer, buffer + child.code->parameter_bytes());
    memory_.release(unsent.key());
    if (check_shape(*child.code, child.shape, launch_.gpu.ordinal) != cudaSuccess) return cudaErrorInvalidConfiguration;
    child.grid_id = ++launch_.gpu.launches;
    launch_.children.push_back({std::move(child), argument(1) == tail_stream, {}});
    return cudaSuccess;
  }

  cudaError_t queue_transfer(bool is_copy) {
    const u64 to = argument(0), from = is_copy ? argument(1) : argument<u32>(1), size = argument(2);
    const auto is_valid = [size, &memory = memory_](u64 address) {
      const allocation* const known = memory.find(address);
      return known && known->holds(address, size);
    };
    if (!is_valid(to) || (is_copy && !is_valid(from))) return cudaErrorInvalidValue;
    launch_state::child& queued = launch_.children.emplace_back();
    queued.is_tail = argument(is_copy ? 4 : 3) == tail_stream;
    queued.transfer = [=, &memory = memory_] {
      if (!is_valid(to) || (is_copy && !is_valid(from))) return;
      is_copy ? memory.copy(to, from, size) : memory.fill(to, static_cast<u8>(from), size);
    };
    return cudaSuccess;
  }

  cudaError_t call(device_call which) {
    switch (which) {
    case device_call::LaunchDeviceV2: return launch();
    case device_call::StreamCreateWithFlags:
      return argument<u32>(1) == cudaStreamNonBlocking ? give(any_other_stream) : cudaErrorInvalidValue;
    case device_call::StreamDestroy:
      return argument(0) == any_other_stream ? cudaSuccess : cudaErrorInvalidResourceHandle;
    case device_call::Malloc: {
      const u64 address = device_malloc(thread_, argument(1));
      return address != 0 || argument(1) == 0 ? give(address) : cudaErrorMemoryAllocation;
    }
    case device_call::Free: return device_free(thread_, argument(0)), cudaSuccess;
    case device_call::MemcpyAsync: return queue_transfer(true);
    case device_call::MemsetAsync: return queue_transfer(false);
    case device_call::GetDevice: return give(launch_.gpu.ordinal);
    default: return cudaErrorNotSupported;
    }
  }

  fiber& thread_;
  launch_state& launch_;
  address_space& memory_;
  u8* const* arguments_;
};

} // namespace

void call_device_runtime(thread_context& t, device_call which, u8* result, u8* const* arguments) {
  device_call_frame frame(fiber::of(t), arguments);
  const auto give = [&](auto value) { std::memcpy(result, &value, sizeof value); };
  if (which == device_call::GetParameterBufferV2 || which == device_call::GetErrorName ||
      which == device_call::GetErrorString)
    give(frame.pointer_from(which));
  else
    give(frame.status_from(which));
}

} // namespace culprit::sim
