// The runtime API: CUDA arrays, texture objects and surface objects.
#include "runtime/sim/hardware.h"
#include "runtime/sim/submit.h"

using namespace culprit::sim;
using std::size_t;

namespace {

/// One, two or four channels of one width, of plain integers or floats.
bool is_valid(const cudaChannelFormatDesc& format) {
  const bool has_width = format.x == 16 || format.x == 32 || (format.x == 8 && format.f != cudaChannelFormatKindFloat);
  const bool has_channels =
      (format.y == 0 || format.y == format.x) && format.z == format.w && (format.z == 0 || format.z == format.y);
  return has_width && has_channels && format.f <= cudaChannelFormatKindFloat;
}

cudaError_t allocate_array(cudaArray_t* out, const cudaChannelFormatDesc* format, cudaExtent size, unsigned flags) {
  return with_context([&](session& s) {
    if (!out || !format || size.width == 0 ||
        std::max({size.width, size.height, size.depth}) > hardware::max_texture_width)
      return cudaErrorInvalidValue;
    if (flags & cudaArrayCubemap && (size.width != size.height || size.depth == 0 || size.depth % 6 != 0))
      return cudaErrorInvalidValue;
    if (!is_valid(*format)) return cudaErrorInvalidChannelDescriptor;
    if (const cudaError_t error = check_capture_modes(s)) return error;
    const auto at_least_1 = [](size_t length) { return std::max<u32>(length, 1); };
    image made{0, *format, {at_least_1(size.width), at_least_1(size.height), at_least_1(size.depth)}, 0, size, flags};
    made.row_pitch = size.width * made.texel_size();
    const u64 bytes = made.row_pitch * made.size.y * made.size.z;
    made.address = s.all.memory.allocate({.size = bytes, .device = s.gpu.ordinal});
    if (made.address == 0) return cudaErrorMemoryAllocation;
    // `detect=uninit` does not see what a surface writes.
    s.all.memory.note_write(made.address, bytes);
    *out = pointer_to<cudaArray>(++s.all.last_handle);
    s.all.images.arrays[*out] = made;
    return cudaSuccess;
  });
}

cudaError_t find_texels(session& s, const cudaResourceDesc& resource, image& found) {
  if (resource.resType == cudaResourceTypeArray) {
    const image* const array = s.all.images.find_array(resource.res.array.array);
    return array ? give(&found, *array) : cudaErrorInvalidResourceHandle;
  }
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& linear = resource.res.linear;
    found = {address_of(linear.devPtr), linear.desc, {0, 1, 1}, linear.sizeInBytes};
    if (is_valid(found.format)) found.size.x = linear.sizeInBytes / found.texel_size();
  } else if (resource.resType == cudaResourceTypePitch2D) {
    const auto& rows = resource.res.pitch2D;
    found = {address_of(rows.devPtr),
             rows.desc,
             {static_cast<u32>(rows.width), static_cast<u32>(rows.height), 1},
             rows.pitchInBytes};
    if (rows.pitchInBytes % hardware::texture_pitch_alignment != 0 ||
        rows.width * found.texel_size() > rows.pitchInBytes)
      return cudaErrorInvalidValue;
  } else {
    return cudaErrorInvalidValue;
  }
  if (!is_valid(found.format)) return cudaErrorInvalidChannelDescriptor;
  const bool is_aligned = found.address % hardware::allocation_alignment == 0;
  return is_aligned && volume(found.size) != 0 && s.all.memory.find_even_if_reserved(found.address)
             ? cudaSuccess
             : cudaErrorInvalidValue;
}

template <class F> cudaError_t with_texture(cudaTextureObject_t handle, F body) {
  return with_context([&](session& s) -> cudaError_t {
    const auto found = s.all.images.textures.find(handle);
    return found == s.all.images.textures.end() ? cudaErrorInvalidValue : body(found->second);
  });
}

/// Kernels run late here, so one that would have ended on a GPU may still need it. It is then left alone.
cudaError_t destroy_view(std::unordered_map<u64, image_view> image_table::* table, u64 handle) {
  return with_context([&](session& s) {
    if (handle != 0 && !(s.all.images.*table).contains(handle)) return cudaErrorInvalidValue;
    if (s.all.queue.all_work(s.gpu).empty()) (s.all.images.*table).erase(handle);
    return cudaSuccess;
  });
}

} // namespace

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMallocArray(cudaArray_t* out, const cudaChannelFormatDesc* format, size_t width, size_t height,
                            unsigned flags) {
  return allocate_array(out, format, {width, height, 0}, flags);
}

cudaError_t cudaMalloc3DArray(cudaArray_t* out, const cudaChannelFormatDesc* format, cudaExtent size, unsigned flags) {
  return allocate_array(out, format, size, flags);
}

cudaError_t cudaFreeArray(cudaArray_t handle) {
  return with_context([&](session& s) {
    if (!handle) return cudaSuccess;
    if (const cudaError_t error = s.synchronize(s.gpu)) return error;
    const auto gone = s.all.images.arrays.extract(handle);
    if (gone) s.all.memory.release(gone.mapped().address);
    return gone ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* size, unsigned* flags, cudaArray_t handle) {
  return with_context([&](session& s) {
    const image* const array = s.all.images.find_array(handle);
    if (!array) return cudaErrorInvalidResourceHandle;
    // Each of these may be null.
    give(format, array->format);
    give(size, array->given_size);
    give(flags, array->flags);
    return cudaSuccess;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t handle) {
  return with_context([&](session& s) {
    const image* const array = s.all.images.find_array(handle);
    return array ? give(format, array->format) : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* out, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* how, const cudaResourceViewDesc* view) {
  return with_context([&](session& s) {
    if (!out || !resource || !how) return cudaErrorInvalidValue;
    if (view || how->sRGB) return cudaErrorNotSupported;
    image_view made{{}, *resource, *how};
    if (const cudaError_t error = find_texels(s, *resource, made.texels)) return error;
    const bool is_integer = made.texels.format.f != cudaChannelFormatKindFloat;
    if (is_integer && how->readMode == cudaReadModeNormalizedFloat && made.texels.format.x == 32)
      return cudaErrorInvalidNormSetting;
    if (is_integer && how->readMode == cudaReadModeElementType && how->filterMode == cudaFilterModeLinear &&
        resource->resType != cudaResourceTypeLinear)
      return cudaErrorInvalidFilterSetting;
    s.all.images.textures[*out = ++s.all.last_handle] = made;
    return cudaSuccess;
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* out, const cudaResourceDesc* resource) {
  return with_context([&](session& s) {
    if (!out || !resource || resource->resType != cudaResourceTypeArray) return cudaErrorInvalidValue;
    image_view made{{}, *resource, {}};
    if (const cudaError_t error = find_texels(s, *resource, made.texels)) return error;
    s.all.images.surfaces[*out = ++s.all.last_handle] = made;
    return cudaSuccess;
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) {
  return destroy_view(&image_table::textures, handle);
}
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
  return destroy_view(&image_table::surfaces, handle);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* out, cudaTextureObject_t handle) {
  return with_texture(handle, [&](const image_view& texture) { return give(out, texture.resource); });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* out, cudaTextureObject_t handle) {
  return with_texture(handle, [&](const image_view& texture) { return give(out, texture.how); });
}
