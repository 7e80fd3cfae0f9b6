// Makes a real OpenCL driver fail in the way that the argument names, and prints what is raised.
#define CL_TARGET_OPENCL_VERSION 120
#include <culprit/opencl.h>

#include <cstdio>
#include <string>
#include <vector>

using culprit::cl::check;
using culprit::cl::check_build;

namespace {

const char* const good_source = "kernel void fill(global int* out) { out[get_global_id(0)] = 42; }";

struct platform {
  std::vector<cl_device_id> devices;
  cl_context context;
  cl_command_queue queue;
};

platform open_platform() {
  platform p{};
  cl_platform_id id = nullptr;
  cl_uint count = 0;
  cl_int code = CL_SUCCESS;
  check(clGetPlatformIDs(1, &id, nullptr));
  check(clGetDeviceIDs(id, CL_DEVICE_TYPE_ALL, 0, nullptr, &count));
  p.devices.resize(count);
  check(clGetDeviceIDs(id, CL_DEVICE_TYPE_ALL, count, p.devices.data(), nullptr));
  p.context = clCreateContext(nullptr, count, p.devices.data(), nullptr, nullptr, &code);
  check(code);
  p.queue = clCreateCommandQueue(p.context, p.devices[0], 0, &code);
  check(code);
  return p;
}

cl_program build(const platform& p, const char* source, const char* options) {
  cl_int code = CL_SUCCESS;
  cl_program program = clCreateProgramWithSource(p.context, 1, &source, nullptr, &code);
  check(code);
#line 100
  check_build(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), program);
  return program;
}

void run(const std::string& fault) {
  const platform p = open_platform();
  const char* source = fault == "syntax" ? "kernel void fill(global int* out) {\n  *out = misspelt;\n}" : good_source;
  cl_program program = build(p, source, fault == "options" ? "-no-such-option" : "");
  cl_int code = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, fault == "name" ? "fil" : "fill", &code);
#line 200
  check(code);
  const size_t items = 8;
  const size_t group = fault == "group" ? 3 : 4;
  cl_mem buffer = clCreateBuffer(p.context, CL_MEM_READ_WRITE, items * sizeof(int), nullptr, &code);
  check(code);
  if (fault != "unset") check(clSetKernelArg(kernel, fault == "index" ? 1 : 0, sizeof(cl_mem), &buffer));
  check(clEnqueueNDRangeKernel(p.queue, kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr));
  if (fault == "overlap") check(clEnqueueCopyBuffer(p.queue, buffer, buffer, 0, 4, 16, 0, nullptr, nullptr));
  int last = 0;
  check(clEnqueueReadBuffer(p.queue, buffer, CL_TRUE, 7 * sizeof last, sizeof last, &last, 0, nullptr, nullptr));
  std::printf("result %d\n", last);
}

} // namespace

int main(int, char** argv) {
  try {
    run(argv[1]);
  } catch (const culprit::compilation_error& e) {
    std::printf("compilation_error at line %u: %s\nlog: %s\n", e.report().line, e.what(), e.log().c_str());
  } catch (const culprit::error& e) {
    std::printf("%s at line %u: %s\n", e.report().type.c_str(), e.report().line, e.what());
  }
}
