#include "runtime/sim/program.h"

#include "runtime/sim/hardware.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <unordered_set>
#include <utility>

namespace culprit::sim {
namespace {

bool is_code(const symbol& s) { return s.kind == symbol_kind::kernel || s.kind == symbol_kind::function; }

memory_kind memory_for(const symbol& variable) {
  if (variable.kind == symbol_kind::managed) return memory_kind::managed_variable;
  return variable.kind == symbol_kind::constant ? memory_kind::constant : memory_kind::variable;
}

const symbol* find_unsupported(const symbol& kernel) {
  std::vector<const symbol*> called{&kernel};
  std::unordered_set<const symbol*> seen;
  for (std::size_t i = 0; i < called.size(); ++i) {
    if (called[i]->unsupported) return called[i];
    for (const reference& use : called[i]->references)
      if (use.target && !use.escapes && seen.insert(use.target).second) called.push_back(use.target);
  }
  return nullptr;
}

} // namespace

u32 kernel::parameter_bytes() const {
  const list<parameter>& all = code->parameters;
  return all.count == 0 ? 0 : all.end()[-1].offset + all.end()[-1].size;
}

u32 kernel::max_threads() const {
  return code->max_threads != 0 ? std::min(code->max_threads, hardware::max_threads) : hardware::max_threads;
}

u32 kernel::max_dynamic_shared(int device) const {
  const int chosen = devices[device].max_dynamic_shared;
  return chosen >= 0 ? chosen : hardware::default_shared - std::min(static_shared, hardware::default_shared);
}

u32 kernel::occupancy(u32 threads, u64 dynamic_shared) const {
  if (threads > max_threads()) return 0;
  const u64 by_threads = hardware::threads_per_multiprocessor / hardware::round_up(threads, warp_size);
  const u64 by_memory = hardware::max_shared / std::max<u64>(static_shared + dynamic_shared, 1);
  return std::min<u64>({hardware::blocks_per_multiprocessor, by_threads, by_memory});
}

std::string demangle(const char* name) {
  // A name that is not mangled, such as `f`, could be taken for a type.
  char* readable =
      std::string_view(name).starts_with("_Z") ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr;
  std::string result = readable ? readable : name;
  std::free(readable);
  return result;
}

std::string kernel::name() const { return demangle(mangled_name); }

symbol* translated_unit::find(std::string_view name) const {
  const auto* found = std::ranges::find_if(symbols, [&](const symbol* s) { return s->name == name; });
  return found == symbols.end() ? nullptr : *found;
}

translated_unit& program::claim(u64 fingerprint) {
  // One source compiled twice gives two units with one fingerprint, and each needs its own variables.
  auto unit =
      std::ranges::find_if(units_, [&](const auto& u) { return u.fingerprint == fingerprint && !u.is_claimed; });
  if (unit == units_.end()) unit = units_.emplace(units_.end());
  unit->is_claimed = true;
  return *unit;
}

void program::add_kernel(const void* stub, const translated_unit& unit, const char* name) {
  kernel& known = kernels_[stub];
  if (known.code) return;
  known.code = unit.find(name);
  known.mangled_name = name;
}

void program::add_variable(const void* shadow, symbol* variable) {
  if (variable) variables_.emplace(shadow, variable);
}

kernel* program::find_kernel(const void* stub) {
  const auto found = kernels_.find(stub);
  return found == kernels_.end() ? nullptr : &found->second;
}

kernel& program::kernel_of(symbol& code) {
  kernel& known = kernels_[&code];
  known.code = &code;
  known.mangled_name = code.name;
  return known;
}

symbol* program::find_variable(const void* shadow) const {
  const auto found = variables_.find(shadow);
  return found == variables_.end() ? nullptr : found->second;
}

std::vector<symbol*> program::reachable_from(symbol& start) const {
  std::vector<symbol*> found{&start};
  std::unordered_set<const symbol*> seen{&start};
  const auto add = [&](symbol* s) {
    if (s && seen.insert(s).second) found.push_back(s);
  };
  bool follows_pointers = false;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const symbol& user = *found[i];
    // A kernel that is launched from this one has shared memory of its own.
    if (i != 0 && user.kind == symbol_kind::kernel) continue;
    for (const reference& use : user.references) add(use.target);
    if (!user.calls_pointers || std::exchange(follows_pointers, true)) continue;
    for (const translated_unit& unit : units_)
      for (const symbol* other : unit.symbols)
        for (const reference& use : other->references)
          if (use.escapes && use.target && use.target->kind == symbol_kind::function) add(use.target);
  }
  return found;
}

bool program::load(kernel& target, int device) {
  if (target.devices[device].is_loaded) return true;
  u64 shared = 0, constants = 0;
  target.shared_variables.clear();
  target.unsupported = find_unsupported(*target.code);
  for (symbol* used : reachable_from(*target.code)) {
    if (used->kind == symbol_kind::constant) constants += used->size;
    if (used->kind == symbol_kind::shared) {
      if (used->slot == 0) used->slot = ++shared_slots_;
      if (used->slot >= target.shared_offsets.size()) target.shared_offsets.resize(used->slot + 1);
      shared = hardware::round_up(shared, used->align);
      target.shared_offsets[used->slot] = shared;
      target.shared_variables.push_back(used);
      shared += used->size;
    } else if (!is_code(*used) && place(*used, device) == 0) {
      return false;
    }
  }
  target.static_shared = std::min<u64>(shared, UINT32_MAX);
  target.constant_size = constants;
  return target.devices[device].is_loaded = true;
}

u64 program::place(symbol& variable, int device) {
  if (variable.address[device] != 0) return variable.address[device];
  const u64 slack = variable.align > hardware::allocation_alignment ? variable.align : 0;
  const u64 start = memory_.allocate({.size = std::max<u64>(variable.size, 1) + slack,
                                      .kind = memory_for(variable),
                                      .device = device,
                                      .variable = &variable});
  if (start == 0) return 0;
  const u64 address = variable.address[device] = hardware::round_up(start, variable.align);
  if (variable.kind == symbol_kind::managed) std::ranges::fill(variable.address, address);
  // An overrun of a neighbour may have left something there.
  std::memset(pointer_to(address), 0, variable.size);
  std::memcpy(pointer_to(address), variable.bytes.first, variable.bytes.count);
  for (const reference& use : variable.references) {
    const u64 target = !use.target || is_code(*use.target) ? address_of(use.target) : place(*use.target, device);
    const u64 value = (target + use.addend) >> use.first * 8;
    std::memcpy(pointer_to(address + use.offset), &value, use.size);
  }
  return address;
}

void program::unload(int device) {
  for (auto& [stub, known] : kernels_) known.devices[device] = {};
  for (const translated_unit& unit : units_)
    for (symbol* s : unit.symbols)
      if (s->kind != symbol_kind::managed) s->address[device] = 0;
}

} // namespace culprit::sim
