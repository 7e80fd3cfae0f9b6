// The runtime API: memory pools. The simulator gives freed memory back at once, so a pool's settings change nothing.
#include "runtime/sim/machine.h"

using namespace culprit::sim;

namespace {

/// The handles of the devices' own pools come before all others.
cudaMemPool_t default_pool(session& s, int ordinal) {
  const auto handle = pointer_to<CUmemPoolHandle_st>(1 + ordinal);
  s.all.pools.try_emplace(handle, memory_pool{ordinal});
  return handle;
}

template <class F> cudaError_t with_pool(cudaMemPool_t handle, F body) {
  return with_context([&](session& s) -> cudaError_t {
    const auto found = s.all.pools.find(handle);
    return found == s.all.pools.end() ? cudaErrorInvalidValue : body(s, found->second);
  });
}

bool is_switch(cudaMemPoolAttr attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

} // namespace

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* out, int ordinal) {
  return with_machine(
      [&](session& s) { return s.has_device(ordinal) ? give(out, default_pool(s, ordinal)) : cudaErrorInvalidDevice; });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* out, const cudaMemPoolProps* properties) {
  return with_context([&](session& s) {
    if (!out || !properties || properties->location.type != cudaMemLocationTypeDevice ||
        !s.has_device(properties->location.id))
      return cudaErrorInvalidValue;
    if (properties->handleTypes != cudaMemHandleTypeNone) return cudaErrorNotSupported;
    *out = pointer_to<CUmemPoolHandle_st>(++s.all.last_handle);
    s.all.pools[*out].device = properties->location.id;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t handle) {
  return with_pool(handle, [&](session& s, const memory_pool& pool) {
    return handle != default_pool(s, pool.device) && s.all.pools.erase(handle) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return with_pool(handle, [&](session&, memory_pool& pool) {
    if (!value) return cudaErrorInvalidValue;
    return give(&pool.attributes[attribute],
                is_switch(attribute) ? *static_cast<int*>(value) : *static_cast<u64*>(value));
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return with_pool(handle, [&](session&, memory_pool& pool) {
    // The others count the pool's bytes, which the simulator does not.
    if (attribute > cudaMemPoolAttrReleaseThreshold) return cudaErrorNotSupported;
    const u64 stored = pool.attributes.try_emplace(attribute, is_switch(attribute)).first->second;
    return is_switch(attribute) ? give(static_cast<int*>(value), stored) : give(static_cast<u64*>(value), stored);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t handle, std::size_t) {
  return with_pool(handle, [](session&, const memory_pool&) { return cudaSuccess; });
}

// Every device can reach all memory.
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t handle, const cudaMemAccessDesc* access, std::size_t count) {
  return with_pool(
      handle, [&](session&, const memory_pool&) { return access || count == 0 ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType attribute, void* value) {
  return with_context([&](session& s) {
    if (!s.has_device(ordinal)) return cudaErrorInvalidDevice;
    const bool is_current =
        attribute == cudaGraphMemAttrUsedMemCurrent || attribute == cudaGraphMemAttrReservedMemCurrent;
    return is_current ? give(static_cast<u64*>(value), s.all.memory.reserved(ordinal)) : cudaErrorNotSupported;
  });
}

cudaError_t cudaDeviceGraphMemTrim(int ordinal) {
  return with_context([&](session& s) { return s.has_device(ordinal) ? cudaSuccess : cudaErrorInvalidDevice; });
}
