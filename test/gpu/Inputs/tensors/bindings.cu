#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

void fill(float* x, long count, cudaStream_t stream);

__global__ void set_cell(at::PackedTensorAccessor32<float, 2> x, int row, int column) {
  // The address of the end is no access.
  const auto width = &x[0][x.size(1)] - &x[0][0];
  x[row][column] = width;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("fill", [](uintptr_t address, long count) {
    fill(reinterpret_cast<float*>(address), count, c10::cuda::getCurrentCUDAStream());
  });
  m.def("set_cell", [](at::Tensor x, int row, int column) {
    set_cell<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(x.packed_accessor32<float, 2>(), row, column);
  });
}
