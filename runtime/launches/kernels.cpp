#include "runtime/launches/kernels.h"

#include "runtime/support/locks.h"

#include <memory>
#include <unordered_map>

namespace culprit::runtime {
namespace {

struct registered_kernel {
  const void* host_function;
  const char* symbol;
  /// Made at the first launch, since most kernels of a large program are never launched.
  std::unique_ptr<const kernel> described = nullptr;
};

struct kernel_table {
  /// By host function, and by handle.
  std::unordered_map<const void*, std::shared_ptr<registered_kernel>> registered;
  const kernel of_prebuilt_library = {};
};

std::unique_ptr<const kernel> describe_kernel(const registered_kernel& entry) {
  const function_name name = parse_symbol(entry.symbol);
  // A kernel of a unit that was not rewritten may still call a function of one that was.
  const kernel_group unknown{detail::reaches_unknown, 0, {}};
  return std::make_unique<kernel>(
      kernel{entry.host_function, name, find_kernel_group(name.unqualified).value_or(unknown)});
}

} // namespace

bool kernel::is_pointer_parameter(size_t index) const {
  // The symbol of an extern "C" kernel does not give its parameters, so the tables do.
  if (name.parameters.empty()) return index < 64 && group.pointer_parameters >> index & 1;
  if (index >= name.parameters.size()) return false;
  std::string_view type = name.parameters[index];
  for (const std::string_view qualifier : {" restrict", " volatile", " const"})
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  return type.ends_with('*');
}

void register_kernel(const void* host_function, const char* symbol) {
  const std::lock_guard lock(tables_mutex);
  immortal<kernel_table>().registered.try_emplace(
      host_function, std::make_shared<registered_kernel>(registered_kernel{host_function, symbol}));
  ++kernel_registrations;
}

void register_kernel_handle(const void* handle, const void* host_function) {
  const std::lock_guard lock(tables_mutex);
  auto& registered = immortal<kernel_table>().registered;
  if (const auto found = registered.find(host_function); found != registered.end())
    registered.insert_or_assign(handle, std::shared_ptr(found->second));
  ++kernel_registrations;
}

const kernel& find_kernel(const void* function) {
  std::unique_lock lock(tables_mutex);
  kernel_table& table = immortal<kernel_table>();
  const auto found = table.registered.find(function);
  if (found == table.registered.end()) return table.of_prebuilt_library;
  registered_kernel& entry = *found->second;
  if (entry.described) return *entry.described;
  lock.unlock();
  std::unique_ptr<const kernel> described = describe_kernel(entry);
  lock.lock();
  if (!entry.described) entry.described = std::move(described);
  return *entry.described;
}

} // namespace culprit::runtime
