#include "runtime/report/call_stack.h"

#include "runtime/report/frameworks.h"
#include "runtime/report/object_file.h"
#include "runtime/report/symbolizer.h"
#include "runtime/support/basics.h"
#include "runtime/support/loaded_objects.h"
#include "runtime/support/locks.h"
#include "runtime/support/names.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <set>
#include <unwind.h>
#include <utility>

namespace culprit::runtime {
namespace {

/// Without optimisation, Thrust alone puts dozens of frames between the program and cudart.
constexpr size_t max_frames = 64;

/// What is known of one return address.
struct frame {
  /// Innermost first: there are several where functions were inlined. Empty for an address that is in no object.
  std::vector<caller> calls;
  /// The file in which its lines are still to be looked up, or empty; and its address there.
  std::string object;
  std::uintptr_t offset = 0;
};

/// Needs tables_mutex.
struct frame_table {
  std::map<const char*, frame> by_address;
  /// count_of_unloads() when those were found. After an unload, other code may come to lie at the same addresses.
  unsigned long long unloads = 0;
  /// The objects for which addr2line did not start, or did not end.
  std::set<std::string> given_up;
};

std::vector<const char*> return_addresses_from(const void* first) {
  struct unwinding {
    std::vector<const char*> addresses;
    bool has_left_runtime = false;
  } state{{static_cast<const char*>(first)}};
  // Before glibc 2.35, the unwinder reads the list of loaded objects.
  const std::lock_guard list_lock(libraries_mutex);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& [addresses, has_left_runtime] = *static_cast<unwinding*>(argument);
        const auto* address =
            reinterpret_cast<const char*>(_Unwind_GetIP(context)); // NOLINT(performance-no-int-to-ptr)
        if (has_left_runtime && address) addresses.push_back(address);
        has_left_runtime = has_left_runtime || address == addresses.front();
        return addresses.size() < max_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &state);
  return state.addresses;
}

/// All but the lines.
frame read_frame(const char* return_address) {
  // The return address itself may belong to the next line, or the next function.
  const char* const in_call = return_address - 1;
  Dl_info info{};
  link_map* loaded = nullptr;
  if (!dladdr1(in_call, &info, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP)) return {};
  const char* const path = *loaded->l_name ? loaded->l_name : "/proc/self/exe";
  const object_file file(path, info.dli_fbase);

  frame found;
  found.offset = reinterpret_cast<std::uintptr_t>(in_call) - loaded->l_addr;
  const std::string symbol = info.dli_sname ? info.dli_sname : file.symbol_at(found.offset);
  char hexadecimal[24];
  std::snprintf(hexadecimal, sizeof hexadecimal, "+0x%zx", found.offset);
  found.calls = {
      {parse_symbol(symbol.c_str()).full, "", 0, call_side::host, info.dli_fname + std::string(hexadecimal)}};
  // A framework's lines would not be shown, and its debug information may be gigabytes.
  char real_path[PATH_MAX];
  if (framework_of_object(info.dli_fname).empty() && file.has_debug_information() && realpath(path, real_path))
    found.object = real_path;
  return found;
}

void forget_unloaded_code() {
  const std::lock_guard list_lock(libraries_mutex);
  const unsigned long long unloads = count_of_unloads();
  const std::lock_guard lock(tables_mutex);
  frame_table& table = immortal<frame_table>();
  if (std::exchange(table.unloads, unloads) != unloads) table.by_address.clear();
}

frame find_frame(const char* return_address, const std::function<void()>& before_lookup) {
  std::unique_lock lock(tables_mutex);
  auto& known = immortal<frame_table>().by_address;
  if (const auto found = known.find(return_address); found != known.end()) return found->second;
  // dladdr() takes the dynamic loader's lock, whose holder may be registering a unit.
  lock.unlock();
  before_lookup();
  frame found = read_frame(return_address);
  lock.lock();
  return known.try_emplace(return_address, std::move(found)).first->second;
}

using call_stack = std::vector<std::pair<const char*, frame>>;

/// Looks up the lines of all the frames of `stack` that are in `object`, and remembers them.
void add_lines(call_stack& stack, const std::string object) {
  std::vector<std::uintptr_t> offsets;
  for (const auto& [address, one] : stack)
    if (one.object == object) offsets.push_back(one.offset);

  std::unique_lock lock(tables_mutex);
  frame_table& table = immortal<frame_table>();
  const bool was_given_up = table.given_up.contains(object);
  lock.unlock();
  const std::optional<calls_by_offset> lines = was_given_up ? std::nullopt : look_up_lines(object, offsets);
  lock.lock();
  if (!lines) table.given_up.insert(object);

  for (auto& [address, one] : stack) {
    if (one.object != object) continue;
    one.object.clear();
    if (lines && lines->contains(one.offset)) {
      const caller from_symbols = one.calls.front();
      one.calls = lines->at(one.offset);
      for (caller& call : one.calls) {
        call.side = call_side::host;
        call.address = from_symbols.address;
      }
      // Debug information leaves out the scopes of a function that has internal linkage.
      if (!from_symbols.function.empty()) one.calls.back().function = from_symbols.function;
    }
    table.by_address[address] = one;
  }
}

} // namespace

std::vector<caller> host_callers(const void* return_address, const std::function<void()>& before_lookup) {
  forget_unloaded_code();
  call_stack stack;
  for (const char* address : return_addresses_from(return_address)) {
    frame found = find_frame(address, before_lookup);
    if (found.calls.empty() || found.calls.back().address.find("/libc.so") != std::string::npos) break;
    stack.emplace_back(address, std::move(found));
    if (stack.back().second.calls.back().function == "main") break;
  }
  for (const auto& [address, one] : stack) {
    if (one.object.empty()) continue;
    before_lookup();
    add_lines(stack, one.object);
  }
  std::vector<caller> callers;
  for (auto& [address, one] : stack) std::ranges::move(one.calls, std::back_inserter(callers));
  return callers;
}

std::string function_at(const void* return_address) {
  forget_unloaded_code();
  const frame found = find_frame(static_cast<const char*>(return_address), [] {});
  return found.calls.empty() ? "" : found.calls.back().function;
}

} // namespace culprit::runtime
