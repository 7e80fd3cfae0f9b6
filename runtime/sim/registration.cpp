// The entry points that nvcc's generated host code calls. The toolkit's crt/host_runtime.h declares them.
#include "runtime/sim/machine.h"

#include <fatbinary_section.h>

using namespace culprit::sim;

namespace {

/// Unlike a session, does not ask for options: this runs before main, perhaps before the checking runtime is set up.
template <class F> auto with_program(F body) {
  machine& all = machine::instance();
  const lock held(all.mutex);
  return body(all.code);
}

const translated_unit& unit_of(void** handle) { return *reinterpret_cast<const translated_unit*>(handle); }

/// A stack, because a launch's argument may itself launch a kernel.
struct call_configuration {
  dim3 blocks, threads;
  std::size_t shared;
  cudaStream_t stream;
};

constexpr unsigned most_configurations = 64;
// A ring, so that a launch whose arguments throw leaves nothing that matters behind.
thread_local call_configuration configurations[most_configurations];
thread_local unsigned pushed_configurations = 0;

} // namespace

template <> void culprit::sim::add_translation_for_cuda<CUDART_VERSION / 1000>(u64 fat_binary, list<symbol*> symbols) {
  with_program([&](program& code) { code.add_translation(fat_binary, symbols); });
}

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  const u64 hash = fat_binary_fingerprint(static_cast<const __fatBinC_Wrapper_t*>(wrapper)->data);
  return with_program([&](program& code) { return reinterpret_cast<void**>(&code.claim(hash)); });
}

void __cudaRegisterFatBinaryEnd(void**) {}

// A shared library built for the simulator is never unloaded, so its code stays valid.
void __cudaUnregisterFatBinary(void**) {}

void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*, uint3*, dim3*, dim3*,
                            int*) {
  with_program([&](program& code) { code.add_kernel(stub, unit_of(handle), name); });
}

void __cudaRegisterVar(void** handle, char* shadow, char*, const char* name, int, std::size_t, int, int) {
  with_program([&](program& code) { code.add_variable(shadow, unit_of(handle).find(name)); });
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, std::size_t, int, int) {
  symbol* variable = unit_of(handle).find(name);
  if (!variable) return;
  with_program([&](program& code) {
    *pointer = pointer_to(code.place(*variable, 0));
    code.add_variable(*pointer, variable);
  });
}

// Managed variables have their addresses from the moment they are registered.
char __cudaInitModule(void**) { return 1; }

cudaError_t __cudaGetKernel(const void** handle, const void* stub) { return give(handle, stub); }

unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, std::size_t shared, cudaStream_t stream) {
  configurations[pushed_configurations++ % most_configurations] = {blocks, threads, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* blocks, dim3* threads, std::size_t* shared, void* stream) {
  if (pushed_configurations == 0) return note(cudaErrorMissingConfiguration);
  const call_configuration& top = configurations[--pushed_configurations % most_configurations];
  *blocks = top.blocks;
  *threads = top.threads;
  *shared = top.shared;
  *static_cast<cudaStream_t*>(stream) = top.stream;
  return cudaSuccess;
}
}
