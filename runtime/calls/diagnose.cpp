#include "runtime/calls/diagnose.h"

#include "runtime/process/describe.h"
#include "runtime/report/error_class.h"
#include "runtime/report/values.h"

#include <utility>

namespace culprit::runtime {
namespace {

u64 device_limit(const culprit_cudart& cudart, cudaDeviceAttr attribute) {
  int value = 0;
  cudart.cudaDeviceGetAttribute(&value, attribute, current_device(cudart));
  return static_cast<u64>(value);
}

diagnosis over_limit(error_class type, const std::string& what, u64 requested, u64 max) {
  diagnosis found;
  found.report.type = name_of(type);
  found.report.requested = requested;
  found.report.max = max;
  found.words.headline = what + " is " + std::to_string(requested) +
                         (requested ? ", over the limit of " + std::to_string(max) : ", and must be at least 1");
  return found;
}

/// The attributes of y and z follow that of x.
std::optional<diagnosis> diagnose_dimensions(const culprit_cudart& cudart, error_class type, const char* name,
                                             index3 size, cudaDeviceAttr limit_of_x) {
  const unsigned parts[] = {size.x, size.y, size.z};
  for (int axis = 0; axis < 3; ++axis) {
    const u64 max = device_limit(cudart, static_cast<cudaDeviceAttr>(limit_of_x + axis));
    if (max && (parts[axis] == 0 || parts[axis] > max))
      return over_limit(type, name + std::string(".") + "xyz"[axis], parts[axis], max);
  }
  return std::nullopt;
}

u64 volume(index3 size) { return u64{size.x} * size.y * size.z; }

std::optional<diagnosis> diagnose_resources(const launch_note& note) {
  const launch& made = note.made;
  const culprit_cudart& cudart = *note.cudart;
  const void* const function = made.code->host_function ? made.code->host_function : note.function;
  // A later toolkit's struct may be longer than this one's.
  struct {
    cudaFuncAttributes kernel;
    char room[256];
  } padded{};
  const cudaFuncAttributes& kernel = padded.kernel;
  if (cudart.cudaFuncGetAttributes(&padded.kernel, function) != cudaSuccess) return std::nullopt;

  const u64 threads = volume(made.block), max_threads = kernel.maxThreadsPerBlock;
  if (threads > max_threads) {
    diagnosis found =
        over_limit(error_class::invalid_block_size, "the number of threads in a block", threads, max_threads);
    const bool by_registers = threads * kernel.numRegs > device_limit(cudart, cudaDevAttrMaxRegistersPerBlock) * 7 / 8;
    found.words.hint = by_registers
                           ? "with " + std::to_string(kernel.numRegs) + " registers a thread, the largest block is " +
                                 std::to_string(max_threads) + "; __launch_bounds__ makes the compiler use fewer"
                           : "the kernel's __launch_bounds__ allow " + std::to_string(max_threads);
    return found;
  }
  if (const u64 max = kernel.maxDynamicSharedSizeBytes; made.shared_bytes > max) {
    diagnosis found =
        over_limit(error_class::invalid_shared_memory, "the dynamic shared memory in bytes", made.shared_bytes, max);
    const u64 most = device_limit(cudart, cudaDevAttrMaxSharedMemoryPerBlockOptin) - kernel.sharedSizeBytes;
    if (kernel.sharedSizeBytes)
      found.words.details.push_back("the kernel also has " + bytes_text(kernel.sharedSizeBytes) +
                                    " of static shared memory");
    found.words.hint =
        made.shared_bytes > most
            ? "this device can give this kernel at most " + std::to_string(most) + " bytes"
            : "opt in to more with cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, " +
                  std::to_string(made.shared_bytes) + ")";
    return found;
  }
  int resident = 0;
  if (note.status != cudaErrorCooperativeLaunchTooLarge ||
      cudart.cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&resident, function, static_cast<int>(threads),
                                                                    made.shared_bytes, 0))
    return std::nullopt;
  return over_limit(error_class::invalid_grid_size, "the number of blocks in a cooperative grid", volume(made.grid),
                    resident * device_limit(cudart, cudaDevAttrMultiProcessorCount));
}

/// What the driver logged for the last call that failed, if that call gave `status`.
std::string driver_log(const culprit_cudart& cudart, cudaError_t status) {
  static thread_local unsigned position = 0;
  std::string text(25600, '\0');
  size_t size = text.size();
  if (!cudart.cudaLogsDumpToMemory || cudart.cudaLogsDumpToMemory(&position, text.data(), &size, 0) != cudaSuccess)
    return "";
  text.resize(std::min(size, text.find('\0')));
  // Each call's lines end with one that starts "Returning" and its code, after some fields in brackets.
  std::string last_call, current;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const size_t fields_end = text.find("] ", start);
    const std::string line = fields_end < end ? text.substr(fields_end + 2, end - fields_end - 2) : "";
    if (line.starts_with("Returning ")) {
      last_call = line.starts_with("Returning " + std::to_string(status) + " ") ? current : "";
      current.clear();
    } else if (!line.empty()) {
      current += (current.empty() ? "" : "; ") + line;
    }
  }
  return last_call;
}

void add_code(const culprit_cudart& cudart, diagnosis& found, cudaError_t status) {
  found.report.code = status;
  found.report.code_name = code_name(status);
  if (class_of_code(status) == error_class::no_device) return;
  found.report.device = current_device(cudart);
  found.report.log = driver_log(cudart, status);
  if (!found.report.log.empty()) found.words.details.push_back("the driver says: " + found.report.log);
  // The simulator ignores -arch.
  if (status == cudaErrorNoKernelImageForDevice && !cudart.backend)
    found.words.hint = "build for this device, with -arch=sm_" +
                       std::to_string(device_limit(cudart, cudaDevAttrComputeCapabilityMajor)) +
                       std::to_string(device_limit(cudart, cudaDevAttrComputeCapabilityMinor));
}

} // namespace

int current_device(const culprit_cudart& cudart) {
  int device = 0;
  cudart.cudaGetDevice(&device);
  return device;
}

std::optional<diagnosis> diagnose_grid(const culprit_cudart& cudart, index3 grid) {
  return diagnose_dimensions(cudart, error_class::invalid_grid_size, "gridDim", grid, cudaDevAttrMaxGridDimX);
}

std::optional<diagnosis> diagnose_block(const culprit_cudart& cudart, index3 block) {
  if (auto found =
          diagnose_dimensions(cudart, error_class::invalid_block_size, "blockDim", block, cudaDevAttrMaxBlockDimX))
    return found;
  const u64 max = device_limit(cudart, cudaDevAttrMaxThreadsPerBlock);
  if (!max || volume(block) <= max) return std::nullopt;
  return over_limit(error_class::invalid_block_size, "the number of threads in a block", volume(block), max);
}

diagnosis diagnose_launch(const launch_note& note) {
  const culprit_cudart& cudart = *note.cudart;
  const quiet_calls quiet(cudart);
  const error_class by_code = class_of_code(note.status);
  const bool is_about_configuration = by_code == error_class::invalid_argument || by_code == error_class::launch_error;
  std::optional<diagnosis> found;
  if (note.bad_argument) {
    found.emplace().report.type = name_of(error_class::invalid_argument);
    found->words.headline = "argument " + std::to_string(note.bad_argument) + " is " +
                            value_text(detail::pointer_value, reinterpret_cast<u64>(note.bad_pointer), "") +
                            ", which the device cannot reach";
  } else if (is_about_configuration && !note.made.graph) {
    found = diagnose_grid(cudart, note.made.grid);
    if (!found) found = diagnose_block(cudart, note.made.block);
    if (!found) found = diagnose_resources(note);
  }
  if (!found) {
    found.emplace().report.type =
        name_of(is_about_configuration || by_code == error_class::backend_error ? error_class::launch_error : by_code);
    found->words.headline = code_text(cudart, note.status);
  }
  const launch_info launched = describe_launch(note.made);
  found->words.headline =
      "cannot launch " + (note.made.graph ? "a graph" : launched.kernel) + ": " + found->words.headline;
  found->words.shared_bytes = note.made.shared_bytes;
  found->report.kernel = launched.kernel;
  if (note.bad_argument) found->report.func = launched.kernel;
  if (!note.made.graph) found->report.launch = launched;
  add_code(cudart, *found, note.status);
  return *found;
}

diagnosis diagnose_call(const culprit_cudart& cudart, cudaError_t status, const std::string& function) {
  const quiet_calls quiet(cudart);
  call_note note = std::exchange(this_thread().last_call, {});
  const bool is_this_call = note.status == status && note.function && (function.empty() || function == note.function);
  if (!is_this_call) note = {function.c_str(), status, 0, transfer_direction::unknown};

  diagnosis found;
  failure_report& report = found.report;
  report.func = note.function;
  error_class type = class_of_code(status);
  found.words.headline = (report.func.empty() ? "a CUDA call" : report.func) + " failed: " + code_text(cudart, status);
  if (report.func.starts_with("cudaMemcpy") && type != error_class::no_device && type != error_class::out_of_memory) {
    type = error_class::transfer_error;
    report.direction = note.direction;
    if (note.bytes) found.words.details.push_back("copying " + bytes_text(note.bytes) + direction_text(note.direction));
  }
  report.type = name_of(type);
  add_code(cudart, found, status);
  if (size_t available = 0, total = 0;
      type == error_class::out_of_memory && cudart.cudaMemGetInfo(&available, &total) == cudaSuccess) {
    if (note.bytes) report.requested = note.bytes;
    report.available = available;
    found.words.details.push_back((note.bytes ? "requested " + bytes_text(note.bytes) + "; " : "") + "the device has " +
                                  bytes_text(available) + " free");
  }
  if (int count = 0; type == error_class::device_not_found && cudart.cudaGetDeviceCount(&count) == cudaSuccess)
    found.words.details.push_back("the number of devices is " + std::to_string(count));
  return found;
}

} // namespace culprit::runtime
