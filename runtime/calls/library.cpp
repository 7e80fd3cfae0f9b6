#include "runtime/calls/library.h"

#include "runtime/calls/checks.h"
#include "runtime/calls/run_wait.h"
#include "runtime/gpu/pointers.h"
#include "runtime/launches/labels.h"
#include "runtime/process/callbacks.h"
#include "runtime/process/contexts.h"
#include "runtime/process/lifetime.h"
#include "runtime/process/memory_watch.h"
#include "runtime/process/probes.h"
#include "runtime/process/units.h"
#include "runtime/process/waits.h"
#include "runtime/report/error_class.h"
#include "runtime/report/python.h"
#include "runtime/report/values.h"

#include "culprit/detail/report_bytes.h"

#include <utility>

namespace culprit::runtime::library {
namespace {

const culprit_cudart& cudart_of(const culprit_caller* caller) { return *caller->binary->cudart; }
check_point explicit_check(const culprit_caller* caller) { return {caller, 0, true}; }
std::string string_of(culprit_text text) { return {text.data, text.size}; }

culprit_text give_text(std::string text) {
  const std::string& kept = this_thread().returned_text = std::move(text);
  return {kept.data(), kept.size()};
}

const culprit_raised* raise_at(const culprit_caller* caller, diagnosis found) {
  found.report.file = caller->file;
  found.report.line = caller->line;
  found.report.function = caller->function;
  return raise_own_error(this_thread(), std::move(found), explicit_check(caller), false);
}

const culprit_raised* raise_invalid_argument(const culprit_caller* caller, const std::string& headline) {
  diagnosis found;
  found.report.type = name_of(error_class::invalid_argument);
  found.report.code = cudaErrorInvalidValue;
  found.report.func = caller->function;
  found.words.headline = headline;
  return raise_at(caller, std::move(found));
}

const culprit_raised* wait_and_check(const culprit_caller* caller, const wait_plan& plan, const char* function,
                                     const std::function<cudaError_t()>& call) {
  thread_state& thread = this_thread();
  const seen_call seen(thread);
  const auto [status, may_be_due] = follow_wait(thread, cudart_of(caller), plan, call);
  if (may_be_due) {
    const delivery result = deliver(thread, explicit_check(caller), thread.latest_wait, status);
    finish_wait(thread, result.status);
    if (result.raised || is_sticky(status)) return result.raised;
  }
  if (is_sticky(status)) return deliver_lost_context(thread, explicit_check(caller), status).raised;
  return status == cudaSuccess ? nullptr : raise_at(caller, diagnose_call(cudart_of(caller), status, function));
}

const culprit_raised* check_size(const culprit_caller* caller, std::optional<diagnosis> found) {
  if (!found) return nullptr;
  found->report.code = cudaErrorInvalidConfiguration;
  return raise_at(caller, std::move(*found));
}

const culprit_raised* reject_pointer(const culprit_caller* caller, const void* pointer, culprit_text name,
                                     const char* side) {
  return raise_invalid_argument(caller, (name.size ? string_of(name) : "the pointer") + " must be on the " + side +
                                            ", and is " + pointer_description(cudart_of(caller), pointer));
}

/// The name is in a struct whose layout differs between toolkits, but it is always the first member.
std::string name_of_device(const culprit_cudart& cudart, int ordinal) {
  alignas(16) char properties[4096] = {};
  for (const auto get : {cudart.cudaGetDeviceProperties_v2, cudart.cudaGetDeviceProperties})
    if (get && get(properties, ordinal) == cudaSuccess) return properties;
  return "unnamed";
}

void keep_until_exit(callback_kind kind, const culprit_callback* callback) {
  set_callback(kind, callback);
  if (callback) install_callback_handler();
}

} // namespace

const culprit_raised* check_device(const culprit_caller* caller) {
  return wait_and_check(caller, {.covers_context = true}, "cudaDeviceSynchronize",
                        cudart_of(caller).cudaDeviceSynchronize);
}

const culprit_raised* check_contexts(const culprit_caller* caller) {
  // Waiting for a device would break a capture.
  if (state().has_open_capture) return nullptr;
  for (const auto& context : with_ledger([] { return state().contexts; })) {
    const auto [is_watched, is_lost] =
        with_ledger([&] { return std::pair(context->is_watched, context->first_cause != nullptr); });
    if (!is_watched || (!is_lost && context->is_gone())) continue;
    const culprit_binary binary{&context->cudart, nullptr, 0, nullptr};
    culprit_caller in_context = *caller;
    in_context.binary = &binary;
    const std::intptr_t previous = context->backend.enter(&context->name);
    const culprit_raised* const raised = check_device(&in_context);
    context->backend.leave(previous);
    if (raised) return raised;
  }
  return nullptr;
}

const culprit_raised* check_stream(const culprit_caller* caller, void* stream) {
  const cudaStream_t handle = stream ? static_cast<cudaStream_t>(stream) : cudaStreamLegacy;
  const named_stream awaited(this_thread(), cudart_of(caller), handle);
  return wait_and_check(caller, {.stream = &awaited}, "cudaStreamSynchronize",
                        [&] { return cudart_of(caller).cudaStreamSynchronize(handle); });
}

const culprit_raised* check_code(const culprit_caller* caller, int code) {
  const auto status = static_cast<cudaError_t>(code);
  thread_state& thread = this_thread();
  const seen_call seen(thread);
  thread.was_just_handed = false;
  // The code may be the one that a wait has just returned for a kernel's failure.
  const std::shared_ptr<const outcome> handed = std::exchange(thread.handed, nullptr);
  if (handed && handed->report.code == code && error_mode_at(explicit_check(caller)) == error_mode::raise) {
    if (owed_error == status) owed_error = cudaSuccess;
    return &(thread.last_raised = handed)->raised;
  }
  context_state* const context = is_sticky(status) ? current_context(thread, cudart_of(caller)) : nullptr;
  if (context && probe_for_loss(*context)) return deliver_lost_context(thread, explicit_check(caller), status).raised;
  return raise_at(caller, diagnose_call(cudart_of(caller), status, ""));
}

const culprit_raised* check_grid_size(const culprit_caller* caller, unsigned x, unsigned y, unsigned z) {
  return check_size(caller, diagnose_grid(cudart_of(caller), {x, y, z}));
}

const culprit_raised* check_block_size(const culprit_caller* caller, unsigned x, unsigned y, unsigned z) {
  return check_size(caller, diagnose_block(cudart_of(caller), {x, y, z}));
}

const culprit_raised* check_memory(const culprit_caller* caller, size_t bytes) {
  size_t available = 0, total = 0;
  if (const cudaError_t status = cudart_of(caller).cudaMemGetInfo(&available, &total))
    return check_code(caller, status);
  if (bytes <= available) return nullptr;
  diagnosis found;
  found.report.type = name_of(error_class::out_of_memory);
  found.report.code = cudaErrorMemoryAllocation;
  found.report.device = current_device(cudart_of(caller));
  found.report.requested = bytes;
  found.report.available = available;
  found.words.headline =
      "out of memory: " + bytes_text(bytes) + " are needed, and the device has " + bytes_text(available) + " free";
  return raise_at(caller, std::move(found));
}

const culprit_raised* check_on_gpu(const culprit_caller* caller, const void* pointer, culprit_text name) {
  return is_device_memory(cudart_of(caller), pointer) ? nullptr : reject_pointer(caller, pointer, name, "GPU");
}

const culprit_raised* check_on_cpu(const culprit_caller* caller, const void* pointer, culprit_text name) {
  const bool is_usable = pointer && memory_type_of(cudart_of(caller), pointer) != cudaMemoryTypeDevice;
  return is_usable ? nullptr : reject_pointer(caller, pointer, name, "CPU");
}

const culprit_raised* reject_argument(const culprit_caller* caller, culprit_text message) {
  return raise_invalid_argument(caller, "invalid argument" + (message.size ? ": " + string_of(message) : ""));
}

const culprit_raised* configure(const culprit_caller* caller, culprit_text options) {
  const bool trapped = always_traps();
  const std::string problem = set_options(option_layer::configured, string_of(options));
  if (!problem.empty()) return raise_invalid_argument(caller, "culprit::configure: " + problem);
  configure_backends();
  if (always_traps() != trapped) publish_stop_mode();
  return nullptr;
}

culprit_text describe_device(const culprit_binary* binary, int ordinal) {
  const culprit_cudart& cudart = *binary->cudart;
  const quiet_calls quiet(cudart);
  const std::string title = "device " + std::to_string(ordinal) + ": ";
  int value = 0;
  if (const cudaError_t status = cudart.cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, ordinal))
    return give_text(title + code_text(cudart, status));
  const auto number = [&](cudaDeviceAttr attribute) {
    cudart.cudaDeviceGetAttribute(&value, attribute, ordinal);
    return std::to_string(value);
  };
  const auto version = [&](auto get) {
    get(&value);
    return std::to_string(value / 1000) + "." + std::to_string(value % 1000 / 10);
  };
  std::string text =
      title + name_of_device(cudart, ordinal) + ", compute capability " + number(cudaDevAttrComputeCapabilityMajor);
  text += "." + number(cudaDevAttrComputeCapabilityMinor);
  text += ", " + number(cudaDevAttrMultiProcessorCount) + " multiprocessors";
  // Asking another device for its memory would create a context there.
  if (size_t available = 0, total = 0;
      ordinal == current_device(cudart) && cudart.cudaMemGetInfo(&available, &total) == cudaSuccess)
    text += ", " + std::to_string(available >> 20) + " of " + std::to_string(total >> 20) + " MiB free";
  text += ", at most " + number(cudaDevAttrMaxThreadsPerBlock) + " threads and ";
  text += number(cudaDevAttrMaxSharedMemoryPerBlockOptin) + " bytes of shared memory a block";
  text += ", driver " + version(cudart.cudaDriverGetVersion);
  return give_text(text + ", runtime " + version(cudart.cudaRuntimeGetVersion));
}

culprit_text describe_pointer(const culprit_binary* binary, const void* pointer) {
  return give_text(pointer_description(*binary->cudart, pointer));
}

void push_label(culprit_text label) {
  thread_state& thread = this_thread();
  thread.labels.push_back(string_of(label));
  thread.label_numbers.push_back(store_labels(thread.labels));
}

void pop_label() {
  thread_state& thread = this_thread();
  // A Python generator may end on another thread.
  if (thread.labels.empty()) return;
  thread.labels.pop_back();
  thread.label_numbers.pop_back();
  // A long-lived scope must not be forgotten because of the many that come and go inside it.
  if (!thread.labels.empty() && labels_of(thread.label_numbers.back()).empty())
    thread.label_numbers.back() = store_labels(thread.labels);
}

culprit_text last_report() {
  const std::shared_ptr<const outcome>& last = this_thread().last_raised;
  return last ? last->raised.report : culprit_text{};
}

culprit_text to_json(culprit_text report) {
  return give_text(report_json(detail::report_from_bytes(report.data, report.size)));
}

culprit_text recall_report(std::uint64_t number, bool* is_this_threads) {
  std::optional<remembered_report> found = runtime::recall_report(number);
  if (!found) return {};
  *is_this_threads = found->is_this_threads;
  return give_text(std::move(found->json));
}

void note_failure(culprit_text report) {
  thread_state& thread = this_thread();
  thread.last_raised = outcome_of(detail::report_from_bytes(report.data, report.size));
  publish(*thread.last_raised, printing::first_line);
  run_own_callbacks(nullptr);
}

void on_failure(const culprit_callback* callback) { keep_until_exit(callback_kind::on_failure, callback); }

void on_log(const culprit_callback* callback) { keep_until_exit(callback_kind::on_log, callback); }

void mark_block(const culprit_binary* binary, const void* pointer, size_t bytes, void* stream) {
  if (!any_unit_checks_bounds || !pointer) return;
  const culprit_cudart& cudart = *binary->cudart;
  const context_state* context = current_context(this_thread(), cudart);
  if (!context) return;
  bool is_in_graph = false;
  if (state().has_open_capture) {
    const quiet_calls quiet(cudart);
    is_in_graph = is_capturing(cudart, static_cast<cudaStream_t>(stream)).value_or(true);
  }
  state().allocations.mark_block(*context, reinterpret_cast<u64>(pointer), bytes, is_in_graph);
  publish_if_urgent();
}

} // namespace culprit::runtime::library
