#include "runtime/gpu/context.h"

#include "runtime/support/log.h"

#include <cstring>
#include <sys/mman.h>

namespace culprit::runtime {
namespace {

using detail::device_state;

constexpr seconds time_to_copy = 1s;

void* map_pages(size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

} // namespace

gpu_context::gpu_context(const culprit_context& name, const culprit_cudart& cudart)
    : name(name), cudart(cudart), backend(backend_of(cudart)), is_primary(backend.is_primary()) {}

// What was made in the context has gone with it. Pages that are still pinned may yet be written, so they stay.
gpu_context::~gpu_context() {
  if (pinned_on_device_ && backend.is_still_pinned(pages_)) return;
  if (pages_) munmap(pages_, sizeof(pinned_memory));
  if (state_on_host_) munmap(state_on_host_, sizeof(device_state));
}

cudaError_t gpu_context::pin(void* pages, size_t bytes, void** on_device) const {
  if (!pages) return cudaErrorMemoryAllocation;
  const cudaError_t status = cudart.cudaHostRegister(pages, bytes, cudaHostRegisterMapped);
  return status ? status : cudart.cudaHostGetDevicePointer(on_device, pages, 0);
}

cudaError_t gpu_context::allocate_state() {
  const cudaError_t status = cudart.cudaMalloc(reinterpret_cast<void**>(&state_), sizeof(device_state));
  if (status != cudaErrorMemoryAllocation) return status;
  log(log_level::warnings,
      "device " + std::to_string(name.device) +
          " has no memory left for the status array, so it is kept in pinned memory, which is slower");
  if (!state_on_host_) state_on_host_ = map_pages(sizeof(device_state));
  return pin(state_on_host_, sizeof(device_state), reinterpret_cast<void**>(&state_));
}

cudaError_t gpu_context::create_state() {
  if (!pages_) pages_ = static_cast<pinned_memory*>(map_pages(sizeof(pinned_memory)));
  cudaError_t status = pinned_on_device_
                           ? cudaSuccess
                           : pin(pages_, sizeof(pinned_memory), reinterpret_cast<void**>(&pinned_on_device_));
  // Streams of another priority have hardware queues of their own, so this one is not stuck behind a kernel that is.
  int least = 0, greatest = 0;
  if (!status) status = cudart.cudaDeviceGetStreamPriorityRange(&least, &greatest);
  if (!status && !stream_) status = cudart.cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, greatest);
  if (!status && !state_) status = allocate_state();
  if (status) return status;

  // The pages are still all zero. A memset would be a kernel, which could not start while another fills the GPU.
  auto* const bytes = reinterpret_cast<unsigned char*>(state_);
  constexpr size_t to_clear = offsetof(device_state, entries), step = sizeof(pinned_memory);
  for (size_t at = 0; at < to_clear && !status; at += step)
    status = cudart.cudaMemcpyAsync(bytes + at, pages_, std::min(step, to_clear - at), cudaMemcpyDefault, stream_);
  const detail::device_control control{0, 0, detail::entry_count, always_traps(), &pinned_on_device_->page, 0};
  if (!status) status = cudart.cudaMemcpyAsync(bytes, &control, sizeof control, cudaMemcpyDefault, stream_);
  if (!status) status = cudart.cudaStreamSynchronize(stream_);
  if (status) return status;
  // They cannot be loaded when they are needed: loading a module waits for the kernels that are running.
  kernels_ = backend.load_kernels();
  pinned_.store(pages_, std::memory_order_release);
  return cudaSuccess;
}

void* gpu_context::call_notes() {
  constexpr size_t bytes = sizeof(u32) * detail::call_note_levels * detail::call_notes_per_level;
  if (!call_notes_ && cudart.cudaMalloc(&call_notes_, bytes) != cudaSuccess)
    log(log_level::warnings, "device " + std::to_string(name.device) + " has no memory left for --callers");
  return call_notes_;
}

bool gpu_context::launch_stamp(cudaStream_t stream, size_t index) const {
  return backend.launch_stamp(kernels_, stream, reinterpret_cast<std::uint64_t*>(&pinned_on_device_->stamps[index]));
}

bool gpu_context::launch_gate(cudaStream_t stream, u32 number) const {
  return backend.launch_gate(kernels_, stream, &pinned_on_device_->gates[number % gate_count], number);
}

void gpu_context::queue_write(void* to, const void* from, size_t bytes) {
  auto& scratch = pages_->scratch;
  for (size_t done = 0; done < bytes;) {
    if (scratch_used_ == sizeof scratch && !finish()) return;
    const size_t count = std::min(bytes - done, sizeof scratch - scratch_used_);
    std::memcpy(scratch + scratch_used_, static_cast<const char*>(from) + done, count);
    cudart.cudaMemcpyAsync(static_cast<char*>(to) + done, scratch + scratch_used_, count, cudaMemcpyDefault, stream_);
    scratch_used_ += count;
    done += count;
  }
}

bool gpu_context::read(void* to, const void* from, size_t bytes) {
  auto& scratch = pages_->scratch;
  if (scratch_used_ && !finish()) return false;
  for (size_t done = 0; done < bytes; done += sizeof scratch) {
    const size_t count = scratch_used_ = std::min(bytes - done, sizeof scratch);
    if (cudart.cudaMemcpyAsync(scratch, static_cast<const char*>(from) + done, count, cudaMemcpyDefault, stream_) ||
        !finish())
      return false;
    std::memcpy(static_cast<char*>(to) + done, scratch, count);
  }
  return true;
}

bool gpu_context::finish() {
  const auto deadline = steady::now() + time_to_copy;
  cudaError_t status = cudaErrorNotReady;
  while (status == cudaErrorNotReady && steady::now() < deadline) status = cudart.cudaStreamQuery(stream_);
  if (status != cudaErrorNotReady) scratch_used_ = 0;
  return status == cudaSuccess;
}

} // namespace culprit::runtime
