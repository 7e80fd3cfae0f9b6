// CUDA arrays, textures and surfaces. An array is plain rows of device memory.
#pragma once

#include "runtime/sim/memory.h"

#include <driver_types.h>
#include <texture_types.h>

#include <unordered_map>

namespace culprit::sim {

/// Texels in memory: an array's, or those of the linear memory that a texture reads.
struct image {
  u64 address = 0;
  cudaChannelFormatDesc format{};
  /// In texels, and at least 1 each way. Layers and a cube's faces are its depth.
  extent size{};
  u64 row_pitch = 0;
  /// As an array was asked for.
  cudaExtent given_size{};
  unsigned flags = 0;

  u32 texel_size() const { return (format.x + format.y + format.z + format.w) / 8; }
  u64 address_of(u64 x, u64 y, u64 z) const { return address + (z * size.y + y) * row_pitch + x * texel_size(); }
};

/// A texture, or a surface, whose `how` is all zero.
struct image_view {
  image texels;
  cudaResourceDesc resource;
  cudaTextureDesc how;
};

class image_table {
public:
  /// Null if the handle is not valid.
  const image* find_array(cudaArray_const_t handle) const {
    const auto found = arrays.find(handle);
    return found == arrays.end() ? nullptr : &found->second;
  }

  /// For after a reset.
  void forget_freed(const address_space& memory) {
    std::erase_if(arrays, [&](const auto& entry) { return !memory.find(entry.second.address); });
    for (auto* views : {&textures, &surfaces})
      std::erase_if(*views, [&](const auto& entry) { return !memory.find(entry.second.texels.address); });
  }

  std::unordered_map<cudaArray_const_t, image> arrays;
  std::unordered_map<u64, image_view> textures, surfaces;
};

} // namespace culprit::sim
