// The runtime API: allocation, and questions about addresses.
#include "runtime/sim/hardware.h"
#include "runtime/sim/submit.h"

#include <algorithm>

using namespace culprit::sim;

namespace {

bool is_for_engine() { return host_thread::current().engine_calls != 0; }

cudaError_t allocate(void** out, std::size_t size, memory_kind kind, unsigned flags = 0) {
  return with_context([&](session& s) {
    if (!out) return cudaErrorInvalidValue;
    if (const cudaError_t error = check_capture_modes(s)) return error;
    const allocation wanted{
        .size = size, .kind = kind, .device = s.gpu.ordinal, .flags = flags, .is_culprits = is_for_engine()};
    *out = size == 0 ? nullptr : pointer_to(s.all.memory.allocate(wanted));
    return *out || size == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

/// Waits for the device first, as freeing does on a GPU.
cudaError_t release(void* pointer, std::initializer_list<memory_kind> kinds, cudaError_t if_unknown) {
  return with_context([&](session& s) {
    if (!pointer) return cudaSuccess;
    const auto find = [&] {
      const allocation* known = s.all.memory.find(address_of(pointer));
      return known && known->address == address_of(pointer) && std::ranges::count(kinds, known->kind) ? known : nullptr;
    };
    if (const cudaError_t error = check_capture_modes(s)) return error;
    // A graph that has been launched may not have made its allocation yet.
    if (!find() && s.all.memory.find_even_if_reserved(address_of(pointer))) s.synchronize(s.gpu);
    if (!find()) return if_unknown;
    for (device* user : {&s.all.devices[find()->device], &s.gpu})
      if (const cudaError_t error = s.synchronize(*user)) return error;
    // Another thread may have freed it during the wait.
    if (!find()) return if_unknown;
    s.all.memory.release(address_of(pointer));
    return cudaSuccess;
  });
}

template <class F> cudaError_t with_host_memory(void* pointer, F body) {
  return with_context([&](session& s) {
    const allocation* known = s.all.memory.find(address_of(pointer));
    return known && known->is_host() ? body(*known) : cudaErrorInvalidValue;
  });
}

std::size_t saturating_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

} // namespace

cudaError_t cudaMalloc(void** out, std::size_t size) { return allocate(out, size, memory_kind::device); }
cudaError_t cudaMallocHost(void** out, std::size_t size) { return allocate(out, size, memory_kind::pinned); }

cudaError_t cudaHostAlloc(void** out, std::size_t size, unsigned flags) {
  constexpr unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  return flags & ~known ? note(cudaErrorInvalidValue) : allocate(out, size, memory_kind::pinned, flags);
}

cudaError_t cudaMallocManaged(void** out, std::size_t size, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return note(cudaErrorInvalidValue);
  return allocate(out, size, memory_kind::managed);
}

cudaError_t cudaMallocPitch(void** out, std::size_t* pitch, std::size_t width, std::size_t height) {
  if (!pitch) return note(cudaErrorInvalidValue);
  *pitch = std::max(width, hardware::round_up(width, hardware::allocation_alignment));
  return allocate(out, saturating_product(*pitch, height), memory_kind::device);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* out, cudaExtent size) {
  if (!out) return note(cudaErrorInvalidValue);
  *out = {nullptr, std::max(size.width, hardware::round_up(size.width, hardware::allocation_alignment)), size.width,
          size.height};
  return allocate(&out->ptr, saturating_product(saturating_product(out->pitch, size.height), size.depth),
                  memory_kind::device);
}

cudaError_t cudaFree(void* pointer) {
  return release(pointer, {memory_kind::device, memory_kind::managed}, cudaErrorInvalidValue);
}
cudaError_t cudaFreeHost(void* pointer) { return release(pointer, {memory_kind::pinned}, cudaErrorInvalidValue); }

cudaError_t cudaHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return with_context([&](session& s) {
    const u64 address = address_of(pointer);
    if (!pointer || size == 0 || address + size < address || s.all.memory.in_arena(address))
      return cudaErrorInvalidValue;
    return s.all.memory.register_host(
               {address, size, memory_kind::registered, s.gpu.ordinal, flags, nullptr, is_for_engine()})
               ? cudaSuccess
               : cudaErrorHostMemoryAlreadyRegistered;
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return pointer ? release(pointer, {memory_kind::registered}, cudaErrorHostMemoryNotRegistered)
                 : note(cudaErrorInvalidValue);
}

cudaError_t cudaHostGetDevicePointer(void** out, void* pointer, unsigned flags) {
  return with_host_memory(pointer,
                          [&](const allocation&) { return flags == 0 ? give(out, pointer) : cudaErrorInvalidValue; });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return with_host_memory(pointer,
                          [&](const allocation& known) { return give(flags, known.flags | cudaHostAllocMapped); });
}

cudaError_t cudaMemGetInfo(std::size_t* available, std::size_t* total) {
  return with_context([&](session& s) {
    if (available) *available = hardware::memory - s.all.memory.used(s.gpu.ordinal);
    if (total) *total = hardware::memory;
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* out, const void* pointer) {
  return with_context([&](session& s) {
    cudaPointerAttributes found{};
    found.device = cudaInvalidDeviceId;
    if (const allocation* known = s.all.memory.find(address_of(pointer))) {
      found.type = known->is_host()      ? cudaMemoryTypeHost
                   : known->is_managed() ? cudaMemoryTypeManaged
                                         : cudaMemoryTypeDevice;
      found.device = known->device;
      found.devicePointer = const_cast<void*>(pointer);
      if (found.type != cudaMemoryTypeDevice) found.hostPointer = found.devicePointer;
    }
    return give(out, found);
  });
}

cudaError_t cudaGetSymbolAddress(void** out, const void* shadow) {
  return with_context([&](session& s) {
    symbol* variable = s.all.code.find_variable(shadow);
    if (!variable) return cudaErrorInvalidSymbol;
    const u64 address = s.all.code.place(*variable, s.gpu.ordinal);
    return address ? give(out, pointer_to(address)) : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaGetSymbolSize(std::size_t* size, const void* shadow) {
  return with_context([&](session& s) {
    const symbol* variable = s.all.code.find_variable(shadow);
    return variable ? give(size, variable->size) : cudaErrorInvalidSymbol;
  });
}

// Advice never changes a result, so only the range is checked.
cudaError_t cudaMemAdvise(const void* pointer, std::size_t size, cudaMemoryAdvise, memory_location) {
  return with_context([&](session& s) {
    return s.all.memory.is_managed(address_of(pointer), size) ? cudaSuccess : cudaErrorInvalidValue;
  });
}
