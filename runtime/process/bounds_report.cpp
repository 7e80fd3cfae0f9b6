#include "runtime/process/bounds_report.h"

#include "runtime/process/state.h"
#include "runtime/report/values.h"

namespace culprit::runtime {
namespace {

using namespace detail;

std::string address_text(u64 address) { return value_text(pointer_value, address, ""); }

std::string index_and_extent(const failure_report& report) {
  return "index out of bounds: " + report.expression + " has index " + std::to_string(*report.index) +
         ", and the extent is " + std::to_string(*report.extent);
}

std::string describe_object(const memory_object& object) {
  const auto at = [](const char* what, u64 id) {
    const std::optional<site> call = find_site(id);
    return call ? what + position_text(call->file, call->line) : "";
  };
  const char* const what = object.kind == object_kind::tensor   ? "in a tensor's storage of "
                           : object.kind == object_kind::marked ? "in a pool's block of "
                                                                : "in an allocation of ";
  return what + bytes_text(object.size) + (object.kind == object_kind::adopted ? ", as the driver describes it" : "") +
         at(", made at ", object.made_at) + at(", freed at ", object.freed_at);
}

/// The object at `base` that the kernel saw. It saw a size of 0 if the object was closed.
std::optional<memory_object> find_object(u64 base, u64 size) {
  for (const memory_object& object : state().allocations.find_objects(base))
    if (size ? object.size == size : object.is_freed || object.kind == object_kind::host) return object;
  return std::nullopt;
}

} // namespace

void describe_bad_index(const record& written, failure_report& report, wording& words) {
  report.index = static_cast<std::int64_t>(written.operands[0]);
  report.extent = static_cast<std::int64_t>(written.operands[1]);
  words.headline = index_and_extent(report);
}

void describe_bad_pointer(const record& written, const bounds_payload& payload, failure_report& report,
                          wording& words) {
  const auto element = static_cast<i64>(std::max(payload.element_bytes, 1U));
  const u64 index = written.operands[0], address = payload.pointer + index * element;
  const u64 base = payload.pointer - payload.offset, size = written.operands[1];
  const bool is_misaligned = payload.pointer % std::max(payload.alignment, 1U) != 0;
  const bool is_unknown = base == lowest_address || base == lowest_device_address;
  report.index = static_cast<std::int64_t>(index);
  report.extent = 0;
  if (!payload.pointer || base == lowest_device_address) {
    words.headline = "access through a null pointer: " + report.expression + " is at address " + address_text(address);
    return;
  }
  if (is_unknown && (address < lowest_address || address >= address_limit)) {
    words.headline = "access to an address that cannot exist: " + report.expression + " is at " + address_text(address);
    return;
  }

  const std::optional<memory_object> object = is_unknown ? std::nullopt : find_object(base, size);
  if (object && object->kind == object_kind::host) {
    words.headline = "access to host memory: " + report.expression + " is at " + address_text(address) +
                     ", which the device cannot reach";
    words.hint = "copy it to memory from cudaMalloc, or pin it with cudaHostRegister";
    return;
  }
  if (!is_unknown) {
    // Both count from the first whole element of the object.
    const auto offset = static_cast<i64>(payload.offset), rest = (offset % element + element) % element;
    report.index = static_cast<std::int64_t>(index + static_cast<u64>((offset - rest) / element));
    report.extent = std::max<i64>(static_cast<i64>(object ? object->size : size) - rest, 0) / element;
  }
  if (object && !size) {
    words.headline = "access to freed memory: " + report.expression + " has index " + std::to_string(*report.index);
  } else if (is_misaligned) {
    report.alignment = payload.alignment;
    words.headline = "misaligned access: " + report.expression + " is at " + address_text(address) +
                     ", and needs a multiple of " + std::to_string(payload.alignment);
  } else if (is_unknown) {
    // The table changed between the test and the record.
    words.headline = "index out of bounds: " + report.expression + " is at " + address_text(address);
  } else {
    words.headline = index_and_extent(report);
  }
  if (object) words.details.push_back(describe_object(*object));
}

} // namespace culprit::runtime
