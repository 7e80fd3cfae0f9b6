// What a watched copy tells the library before each access, fence, barrier and call.
#include "runtime/sim/detect/watch_abi.h"
#include "tool/sim/writer.h"

namespace culprit::tool::sim {
namespace {

namespace abi = culprit::sim;
using ptx::space;

bool has_any(const function_writer& w, std::initializer_list<llvm::StringRef> modifiers) {
  return llvm::any_of(modifiers, [&](llvm::StringRef modifier) { return w.has(modifier); });
}

abi::access_kind kind_of(const function_writer& w) {
  const bool is_atomic = w.opcode() == "atom" || w.opcode() == "red" || has_any(w, {"relaxed", "acquire", "release"});
  if (is_atomic) return w.has("cta") ? abi::access_kind::block_atomic : abi::access_kind::device_atomic;
  if (w.flow().stands_for_atomic(w.statement())) return abi::access_kind::device_atomic;
  // For a tile of several warps, all the lanes of a warp store one value in the same scratch word.
  if (w.opcode() == "st" && w.lines().is_in_cooperative_groups(w.statement().line))
    return abi::access_kind::device_atomic;
  if (!has_any(w, {"volatile", "cv"})) return abi::access_kind::plain;
  // The toolkit's headers make their atomic loads and stores of volatile ones.
  return w.lines().is_in_library(w.statement().line) ? abi::access_kind::device_atomic
                                                     : abi::access_kind::volatile_access;
}

/// One access, as the library is told of it.
struct watched_access {
  /// Checks the address register, and sets `at` to the generic address.
  watched_access(function_writer& w, const ptx::operand& address, space named, unsigned size) {
    const auto [in, base, offset] = w.resolve(address, named);
    require_defined(w, address);
    w.emit(text(in == space::shared ? "at = (u8*)(b.shared + s32({0} + {1}ULL)); " : "at = (u8*){0} + {1}ULL; ", base,
                offset));
    is_private = in == space::local || in == space::param;
    form = size | static_cast<unsigned>(kind_of(w)) << abi::access_kind_shift |
           (in == space::shared ? +abi::names_shared : 0) | (has_any(w, {"acquire", "acq_rel"}) ? +abi::acquires : 0) |
           (has_any(w, {"release", "acq_rel"}) ? +abi::releases : 0) | (w.has("cg") ? +abi::skips_cache : 0);
    if (kind_of(w) >= abi::access_kind::block_atomic && w.flow().is_tested(parts_of(w.operand(0)).front()->name) &&
        w.operand(0).kind != ptx::operand::form::address)
      form |= abi::observes;
    where = w.where();
    has_sweep = in == space::global && w.opcode() != "cp" && llvm::is_contained({4U, 8U, 16U}, form);
    if (has_sweep) w.emit("static sweep own; ");
  }

  /// `action` is "load" or "store".
  std::string call(llvm::StringRef action) const {
    if (!llvm::is_contained({4U, 8U, 16U}, form & ~abi::names_shared))
      return text("watch_{0}(t, u64(at), {1}, {2})", action, form, where);
    if (!has_sweep) return text("watch_plain_{0}<{1}>(t, u64(at), {2})", action, form, where);
    return text("(continues(own, u64(at), me->rank, {1}) ? {3}() : watch_plain_{0}<{1}>(t, u64(at), {2}, &own))",
                action, form, where, action == "load" ? "bool" : "void");
  }

  /// No other thread can reach the memory.
  bool is_private = false;
  bool has_sweep = false;
  unsigned form = 0;
  std::string where;
};

template <class Parse> auto first_modifier(const function_writer& w, Parse parse) -> decltype(parse("")) {
  for (const std::string& modifier : w.statement().modifiers)
    if (const auto found = parse(modifier)) return found;
  return std::nullopt;
}

space space_of(const function_writer& w) { return first_modifier(w, ptx::space_named).value_or(space::generic); }
unsigned element_size(const function_writer& w) { return first_modifier(w, ptx::type_named).value_or(u32_type).size; }

void watch_load(function_writer& w) {
  const std::vector<const ptx::operand*> items = parts_of(w.operand(0));
  const unsigned size = element_size(w);
  const watched_access access(w, w.operand(1), space_of(w), size * items.size());
  std::string cleared, loaded;
  for (const auto& [i, item] : llvm::enumerate(items)) {
    const std::string variable = w.taint_of(*item);
    if (variable.empty()) continue;
    cleared += variable + " = 0; ";
    loaded += text("{0} = load_taint(t, u64(at) + {1}, {2}, {3}); ", variable, i * size, size, w.where());
  }
  if (access.is_private && loaded.empty()) return;
  const std::string test = access.is_private ? "t.has_private_taints" : access.call("load");
  w.emit(text("{0}if ({1}) { {2}} ", cleared, test, loaded));
}

void watch_store(function_writer& w) {
  const std::vector<const ptx::operand*> items = parts_of(w.operand(1));
  const unsigned size = element_size(w), whole = size * items.size();
  const watched_access access(w, w.operand(0), space_of(w), whole);
  w.emit(access.is_private ? text("if (t.has_private_taints) forget_private_taints(t, u64(at), {0}); ", whole)
                           : access.call("store") + "; ");
  for (const auto& [i, item] : llvm::enumerate(items))
    if (const std::string variable = w.taint_of(*item); !variable.empty())
      w.emit(text("if ({0}) store_taint(t, u64(at) + {1}, {2}, {0}, {3}); ", variable, i * size, size, w.where()));
}

void watch_atomic(function_writer& w) {
  const std::size_t first = w.opcode() == "atom" ? 1 : 0;
  for (std::size_t i = first + 1; i < w.operand_count(); ++i) require_defined(w, w.operand(i));
  const watched_access access(w, w.operand(first), space_of(w), element_size(w));
  const std::string result = first ? w.taint_of(w.operand(0)) : "";
  w.emit(text("{0}watch_update(t, u64(at), {1}, {2}, {3}); ", result.empty() ? "" : result + " = ", access.form,
              !w.has("exch"), w.where()));
}

/// The bytes that `cp.async` writes count as defined.
void watch_copy(function_writer& w) {
  if (w.operand_count() < 3) return;
  const unsigned size = w.operand(2).value;
  const watched_access from(w, w.operand(1), space::global, size);
  w.emit(text("if ({0} >= {1}) {2}; ", w.read(w.operand_count() - 1, u32_type), size, from.call("load")));
  const watched_access to(w, w.operand(0), space::shared, size);
  w.emit(to.call("store") + "; ");
}

/// A function that is not watched leaves the taint of its result as it finds it.
void watch_call(function_writer& w) {
  const bool has_result = w.operand(0).kind == ptx::operand::form::list && !w.operand(0).items.empty();
  require_defined(w, w.operand(has_result ? 1 : 0));
  if (!has_result) return;
  ptx::operand result = w.operand(0).items.front();
  if (const std::string variable = w.taint_of(result); !variable.empty()) return w.emit(variable + " = 0; ");
  result.kind = ptx::operand::form::address;
  w.emit(text("if (t.has_private_taints) forget_private_taints(t, u64({0}), sizeof {0}); ",
              w.resolve(result, space::param).base));
}

} // namespace

bool watch_access(function_writer& w) {
  const std::string& opcode = w.opcode();
  if (opcode == "ld" || opcode == "ldu") {
    watch_load(w);
  } else if (opcode == "st") {
    watch_store(w);
  } else if (opcode == "atom" || opcode == "red") {
    watch_atomic(w);
  } else if (opcode == "cp") {
    watch_copy(w);
  } else if (opcode == "call") {
    watch_call(w);
  } else if (opcode == "membar" || opcode == "fence") {
    w.emit(text("watch_fence(t, {0}); ", w.has("cta")));
  } else {
    if ((opcode == "bar" || opcode == "barrier") && !w.has("warp"))
      w.emit(text("t.barrier_site = {0}ULL; ", w.lines().fingerprint(w.user_line())));
    return false;
  }
  return true;
}

} // namespace culprit::tool::sim
