#include "scenario.h"

// In library_kernel.cu.
void start_failing(cudaStream_t stream) noexcept;
void start_throwing();

SCENARIO(check_waits_and_raises_once) {
  cudaStream_t stream;
  culprit::check(cudaStreamCreate(&stream));
  start_failing(stream);
  RAISED(assertion_error, culprit::check(stream));
  culprit::check(stream);
  start_failing(stream);
  RAISED(assertion_error, culprit::check());
  culprit::check();
}

SCENARIO(check_gives_a_code_its_class) {
  culprit::check(cudaSuccess);
  RAISED(no_device, culprit::check(cudaErrorNoDevice));
  RAISED(device_not_found, culprit::check(cudaErrorInvalidDevice));
  RAISED(invalid_argument, culprit::check(cudaErrorInvalidValue));
  RAISED(compilation_error, culprit::check(cudaErrorNoKernelImageForDevice));
  RAISED(launch_error, culprit::check(cudaErrorLaunchOutOfResources));
  RAISED(memory_fault, culprit::check(cudaErrorIllegalAddress));
  EXPECT_AT(RAISED(backend_error, culprit::check(cudaErrorNotSupported)), "cudaErrorNotSupported");
  void* memory = nullptr;
  EXPECT_EQ(RAISED(out_of_memory, culprit::check(cudaMalloc(&memory, size_t{1} << 46))).requested, 1LL << 46);
}

SCENARIO(check_of_a_kernels_code_gives_the_kernels_report) {
  start_failing(nullptr);
  EXPECT_EQ(RAISED(assertion_error, culprit::check(cudaDeviceSynchronize())).values, "n=1");
}

SCENARIO(try_with) {
  const auto good = culprit::try_with([] { return std::unique_ptr<int>(new int(4)); });
  EXPECT(good.has_value() && **good == 4 && *good.value() == 4);
  const auto bad = culprit::try_with([] { return culprit::check(cudaErrorInvalidDevice), 1; });
  EXPECT(!bad && bad.value_or(9) == 9 && dynamic_cast<const culprit::device_not_found*>(&bad.error()));
  RAISED(device_not_found, bad.value());
  auto copy = culprit::try_with([] { return 2; });
  copy = bad;
  EXPECT_EQ(copy.error().code(), cudaErrorInvalidDevice);
  EXPECT(culprit::try_with([] {}).has_value());
  EXPECT_EQ(THROWN(int, culprit::try_with(start_throwing)), 5);
  EXPECT_EQ(culprit::last_report().type, "throw");
}

SCENARIO(with_context) {
  int value = 0;
  EXPECT(&culprit::with_context("a reference", [&]() -> int& { return value; }) == &value);
  const auto inner = [] { culprit::with_context("inner", [] { culprit::assert_arg(false); }); };
  EXPECT_EQ(RAISED(invalid_argument, culprit::with_context("outer", inner)).context, "outer, inner");
  EXPECT_EQ(RAISED(invalid_argument, culprit::assert_arg(false)).context, "");
}

SCENARIO(sizes) {
  culprit::check_grid_size(dim3(2147483647, 65535, 65535));
  culprit::check_block_size(dim3(16, 1, 64));
  culprit::check_memory(1024);
  EXPECT_EQ(RAISED(invalid_grid_size, culprit::check_grid_size(dim3(1, 1, 65536))).max, 65535);
  EXPECT_EQ(RAISED(invalid_block_size, culprit::check_block_size(dim3(16, 16, 5))).requested, 1280);
  EXPECT_EQ(RAISED(out_of_memory, culprit::check_memory(size_t{1} << 46)).requested, 1LL << 46);
}

void resize(int rows) { culprit::assert_arg(rows > 0, "rows must be positive"); }

SCENARIO(arguments) {
  resize(1);
  const auto error = THROWN(culprit::invalid_argument, resize(0));
  EXPECT_EQ(error.func(), "resize");
  EXPECT_HAS(error.what(), "rows must be positive");
}

SCENARIO(pointers) {
  int host = 0, *device = on_device<int>(4), *both = managed<int>();
  culprit::assert_on_gpu(device + 3);
  culprit::assert_on_gpu(both);
  culprit::assert_on_cpu(both);
  culprit::assert_on_cpu(&host);
  EXPECT_HAS(RAISED(invalid_argument, culprit::assert_on_gpu(&host, "weights")).message, "weights must be on the GPU");
  RAISED(invalid_argument, culprit::assert_on_cpu(device));
  RAISED(invalid_argument, culprit::assert_on_gpu(nullptr));
  EXPECT_HAS(culprit::describe_pointer(device), "device");
  EXPECT_HAS(culprit::describe_pointer(both), "managed");
  EXPECT_HAS(culprit::describe_pointer(&host), "host");
  EXPECT_HAS(culprit::describe_pointer(nullptr), "null");
}

SCENARIO(describing_a_device_raises_nothing) {
  EXPECT_HAS(culprit::describe_device(0), "compute capability");
  EXPECT_HAS(culprit::describe_device(99), "cudaErrorInvalidDevice");
  EXPECT(cudaGetLastError() == cudaSuccess && !culprit::last_report());
}
