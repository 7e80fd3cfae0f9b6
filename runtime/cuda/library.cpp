// The functions of <culprit/culprit.h>.
#include "culprit/culprit.h"

#include "runtime/core/labels.h"
#include "runtime/core/values.h"
#include "runtime/cuda/deliver.h"
#include "runtime/cuda/pointers.h"

// cudaGetDeviceProperties has one symbol in CUDA 12 and another in 13.
extern "C" {
[[gnu::weak]] cudaError_t culprit_device_properties(void*, int) __asm__("cudaGetDeviceProperties");
[[gnu::weak]] cudaError_t culprit_device_properties_v2(void*, int) __asm__("cudaGetDeviceProperties_v2");
}

namespace culprit {

using namespace runtime;

namespace {

constexpr check_point explicit_check{check_point::kind::wait, 0, true};

void raise_at(diagnosis found, source_location where) {
  found.report.file = where.file;
  found.report.line = where.line;
  found.report.function = where.function;
  raise_own_error(std::move(found), explicit_check, false);
}

void raise_invalid_argument(const std::string& headline, source_location where) {
  diagnosis found;
  found.report.type = "invalid_argument";
  found.report.code = cudaErrorInvalidValue;
  found.report.func = where.function;
  found.words.headline = headline;
  raise_at(std::move(found), where);
}

template <class Wait>
void check_after(const wait_scope& scope, const char* function, Wait wait, source_location where) {
  thread_state& thread = this_thread();
  thread.is_waiting = true;
  const done_waiting done(thread);
  const cudaError_t status = wait();
  finish_wait(scope, status);
  if (needs_attention()) deliver(explicit_check, status);
  if (status != cudaSuccess && !is_sticky(status)) raise_at(diagnose_call(status, function), where);
}

void check_size(std::optional<diagnosis> found, source_location where) {
  if (!found) return;
  found->report.code = cudaErrorInvalidConfiguration;
  raise_at(std::move(*found), where);
}

std::string subject(const std::string& name) { return name.empty() ? "the pointer" : name; }

/// The name is in a struct whose layout differs between toolkits, but it is always the first member.
std::string name_of_device(int ordinal) {
  alignas(16) char properties[4096] = {};
  using get_properties = cudaError_t(void*, int);
  for (get_properties* get : {culprit_device_properties_v2, culprit_device_properties})
    if (get && get(properties, ordinal) == cudaSuccess) return properties;
  return "unnamed";
}

} // namespace

void detail::check_stream(cudaStream_t stream, source_location where) {
  stream = explicit_stream(stream, false);
  check_after(
      stream_scope(stream), "cudaStreamSynchronize", [&] { return __real_cudaStreamSynchronize(stream); }, where);
}

void detail::check_argument(bool holds, const std::string& message, source_location where) {
  if (!holds) raise_invalid_argument("invalid argument" + (message.empty() ? "" : ": " + message), where);
}

void detail::push_context(const std::string& label) {
  thread_state& thread = this_thread();
  thread.extras->labels.push_back(label);
  thread.extras->outer_label_numbers.push_back(thread.label_number);
  thread.label_number = remember_labels(thread.extras->labels);
}

void detail::pop_context() noexcept {
  thread_state& thread = this_thread();
  thread.extras->labels.pop_back();
  thread.label_number = thread.extras->outer_label_numbers.back();
  thread.extras->outer_label_numbers.pop_back();
  // A long-lived scope must not be forgotten because of the many that come and go inside it.
  if (thread.label_number && labels_of(thread.label_number).empty())
    thread.label_number = remember_labels(thread.extras->labels);
}

inline namespace v1 {

void check(source_location where) {
  check_after(device_scope(), "cudaDeviceSynchronize", __real_cudaDeviceSynchronize, where);
}

void check(cudaError_t code, source_location where) {
  if (code == cudaSuccess) return;
  rethrow_handed(code);
  if (is_sticky(code)) {
    std::unique_lock lock(devices().mutex);
    const bool is_gone = probe_context(current_device());
    lock.unlock();
    if (is_gone) return static_cast<void>(deliver(explicit_check, code));
  }
  raise_at(diagnose_call(code, ""), where);
}

failure_report last_report() {
  const auto& last = this_thread().extras->last_report;
  return last ? *last : failure_report();
}

std::string to_json(const failure_report& report) { return report_json(report); }

void configure(const std::string& text) {
  const stop_mode before = options().stop;
  const std::string problem = set_options(option_layer::configured, text);
  if (!problem.empty()) raise_invalid_argument("culprit::configure: " + problem, {"", 0, "configure"});
  if (options().stop != before) publish_stop_mode();
}

void check_grid_size(dim3 grid, source_location where) { check_size(diagnose_grid({grid.x, grid.y, grid.z}), where); }

void check_block_size(dim3 block, source_location where) {
  check_size(diagnose_block({block.x, block.y, block.z}), where);
}

void check_memory(std::size_t bytes, source_location where) {
  size_t available = 0, total = 0;
  if (const cudaError_t status = cudaMemGetInfo(&available, &total)) return check(status, where);
  if (bytes <= available) return;
  diagnosis found;
  found.report.type = "out_of_memory";
  found.report.code = cudaErrorMemoryAllocation;
  found.report.device = current_device();
  found.report.requested = bytes;
  found.report.available = available;
  found.words.headline =
      "out of memory: " + bytes_text(bytes) + " are needed, and the device has " + bytes_text(available) + " free";
  raise_at(std::move(found), where);
}

void assert_on_gpu(const void* pointer, const std::string& name, source_location where) {
  if (!is_device_memory(pointer))
    raise_invalid_argument(subject(name) + " must be on the GPU, and is " + pointer_description(pointer), where);
}

void assert_on_cpu(const void* pointer, const std::string& name, source_location where) {
  if (!pointer || is_device_only_memory(pointer))
    raise_invalid_argument(subject(name) + " must be on the CPU, and is " + pointer_description(pointer), where);
}

std::string describe_device(int ordinal) {
  const quiet_calls quiet;
  const std::string title = "device " + std::to_string(ordinal) + ": ";
  int value = 0;
  if (const cudaError_t status = cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, ordinal))
    return title + code_text(status);
  const auto number = [&](cudaDeviceAttr attribute) {
    cudaDeviceGetAttribute(&value, attribute, ordinal);
    return std::to_string(value);
  };
  const auto version = [&](auto get) {
    get(&value);
    return std::to_string(value / 1000) + "." + std::to_string(value % 1000 / 10);
  };
  std::string text =
      title + name_of_device(ordinal) + ", compute capability " + number(cudaDevAttrComputeCapabilityMajor);
  text += "." + number(cudaDevAttrComputeCapabilityMinor);
  text += ", " + number(cudaDevAttrMultiProcessorCount) + " multiprocessors";
  // Asking another device for its memory would create a context there.
  if (size_t available = 0, total = 0; ordinal == current_device() && cudaMemGetInfo(&available, &total) == cudaSuccess)
    text += ", " + std::to_string(available >> 20) + " of " + std::to_string(total >> 20) + " MiB free";
  text += ", at most " + number(cudaDevAttrMaxThreadsPerBlock) + " threads and ";
  text += number(cudaDevAttrMaxSharedMemoryPerBlockOptin) + " bytes of shared memory a block";
  text += ", driver " + version(cudaDriverGetVersion);
  return text + ", runtime " + version(cudaRuntimeGetVersion);
}

std::string describe_pointer(const void* pointer) { return pointer_description(pointer); }

} // namespace v1
} // namespace culprit
