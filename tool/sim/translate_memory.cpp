// Loads, stores, atomics, fences and address spaces.
#include "tool/sim/writer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace culprit::tool::sim {
namespace {

using ptx::family;
using ptx::space;

/// There is one memory and no cache, so every scope is the widest and hints mean nothing.
void ignore_scope_and_hints(function_writer& w) {
  w.take_any({"cta", "gpu", "sys", "gl"});
  w.take_any({"ca", "cg", "cs", "lu", "wb", "wt"});
  w.take("nc");
  w.take("weak");
  w.ignore({"L1::", "L2::"});
}

void load_or_store(function_writer& w, bool is_load) {
  const ptx::type type = w.take_type();
  const space in = w.take_space();
  const bool is_volatile = !w.take_any({"volatile", "cv"}).empty();
  const bool is_ordered = is_volatile || !w.take_any({"relaxed", "acquire", "release"}).empty();
  w.take("mmio");
  ignore_scope_and_hints(w);
  const ptx::operand& data = w.operand(is_load ? 0 : 1);
  const bool is_vector = !w.take_any({"v2", "v4"}).empty();
  if (is_vector && data.kind != ptx::operand::form::vector) return w.refuse();
  const llvm::ArrayRef<ptx::operand> items = is_vector ? llvm::ArrayRef(data.items) : llvm::ArrayRef(data);

  w.emit(text("at = {0}; ", w.access(w.operand(is_load ? 1 : 0), in, type.size * items.size())));
  if (is_ordered) w.emit("compiler_fence(); ");
  for (const auto& [i, item] : llvm::enumerate(items)) {
    if (is_load)
      w.write(item, type, text("load<{0}>(at + {1})", cpp_type(type), i * type.size));
    else
      w.emit(text("store<{0}>(at + {1}, {2}); ", cpp_type(type), i * type.size, w.read(item, type)));
  }
  if (!is_ordered || in == space::local) return;
  const std::string seen = text("load<{0}>(at)", cpp_type(unsigned_type(type.size)));
  w.emit("compiler_fence(); ");
  if (is_volatile)
    w.emit(text("accessed_volatile(t, b.shared, at, {0}, {1}); ", seen, w.where()));
  else if (is_load)
    w.emit(text("polled(t, at, {0}, {1}); ", seen, w.where()));
}

/// The new value, from the old one {0} and the operands {1} and {2}.
llvm::StringRef atomic_update(llvm::StringRef operation, ptx::type type, space in) {
  if (operation == "add" && type.kind == family::half)
    return "round_to_f16(from_f16({0}) + from_f16({1}), rounding::rn)";
  if (operation == "add" && type.kind == family::half_pair)
    return "round_to_f16(from_f16({0}) + from_f16({1}), rounding::rn) | "
           "u32(round_to_f16(from_f16({0} >> 16) + from_f16({1} >> 16), rounding::rn)) << 16";
  if (operation == "add" && cpp_type(type) == "f32" && in == space::global) return "flush(flush({0}) + flush({1}))";
  return llvm::StringSwitch<llvm::StringRef>(operation)
      .Case("add", "{0} + {1}")
      .Case("and", "{0} & {1}")
      .Case("or", "{0} | {1}")
      .Case("xor", "{0} ^ {1}")
      .Case("min", "smaller({0}, {1})")
      .Case("max", "larger({0}, {1})")
      .Case("inc", "{0} >= {1} ? 0 : {0} + 1")
      .Case("dec", "{0} == 0 || {0} > {1} ? {1} : {0} - 1")
      .Case("exch", "{1}")
      .Case("cas", "{0} == {1} ? {2} : {0}")
      .Default("");
}

void atomic(function_writer& w, bool has_result) {
  const ptx::type type = w.take_type();
  const space in = w.take_space();
  const std::string operation = w.take_any({"add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"});
  if (operation.empty()) return w.refuse();
  w.take_any({"relaxed", "acquire", "release", "acq_rel"});
  w.take("noftz");
  ignore_scope_and_hints(w);
  const std::size_t first = has_result ? 1 : 0;
  const std::string old = from_bits(type, "old");
  const std::string updated = text(atomic_update(operation, type, in), old, w.read(first + 1, type),
                                   operation == "cas" ? w.read(first + 2, type) : "");
  w.emit(text("at = {0}; {1} old = load<{1}>(at); while (!replace<{1}>(at, old, {2})) {} ",
              w.access(w.operand(first), in, type.size), cpp_type(unsigned_type(type.size)), to_bits(type, updated)));
  if (has_result) w.write(0, type, old);
  w.emit(text("polled(t, at, old, {0}); ", w.where()));
}

/// The copy is made at once, so there is never anything to wait for.
void copy_asynchronously(function_writer& w) {
  if (!w.take("async")) return w.refuse();
  if (!w.take_any({"commit_group", "wait_group", "wait_all"}).empty()) return;
  const space to = w.take_space(), from = w.take_space();
  ignore_scope_and_hints(w);
  if (to != space::shared || from != space::global || w.operand_count() > 4) return w.refuse();
  const unsigned size = w.operand(2).value;
  w.emit(text("at = {0}; const u32 copied = smaller({1}, {2}U); __builtin_memset(at, 0, {2}); "
              "if (copied) __builtin_memcpy(at, {3}, copied); ",
              w.access(w.operand(0), to, size), w.read(w.operand_count() - 1, u32_type), size,
              w.access(w.operand(1), from, size)));
}

/// Only shared memory has addresses of its own. All others are the host's.
void convert_address(function_writer& w) {
  const bool to_space = w.take("to");
  const ptx::type type = w.take_type();
  const std::string address = w.read(1, type);
  if (w.take_space() != space::shared) return w.write(0, type, address);
  w.write(0, type, text(to_space ? "{0} - b.shared" : "b.shared + s32({0})", address));
}

void test_space(function_writer& w) {
  const char* test = "";
  switch (w.take_space()) {
  case space::shared: test = "is_shared(b.shared, {0})"; break;
  case space::local: test = "is_local(t, {0})"; break;
  case space::global: test = "!is_shared(b.shared, {0}) && !is_local(t, {0})"; break;
  case space::constant: test = "is_constant(t, {0})"; break;
  default: return w.refuse();
  }
  w.write(0, predicate_type, text(test, w.read(1, u64_type)));
}

void allocate_on_stack(function_writer& w) {
  const ptx::type type = w.take_type();
  w.take("local");
  const std::string align = w.operand_count() > 2 ? w.read(2, u64_type) : "16";
  w.write(0, type, text("allocate_local(t, local, {0}, {1}, {2})", w.read(1, type), align, w.where()));
}

} // namespace

bool translate_memory(function_writer& w) {
  const std::string& opcode = w.opcode();
  if (opcode == "ld" || opcode == "ldu" || opcode == "st") {
    load_or_store(w, opcode != "st");
  } else if (opcode == "atom" || opcode == "red") {
    atomic(w, opcode == "atom");
  } else if (opcode == "cp") {
    copy_asynchronously(w);
  } else if (opcode == "cvta") {
    convert_address(w);
  } else if (opcode == "isspacep") {
    test_space(w);
  } else if (opcode == "alloca") {
    allocate_on_stack(w);
  } else if (opcode == "stacksave") {
    w.write(0, w.take_type(), "local");
  } else if (opcode == "stackrestore") {
    w.emit(text("local = {0}; ", w.read(0, w.take_type())));
  } else if (opcode == "membar" || opcode == "fence") {
    w.emit(w.take("sys") ? "memory_fence(); " : "compiler_fence(); ");
    // A fence makes plain loads fresh, so a loop with one may be polling.
    w.emit(text("polled(t, nullptr, 0, {0}); ", w.where()));
    w.take_any({"sc", "acq_rel", "acquire", "release"});
    ignore_scope_and_hints(w);
  } else if (opcode == "prefetch" || opcode == "prefetchu") {
    w.take_space();
    w.ignore({"L1", "L2"});
  } else {
    return false;
  }
  return true;
}

} // namespace culprit::tool::sim
