#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

void launch_take(const at::Tensor& values, const at::Tensor& index, at::Tensor& out);

static at::Tensor take(const at::Tensor& values, const at::Tensor& index) {
  TORCH_CHECK(values.is_cuda() && index.device() == values.device(), "both tensors must be on one GPU");
  const c10::cuda::CUDAGuard guard(values.device());
  at::Tensor out = at::empty(index.sizes(), values.options());
  if (index.numel() > 0) launch_take(values.contiguous(), index.contiguous(), out);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("take", &take); }
