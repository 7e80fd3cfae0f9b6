// RUN: %rewritten %s | %check
// RUN: %compiles -rdc=true %s
// RUN: %culprit sites -rdc=true %s | %expect SITES
template <class T> __global__ void kernel(T) {}

// SITES: device_launch in parent
__global__ void parent() { kernel<<<1, 1>>>(0); }

void host(bool flag, void** arguments, int* memory) {
  // SITES: launches.cu:[[#@LINE+2]]:{{[0-9]+}}: launch in host
  // CHECK: if (flag) (kernel<int><<<1, 2>>>(3), culprit::detail::launched({{[0-9a-fx]+}})); else flag = true;
  if (flag) kernel<int><<<1, 2>>>(3); else flag = true;
  // SITES: launch in host: cudaLaunchKernel
  cudaLaunchKernel((void*)kernel<int>, 1, 1, arguments, 0, nullptr);
  // SITES: call in host: cudaSetDevice
  // CHECK: culprit::detail::checked(cudaSetDevice(0),
  cudaSetDevice(0);
  // CHECK: {{^}}  (void)cudaSetDevice(1);
  (void)cudaSetDevice(1);
  // SITES-NEXT: call in host: cudaFree
  // CHECK: flag = culprit::detail::waited({{.*}}cudaFree(memory)
  flag = cudaFree(memory);
  // CHECK: return (kernel<<<1, 1>>>(flag), culprit::detail::launched(
  return kernel<<<1, 1>>>(flag);
}
