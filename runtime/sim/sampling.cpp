// Reads textures and surfaces for device code, by the rules of "Texture Fetching" in the CUDA Programming Guide.
#include "runtime/sim/detect/findings.h"
#include "runtime/sim/detect/taints.h"
#include "runtime/sim/diagnosis.h"
#include "runtime/sim/images.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace culprit::sim {
namespace {

using position = std::array<s64, 3>;

f32 as_float(u32 bits) { return std::bit_cast<f32>(bits); }
u32 as_bits(f32 value) { return std::bit_cast<u32>(value); }

[[noreturn]] void fail_access(thread_context& t, const char* action, location where) {
  fiber& thread = fiber::of(t);
  thread.owner->launch().gpu.kill(cudaErrorIllegalAddress,
                                  "wild access: " + describe_action(thread, action, thread.or_caller(where)));
  thread.end(stop_reason::failure);
}

const image_view& find_view(thread_context& t, bool is_texture, u64 handle, location where) {
  fiber& thread = fiber::of(t);
  const device& gpu = thread.owner->launch().gpu;
  const auto& views = is_texture ? gpu.images->textures : gpu.images->surfaces;
  const auto found = views.find(handle);
  if (found == views.end())
    fail_access(t, is_texture ? "used a texture that does not exist" : "used a surface that does not exist", where);
  where = thread.or_caller(where);
  if (thread.watch && thread.watch->launch.detects(memory_detector) && !is_exempt(where) &&
      !gpu.memory->find(found->second.texels.address))
    report_freed_texels(thread, is_texture, where);
  return found->second;
}

bool is_layered(image_shape shape) { return shape >= image_shape::layered_line; }
bool is_cube(image_shape shape) { return shape == image_shape::cube || shape == image_shape::layered_cube; }

u32 dimensions_of(image_shape shape) {
  return shape == image_shape::volume ? 3 : shape == image_shape::line || shape == image_shape::layered_line ? 1 : 2;
}

class sampler {
public:
  sampler(const image_view& texture, image_shape shape, four_words at)
      : texels_(texture.texels), how_(texture.how), dimensions_(dimensions_of(shape)), is_cube_(is_cube(shape)),
        is_linear_memory_(texture.resource.resType == cudaResourceTypeLinear) {
    std::copy_n(at.word + is_layered(shape), given_.size(), given_.begin());
    const u32 faces = is_cube_ ? 6 : 1;
    if (is_layered(shape)) slice_ = std::min(at.word[0], std::max(texels_.size.z / faces, 1U) - 1) * faces;
  }

  four_words fetch() const {
    return read({static_cast<s32>(given_[0]), static_cast<s32>(given_[1]), static_cast<s32>(given_[2])});
  }

  four_words sample() {
    const bool blends = how_.filterMode == cudaFilterModeLinear && !is_linear_memory_;
    const position first = locate(blends);
    if (!blends) return read(first);
    std::array<f64, 4> sums{};
    for (u32 corner = 0; corner < 1U << dimensions_; ++corner) {
      position at = first;
      f64 weight = 1;
      for (u32 axis = 0; axis < dimensions_; ++axis) {
        at[axis] += corner >> axis & 1;
        weight *= corner >> axis & 1 ? weights_[axis] : 1 - weights_[axis];
      }
      if (weight == 0) continue;
      const four_words texel = read(at);
      for (u32 channel = 0; channel < 4; ++channel) sums[channel] += weight * as_float(texel.word[channel]);
    }
    four_words blended{};
    std::ranges::transform(sums, blended.word, [](f64 sum) { return as_bits(static_cast<f32>(sum)); });
    return blended;
  }

  /// Counter-clockwise from the texel with the lower x and the higher y.
  four_words gather(u32 channel) {
    const position first = locate(true);
    const auto corner = [&](s64 x, s64 y) { return read({first[0] + x, first[1] + y, 0}).word[channel % 4]; };
    return {{corner(0, 1), corner(1, 1), corner(1, 0), corner(0, 0)}};
  }

private:
  s64 length_of(u32 axis) const { return axis == 0 ? texels_.size.x : axis == 1 ? texels_.size.y : texels_.size.z; }

  /// Picks the face that a direction points at, and returns the place on it, from 0 to 1.
  std::array<f32, 3> project(f32 x, f32 y, f32 z) {
    const f32 longest = std::max({std::fabs(x), std::fabs(y), std::fabs(z)});
    const u32 face = std::fabs(z) == longest ? 4 + (z < 0) : std::fabs(y) == longest ? 2 + (y < 0) : x < 0;
    const f32 s[] = {-z, z, x, x, x, -x}, t[] = {-y, -y, z, -z, -y, -y};
    slice_ += face;
    return {(s[face] / longest + 1) / 2, (t[face] / longest + 1) / 2, 0};
  }

  /// The nearest texel; or, for a blend, the first of its texels, with `weights_` set.
  position locate(bool blends) {
    std::array<f32, 3> given{as_float(given_[0]), as_float(given_[1]), as_float(given_[2])};
    if (is_cube_) given = project(given[0], given[1], given[2]);
    position first{};
    for (u32 axis = 0; axis < dimensions_; ++axis) {
      constexpr f64 farthest = 1e15, weight_steps = 256;
      f64 at = how_.normalizedCoords || is_cube_ ? given[axis] * static_cast<f32>(length_of(axis)) : given[axis];
      at = std::isnan(at) ? 0 : std::clamp(at, -farthest, farthest);
      // A GPU keeps eight bits of a weight.
      if (blends) at = std::floor((at - 0.5) * weight_steps + 0.5) / weight_steps;
      first[axis] = static_cast<s64>(std::floor(at));
      weights_[axis] = at - std::floor(at);
    }
    return first;
  }

  /// False if it is on the border. Only normalised coordinates wrap or mirror.
  bool bring_into_range(s64& index, u32 axis) const {
    const s64 length = length_of(axis);
    if (index >= 0 && index < length) return true;
    const cudaTextureAddressMode mode = is_cube_ ? cudaAddressModeClamp : how_.addressMode[axis];
    if (is_linear_memory_ || mode == cudaAddressModeBorder) return false;
    const s64 in_pair = (index % (2 * length) + 2 * length) % (2 * length);
    index = !how_.normalizedCoords || mode == cudaAddressModeClamp ? std::clamp<s64>(index, 0, length - 1)
            : mode == cudaAddressModeWrap                          ? in_pair % length
                                                                   : std::min(in_pair, 2 * length - 1 - in_pair);
    return true;
  }

  u32 decode(const u8* from) const {
    const u32 width = texels_.format.x, spare = 32 - width;
    u32 raw = 0;
    std::memcpy(&raw, from, width / 8);
    if (texels_.format.f == cudaChannelFormatKindFloat)
      return width == 16 ? as_bits(static_cast<f32>(from_f16(raw))) : raw;
    const bool is_signed = texels_.format.f == cudaChannelFormatKindSigned;
    const s32 value = is_signed ? static_cast<s32>(raw << spare) >> spare : static_cast<s32>(raw);
    if (how_.readMode == cudaReadModeElementType) return value;
    return as_bits(std::max(static_cast<f32>(value) / static_cast<f32>(~0U >> (spare + is_signed)), -1.0F));
  }

  four_words read(position at) const {
    four_words texel{};
    for (u32 axis = 0; axis < dimensions_; ++axis) {
      if (bring_into_range(at[axis], axis)) continue;
      if (!is_linear_memory_) std::memcpy(texel.word, how_.borderColor, sizeof texel.word);
      return texel;
    }
    const u64 slice = dimensions_ == 3 ? at[2] : std::min(slice_, texels_.size.z - 1);
    const u8* const start = pointer_to<u8>(texels_.address_of(at[0], dimensions_ > 1 ? at[1] : 0, slice));
    const u64 channel_size = texels_.format.x / 8;
    for (u32 channel = 0; channel * channel_size < texels_.texel_size(); ++channel)
      texel.word[channel] = decode(start + channel * channel_size);
    return texel;
  }

  const image& texels_;
  const cudaTextureDesc& how_;
  const u32 dimensions_;
  const bool is_cube_, is_linear_memory_;
  std::array<u32, 3> given_{};
  std::array<f64, 3> weights_{};
  /// The layer or face.
  u32 slice_ = 0;
};

} // namespace

four_words sample_texture(thread_context& t, u64 handle, image_shape shape, four_words at, location where) {
  return sampler(find_view(t, true, handle, where), shape, at).sample();
}

four_words fetch_texel(thread_context& t, u64 handle, image_shape shape, four_words at, location where) {
  return sampler(find_view(t, true, handle, where), shape, at).fetch();
}

four_words gather_texels(thread_context& t, u64 handle, image_shape shape, four_words at, u32 channel, location where) {
  return sampler(find_view(t, true, handle, where), shape, at).gather(channel);
}

u8* surface_bytes(thread_context& t, u64 handle, image_shape shape, four_words at, u32 size, surface_boundary boundary,
                  location where) {
  const image& texels = find_view(t, false, handle, where).texels;
  const u32* const given = at.word + is_layered(shape);
  const u32 dimensions = dimensions_of(shape);
  // Its x is in bytes.
  const position asked{static_cast<s32>(given[0]), dimensions > 1 ? static_cast<s32>(given[1]) : 0,
                       static_cast<s32>(is_layered(shape) ? at.word[0]
                                        : dimensions > 2  ? given[2]
                                                          : 0)};
  if (size > texels.row_pitch || asked[0] % size != 0) fail_access(t, "made a misaligned access to a surface", where);
  const position last{static_cast<s64>(texels.row_pitch - size), s64{texels.size.y} - 1, s64{texels.size.z} - 1};
  position nearest{};
  std::ranges::transform(asked, last, nearest.begin(),
                         [](s64 index, s64 most) { return std::clamp<s64>(index, 0, most); });
  if (nearest != asked && boundary == surface_boundary::trap) fail_access(t, "accessed a surface out of range", where);
  if (nearest != asked && boundary == surface_boundary::zero) return nullptr;
  return pointer_to<u8>(texels.address_of(0, nearest[1], nearest[2]) + nearest[0]);
}

} // namespace culprit::sim
