// The part of function_writer that finds a call's function, and passes its arguments.
#include "runtime/sim/abi.h"
#include "tool/sim/writer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace culprit::tool::sim {

using form = ptx::operand::form;
using ptx::space;

function_writer::call_buffer function_writer::buffer(const ptx::operand& value, std::size_t position) {
  const named found = value.kind == form::name ? find_variable(value.name) : named{};
  if (found.variable && found.variable->where == space::param) return {"+" + found.name, ""};
  const bool is_register = found.variable && found.variable->where == space::reg;
  if (!is_register && value.kind != form::integer) refuse();
  // The host's compiler could not keep a variable in a register if its own address were taken.
  emit(text("auto passed_{0} = {1}; ", position, is_register ? found.name : read(value, u64_type)));
  return {text("(u8*)&passed_{0}", position), is_register ? text("{0} = passed_{1}; ", found.name, position) : ""};
}

/// As callee(), for a function that the unit does not define. Returns "" unless the simulator provides it.
std::string function_writer::callee_elsewhere(llvm::StringRef name) {
  if (llvm::is_contained<llvm::StringRef>({"vprintf", "malloc", "free", "__assertfail"}, name))
    return text("call_{0}(", name.ltrim('_'));
  if (name.consume_front("__cudaCDP2")) {
    name.consume_back("_ptsz");
#define CULPRIT_SIM_NAME(call) #call,
    if (llvm::is_contained<llvm::StringRef>({CULPRIT_SIM_DEVICE_CALLS(CULPRIT_SIM_NAME)}, name))
      return text("call_runtime<device_call::{0}>(", name);
#undef CULPRIT_SIM_NAME
    refuse(text("calling cuda{0} on the device", name));
  } else if (name.starts_with("__cuda") || (name.size() > 4 && name.starts_with("cuda") && llvm::isUpper(name[4]))) {
    refuse(text("calling {0} on the device", name));
  } else if (!module_.is_relocatable()) {
    refuse(text("a call of {0}, which this unit does not define, without -rdc=true", llvm::demangle(name)));
  }
  return "";
}

std::string function_writer::callee(const ptx::operand& target) {
  const auto found = module_.by_name.find(target.name);
  if (found == module_.by_name.end() || !module_.symbols[found->second].function) {
    result_.calls_pointers = true;
    return text(flow_ ? "call_watched(function_at(t, {0}, {1}), " : "call(function_at(t, {0}, {1}), ",
                read(target, u64_type), where());
  }
  const symbol_info& symbol = module_.symbols[found->second];
  if (!symbol.function->is_defined)
    if (std::string provided = callee_elsewhere(target.name); !provided.empty()) return provided;
  result_.references.try_emplace(found->second, false);
  // The linker may choose another unit's copy of a weak function, as the device linker does.
  const bool is_final =
      symbol.function->is_defined && (!module_.is_relocatable() || symbol.function->link != ptx::linkage::weak);
  if (is_final) return symbol.code_name(flow_.has_value()) + "(";
  return text(flow_ ? "call_watched({0}, " : "call({0}, ", symbol.name);
}

} // namespace culprit::tool::sim
