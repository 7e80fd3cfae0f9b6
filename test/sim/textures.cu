// Texture and surface objects. A GPU prints the same.
// RUN: %build -I%S/Inputs %s -o %t
// RUN: %t | FileCheck %s
#include "compare.h"

template <class T> cudaResourceDesc array_of(std::vector<T> texels, cudaExtent size, unsigned flags = 0) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  cudaMalloc3DArray(&resource.res.array.array, &format, size, flags);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {texels.data(), size.width * sizeof(T), size.width, size.height};
  copy.dstArray = resource.res.array.array;
  copy.extent = {size.width, size.height, size.depth ? size.depth : 1};
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  return resource;
}

cudaTextureObject_t texture_of(const cudaResourceDesc& resource, cudaTextureAddressMode mode, bool blends = false,
                               bool is_normalized = false, cudaTextureReadMode read = cudaReadModeElementType) {
  cudaTextureDesc how{{mode, mode, mode}, blends ? cudaFilterModeLinear : cudaFilterModePoint, read};
  how.normalizedCoords = is_normalized;
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  return texture;
}

__global__ void row(cudaTextureObject_t t, float a, float b, float c) {
  printf("%g %g %g\n", tex2D<float>(t, a, 0), tex2D<float>(t, b, 0), tex2D<float>(t, c, 0));
}
__global__ void blend(cudaTextureObject_t t) { printf("%g %g\n", tex2D<float>(t, 1, 1), tex2D<float>(t, 0.75f, 0.5f)); }
__global__ void gather(cudaTextureObject_t t) {
  const float4 four = tex2Dgather<float4>(t, 1, 1);
  printf("%g %g %g %g\n", four.x, four.y, four.z, four.w);
}
__global__ void others(cudaTextureObject_t volume, cudaTextureObject_t layers, cudaTextureObject_t cube) {
  printf("%g %g %g %g\n", tex3D<float>(volume, 1, 1, 1), tex2DLayered<float>(layers, 1, 0, 1), texCubemap<float>(cube, -2, 1, 0),
         texCubemap<float>(cube, 0, 1, 3));
}
__global__ void narrow(cudaTextureObject_t scaled, cudaTextureObject_t linear) {
  printf("%g %d %d\n", tex2D<float4>(scaled, 0, 0).y, tex1Dfetch<short>(linear, 1), tex1Dfetch<short>(linear, 2));
}
__global__ void paint(cudaSurfaceObject_t s) {
  surf2Dwrite(surf2Dread<float>(s, 400, 1, cudaBoundaryModeClamp) + surf2Dread<float>(s, 400, 1, cudaBoundaryModeZero), s, 0, 0);
}

int main() {
  const cudaResourceDesc square = array_of<float>({1, 2, 3, 4}, {2, 2, 0}, cudaArraySurfaceLoadStore);
  // CHECK: 1 2 2
  row<<<1, 1>>>(texture_of(square, cudaAddressModeClamp), -1, 1.9f, 5);
  // CHECK-NEXT: 0 2 0
  row<<<1, 1>>>(texture_of(square, cudaAddressModeBorder), -1, 1.9f, 5);
  // CHECK-NEXT: 2 1 2
  row<<<1, 1>>>(texture_of(square, cudaAddressModeWrap, false, true), -0.25f, 1.25f, 1.75f);
  // CHECK-NEXT: 1 2 1
  row<<<1, 1>>>(texture_of(square, cudaAddressModeMirror, false, true), -0.25f, 1.25f, 1.75f);
  // CHECK-NEXT: 2.5 1.25
  blend<<<1, 1>>>(texture_of(square, cudaAddressModeClamp, true));
  // CHECK-NEXT: 3 4 2 1
  gather<<<1, 1>>>(texture_of(array_of<float>({1, 2, 3, 4}, {2, 2, 0}, cudaArrayTextureGather), cudaAddressModeClamp));

  // CHECK-NEXT: 4.5 6 2 5
  const std::vector<float> eight{1, 2, 3, 4, 5, 6, 7, 8};
  others<<<1, 1>>>(texture_of(array_of(eight, {2, 2, 2}), cudaAddressModeClamp, true),
                   texture_of(array_of(eight, {2, 2, 2}, cudaArrayLayered), cudaAddressModeClamp),
                   texture_of(array_of(eight, {1, 1, 6}, cudaArrayCubemap), cudaAddressModeClamp, false, true));

  // CHECK-NEXT: 0.2 -7 0
  const short numbers[] = {3, -7, 9};
  cudaResourceDesc linear{cudaResourceTypeLinear};
  cudaMalloc(&linear.res.linear.devPtr, sizeof numbers);
  cudaMemcpy(linear.res.linear.devPtr, numbers, sizeof numbers, cudaMemcpyHostToDevice);
  linear.res.linear.desc = cudaCreateChannelDesc<short>();
  linear.res.linear.sizeInBytes = 2 * sizeof(short);
  const cudaResourceDesc colour = array_of<uchar4>({{0, 51, 0, 0}}, {1, 1, 0});
  narrow<<<1, 1>>>(texture_of(colour, cudaAddressModeClamp, false, false, cudaReadModeNormalizedFloat),
                   texture_of(linear, cudaAddressModeBorder));

  // CHECK-NEXT: painted 4 2
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &square);
  paint<<<1, 1>>>(surface);
  float top[2];
  cudaMemcpy2DFromArray(top, sizeof top, square.res.array.array, 0, 0, sizeof top, 1, cudaMemcpyDeviceToHost);
  cudaDeviceSynchronize();
  std::printf("painted %g %g\n", top[0], top[1]);
}
