// The runtime API: choosing, setting up, waiting for and resetting a device.
#include "runtime/sim/submit.h"

using namespace culprit::sim;

namespace {

std::size_t* limit_of(device_settings& settings, cudaLimit limit) {
  switch (limit) {
  case cudaLimitStackSize: return &settings.stack_size;
  case cudaLimitPrintfFifoSize: return &settings.printf_size;
  case cudaLimitMallocHeapSize: return &settings.heap_size;
  case cudaLimitDevRuntimePendingLaunchCount: return &settings.pending_launches;
  case cudaLimitDevRuntimeSyncDepth: return &settings.sync_depth;
  case cudaLimitMaxL2FetchGranularity: return &settings.fetch_granularity;
  case cudaLimitPersistingL2CacheSize: return &settings.persisting_cache;
  default: return nullptr;
  }
}

cudaError_t set_flags(device& gpu, unsigned flags) {
  if (flags & ~cudaDeviceMask) return cudaErrorInvalidValue;
  gpu.settings.flags = flags;
  return cudaSuccess;
}

cudaError_t set_peer_access(int peer, bool enabled) {
  return with_context([&](session& s) {
    if (!s.has_device(peer) || peer == s.gpu.ordinal) return cudaErrorInvalidDevice;
    if (s.gpu.settings.peers[peer] == enabled)
      return enabled ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled;
    s.gpu.settings.peers[peer] = enabled;
    return cudaSuccess;
  });
}

} // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  if (count) *count = 0;
  return with_machine([&](session& s) { return give(count, s.chosen.devices); });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return with_machine([&](session& s) { return give(ordinal, s.gpu.ordinal); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return with_machine([&](session& s) {
    if (!s.has_device(ordinal)) return cudaErrorInvalidDevice;
    host_thread::current().device = ordinal;
    return cudaSuccess;
  });
}

cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
  return with_machine([&](session& s) {
    if (!s.has_device(ordinal)) return cudaErrorInvalidDevice;
    return flags & cudaInitDeviceFlagsAreValid ? set_flags(s.all.devices[ordinal], device_flags) : cudaSuccess;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return with_machine([&](session& s) { return set_flags(s.gpu, flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return with_machine([&](session& s) { return give(flags, s.gpu.settings.flags | cudaDeviceMapHost); });
}

cudaError_t cudaDeviceSynchronize() {
  return with_context([](session& s) {
    const cudaError_t error = check_no_capture(s);
    return error ? error : s.synchronize(s.gpu);
  });
}

// As on a GPU, a context that has died does not come back.
cudaError_t cudaDeviceReset() {
  return with_machine([](session& s) {
    // Other host threads may add work while this one waits.
    while (!s.all.queue.all_work(s.gpu).empty()) s.synchronize(s.gpu);
    print_output(s.gpu);
    std::erase_if(s.all.streams, [&](const auto& entry) { return &entry.second->gpu == &s.gpu; });
    std::erase_if(s.all.events, [&](const auto& entry) { return &entry.second.gpu == &s.gpu; });
    s.all.code.unload(s.gpu.ordinal);
    s.all.memory.release_device(s.gpu.ordinal);
    s.gpu.settings = {};
    s.gpu.heap_used = 0;
    s.gpu.engine_state = nullptr;
    s.gpu.error_texts.clear();
    s.all.images.forget_freed(s.all.memory);
    if (s.gpu.sticky == cudaSuccess) ++s.gpu.resets;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, std::size_t value) {
  return with_context([&](session& s) {
    std::size_t* setting = limit_of(s.gpu.settings, limit);
    if (limit == cudaLimitStackSize && value > local_memory_size) return cudaErrorInvalidValue;
    return setting ? give(setting, value) : cudaErrorUnsupportedLimit;
  });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
  return with_context([&](session& s) {
    const std::size_t* setting = limit_of(s.gpu.settings, limit);
    return setting ? give(value, *setting) : cudaErrorUnsupportedLimit;
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return with_context([&](session& s) { return give(&s.gpu.settings.cache, preference); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return with_context([&](session& s) { return give(preference, s.gpu.settings.cache); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return with_machine([&](session& s) {
    return s.has_device(ordinal) && s.has_device(peer) ? give(can, ordinal != peer) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return flags != 0 ? note(cudaErrorInvalidValue) : set_peer_access(peer, true);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) { return set_peer_access(peer, false); }

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int from, int to) {
  return with_machine([&](session& s) {
    if (!s.has_device(from) || !s.has_device(to) || from == to) return cudaErrorInvalidDevice;
    return give(value, attribute != cudaDevP2PAttrPerformanceRank);
  });
}

// There is no cache to reset.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return with_context([](session&) { return cudaSuccess; });
}

// No profiler is ever attached, and without one these do nothing on a GPU either.
extern "C" cudaError_t cudaProfilerStart() {
  return with_context([](session&) { return cudaSuccess; });
}
extern "C" cudaError_t cudaProfilerStop() { return cudaProfilerStart(); }
