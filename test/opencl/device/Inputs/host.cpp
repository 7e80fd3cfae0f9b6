// Runs a kernel of an OpenCL source that enqueues others: host FILE KERNEL GROUP_SIZE
#define CL_TARGET_OPENCL_VERSION 200
#include <culprit/opencl.h>

#include <cstdio>
#include <fstream>
#include <sstream>

int main(int, char** argv) {
  using culprit::cl::check;
  std::stringstream text;
  text << std::ifstream(argv[1]).rdbuf();
  const std::string source = text.str();
  const char* pointer = source.c_str();

  cl_platform_id platform;
  cl_device_id device;
  cl_int code = 0;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &code);
  const cl_queue_properties on_device[] = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
  clCreateCommandQueueWithProperties(context, device, on_device, &code);
  check(code);
  cl_program program = clCreateProgramWithSource(context, 1, &pointer, nullptr, &code);
  culprit::cl::check_build(clBuildProgram(program, 1, &device, "-cl-std=CL2.0", nullptr, nullptr), program);

  cl_kernel kernel = clCreateKernel(program, argv[2], &code);
  int out[2] = {99, 0};
  const int group = std::stoi(argv[3]);
  const size_t one = 1;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, &code);
  check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  check(clSetKernelArg(kernel, 1, sizeof group, &group));
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr));
  check(clFinish(queue));
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, nullptr, nullptr));
  std::printf("the caller got %d, and %d work-items ran\n", out[0], out[1]);
}
