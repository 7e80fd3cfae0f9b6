// The shims: for each row of common/calls.def, a function that describes the call to the engine and lets the engine make it.
//
// Each exists three times. The linker's --wrap sends this binary's own calls to the first. The engine redirects the imports of
// prebuilt libraries to the other two, one for each shared cudart. Nothing here uses the C++ library.
#include "runtime/interface/own_engine.h"
#include "runtime/shims/facts.h"

#include <atomic>
#include <cstdio>
#include <iterator>
#include <pthread.h>

using namespace culprit::shims;
using culprit::call_effect;

extern "C" {
/// The simulator's, if this binary was linked with it.
[[gnu::weak]] extern const culprit_backend culprit_simulator_backend;

// --wrap gives the name `__real_` to a function that has a shim. Both names are weak, since no cudart has every function.
#define CULPRIT_CUDART(name, ...)                                                                                      \
  [[gnu::weak]] void culprit_wrapped_##name() asm("__real_" #name);                                                    \
  [[gnu::weak]] void culprit_plain_##name() asm(#name);
#include "runtime/interface/cudart.def"
#undef CULPRIT_CUDART
}

namespace {

culprit_cudart linked_cudart, shared_cudarts[culprit_shared_cudart_count];
constinit std::atomic<const culprit_engine*> joined_engine = nullptr;
/// That engine's `threads_owed_an_error`.
constinit std::atomic<const unsigned*> threads_owed = nullptr;

void join_engine() {
#define CULPRIT_CUDART(name, ...)                                                                                      \
  linked_cudart.name = reinterpret_cast<decltype(linked_cudart.name)>(culprit_wrapped_##name ? culprit_wrapped_##name  \
                                                                                             : culprit_plain_##name);
#include "runtime/interface/cudart.def"
#undef CULPRIT_CUDART
  linked_cudart.backend = &culprit_simulator_backend;
  const culprit_engine* const first = culprit::runtime::find_process_engine();
  first->attach(&culprit_this_binary);
  threads_owed = first->threads_owed_an_error;
  joined_engine.store(first, std::memory_order_release);
}

/// `describe` fills in a culprit_call, and `invoke` makes the call of cudart that one describes.
template <class Describe, class Invoke>
[[gnu::always_inline]] inline cudaError_t tell_engine(const Describe& describe, Invoke invoke) {
  const culprit_engine* const engine = culprit_process_engine();
  culprit_call call{};
  describe(call);
  call.invoke = [](culprit_call* made) { return (*static_cast<Invoke*>(made->invoke_state))(*made); };
  call.invoke_state = &invoke;
  return static_cast<cudaError_t>(engine->intercept(&call));
}

template <class Describe, class Invoke>
[[gnu::cold, gnu::noinline]] cudaError_t tell_engine_rarely(Describe describe, Invoke invoke) {
  return tell_engine(describe, invoke);
}

bool is_nobody_owed() {
  const unsigned* const count = threads_owed.load(std::memory_order_relaxed);
  return count && __atomic_load_n(count, __ATOMIC_RELAXED) == 0;
}

/// Stands for a call that has been made already.
struct known_result {
  cudaError_t status;
  cudaError_t operator()(const culprit_call&) const { return status; }
};

template <call_effect Effect, class Describe, class Invoke>
[[gnu::always_inline]] inline cudaError_t intercept(Describe describe, Invoke invoke) {
  // PyTorch makes about ten of these two kinds of call for each launch. They matter only while some thread is owed an error.
  if constexpr (Effect == call_effect::asks_about_device) {
    if (is_nobody_owed()) [[likely]]
      return invoke(culprit_call{});
    return tell_engine_rarely(describe, invoke);
  } else if constexpr (role_of(Effect) == culprit::call_role::last_error) {
    if (!is_nobody_owed()) [[unlikely]]
      return tell_engine_rarely(describe, invoke);
    const cudaError_t status = invoke(culprit_call{});
    return status == cudaSuccess ? status : tell_engine_rarely(describe, known_result{status});
  } else {
    return tell_engine(describe, invoke);
  }
}

} // namespace

// The body of a shim. `real` is the function of cudart that it stands for.
#define CULPRIT_SHIM_BODY(which_cudart, real, call_name, per_thread, call_effect_name, passed, facts)                  \
  {                                                                                                                    \
    const void* const return_address = __builtin_return_address(0);                                                    \
    const auto describe = [=](culprit_call& c) {                                                                       \
      c.cudart = &(which_cudart);                                                                                      \
      c.name = #call_name;                                                                                             \
      c.effect = call_effect::call_effect_name;                                                                        \
      c.is_per_thread = per_thread;                                                                                    \
      c.return_address = return_address;                                                                               \
      CULPRIT_UNPACK facts;                                                                                            \
    };                                                                                                                 \
    return intercept<call_effect::call_effect_name>(                                                                   \
        describe, [=]([[maybe_unused]] const culprit_call& c) { return (real)passed; });                               \
  }
#define CULPRIT_UNPACK(...) __VA_ARGS__

// Calls CULPRIT_SYMBOL for each of a row's one or two symbols.
#define CULPRIT_CALL(name, suffix, ...)                                                                                \
  CULPRIT_SYMBOL(name, name, false, __VA_ARGS__) CULPRIT_WITH_##suffix(name, __VA_ARGS__)
#define CULPRIT_WITH_none(name, ...)
#define CULPRIT_WITH__ptsz(name, ...) CULPRIT_SYMBOL(name##_ptsz, name, true, __VA_ARGS__)
#define CULPRIT_WITH__ptds(name, ...) CULPRIT_SYMBOL(name##_ptds, name, true, __VA_ARGS__)

// The shim is weak, so that a program which wraps the same function for its own ends still links.
#define CULPRIT_SYMBOL(symbol, name, per_thread, effect, parameters, passed, facts)                                    \
  extern "C" [[gnu::weak]] cudaError_t __real_##symbol parameters;                                                     \
  extern "C" [[gnu::weak]] cudaError_t __wrap_##symbol parameters CULPRIT_SHIM_BODY(                                   \
      linked_cudart, __real_##symbol, name, per_thread, effect, passed, facts) namespace {                             \
    void* imported_##symbol[culprit_shared_cudart_count];                                                              \
    template <int Cudart>                                                                                              \
    cudaError_t redirected_##symbol parameters CULPRIT_SHIM_BODY(                                                      \
        shared_cudarts[Cudart], reinterpret_cast<decltype(&__real_##symbol)>(imported_##symbol[Cudart]), name,         \
        per_thread, effect, passed, facts)                                                                             \
  }
#include "common/calls.def"
#undef CULPRIT_SYMBOL

namespace {
#define CULPRIT_SYMBOL(symbol, ...)                                                                                    \
  {#symbol,                                                                                                            \
   {reinterpret_cast<void*>(redirected_##symbol<0>), reinterpret_cast<void*>(redirected_##symbol<1>)},                 \
   imported_##symbol},
const culprit_import_shim import_shims[] = {
#include "common/calls.def"
};
#undef CULPRIT_SYMBOL
} // namespace

extern "C" {

const culprit_binary culprit_this_binary = {&linked_cudart, import_shims, std::size(import_shims), shared_cudarts};

const culprit_engine* culprit_process_engine() noexcept {
  if (const culprit_engine* engine = joined_engine.load(std::memory_order_acquire)) [[likely]]
    return engine;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, join_engine);
  return joined_engine;
}

void libculprit_runtime_missing_see_culprit_flags_link(const culprit::detail::unit_info* unit) noexcept {
  culprit_process_engine()->add_unit(&culprit_this_binary, unit);
}

/// For <culprit/pool.h>, which refers to it weakly.
[[gnu::visibility("hidden")]] void culprit_mark_block(const void* pointer, size_t bytes, cudaStream_t stream) {
  culprit_process_engine()->mark_block(&culprit_this_binary, pointer, bytes, stream);
}

/// For <culprit/opencl.h>, which refers to it weakly.
[[gnu::visibility("default")]] void culprit_note_failure(const char* report, size_t size) {
  culprit_process_engine()->note_failure({report, size});
}

/// What that header called in version 0.1. The reference is weak, so no link can be made to fail over it.
[[gnu::visibility("hidden")]] void culprit_v1_note_failure(const void*) {
  std::fputs(
      "culprit: an OpenCL call failed in an object that an older culprit compiled; rebuild it to get the report\n",
      stderr);
}

// It returns no code, so it has no row. It is weak for the reason that the other shims are.
[[gnu::weak]] const char* __wrap_cudaGetErrorString(cudaError_t code) {
  const culprit_engine* const engine = culprit_process_engine();
  return engine->error_string(code, linked_cudart.cudaGetErrorString(code), __builtin_return_address(0));
}

// It returns nothing, and a prebuilt library has made its calls before it could be redirected. So it has no row.
void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*, dim3*, dim3*, int*);
void __wrap___cudaRegisterFunction(void** module, const char* function, char* device_function, const char* symbol,
                                   int limit, uint3* thread, uint3* block, dim3* block_size, dim3* grid_size,
                                   int* warp_size) {
  __real___cudaRegisterFunction(module, function, device_function, symbol, limit, thread, block, block_size, grid_size,
                                warp_size);
  culprit_call call{};
  call.effect = call_effect::registers_kernel;
  call.function = function;
  call.symbol = symbol;
  culprit_process_engine()->intercept(&call);
}

} // extern "C"
