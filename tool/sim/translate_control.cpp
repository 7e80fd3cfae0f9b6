// Branches, calls, and the instructions in which threads meet.
#include "tool/sim/writer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace culprit::tool::sim {
namespace {

using form = ptx::operand::form;

void branch(function_writer& w) {
  w.take("uni");
  const std::string target = w.label(w.operand(0).name);
  if (w.is_behind(target)) w.emit(text("count_lap(t, {0}); ", w.where()));
  w.emit(text("goto {0}; ", target));
}

void branch_by_index(function_writer& w) {
  w.take("idx");
  w.take("uni");
  w.emit(text("switch ({0}) { ", w.read(0, u32_type)));
  const std::vector<std::string> targets = w.branch_targets(w.operand(1).name);
  for (const auto& [i, target] : llvm::enumerate(targets)) w.emit(text("case {0}: goto {1}; ", i, w.label(target)));
  w.emit("default: trap(t); } ");
}

void call(function_writer& w) {
  w.take("uni");
  std::size_t next = 0;
  function_writer::call_buffer result{"(u8*)nullptr", ""};
  if (w.operand(0).kind == form::list) {
    const std::vector<ptx::operand>& results = w.operand(next++).items;
    if (results.size() != 1) return w.refuse();
    result = w.buffer(results.front(), 0);
  }
  std::string buffers = ", " + result.pointer;
  const std::string callee = w.callee(w.operand(next++));
  if (next < w.operand_count())
    for (const auto& [i, argument] : llvm::enumerate(w.operand(next).items))
      buffers += ", " + w.buffer(argument, i + 1).pointer;
  if (const std::string where = w.where(); where != "nullptr") w.emit(text("t.caller = {0}; ", where));
  w.emit("static char site; const u64 path = t.call_path; t.call_path = path * 0x100000001b3 + u64(&site); ");
  w.emit(text("{0}t, local{1}); t.call_path = path; {2}", callee, buffers, result.take_result));
}

void leave(function_writer& w) {
  w.take("uni");
  w.emit(w.in_kernel() ? "goto done; " : w.opcode() == "ret" ? "return; " : "exit_thread(t); ");
}

void barrier(function_writer& w) {
  w.take("cta");
  w.take("aligned");
  if (w.take("warp") && w.take("sync"))
    return w.emit(text("warp_barrier(t, {0}, {1}); ", w.read(0, u32_type), w.where()));
  const auto meet = [&](std::size_t id, bool counted, const std::string& vote) {
    return text("block_barrier(t, {0}, {1}, {2}, {3})", w.read(id, u32_type), counted ? w.read(id + 1, u32_type) : "0",
                vote, w.where());
  };
  if (w.take("sync")) return w.emit(meet(0, w.operand_count() > 1, "false") + "; ");
  if (!w.take("red")) return w.refuse();
  const ptx::type type = w.take_type();
  const bool counted = w.operand_count() > 3;
  const std::string vote = w.read(counted ? 3 : 2, predicate_type);
  const bool all = w.take_any({"popc", "or", "and"}) == "and";
  w.write(0, type, all ? "!" + meet(1, counted, "!" + vote) : meet(1, counted, vote));
}

/// Writes `value`, which sets `flag`, to a destination that is either `d` or `d|p`.
void write_with_flag(function_writer& w, const std::string& value) {
  const ptx::operand& target = w.operand(0);
  w.emit("bool flag; ");
  if (target.kind != form::pair) return w.write(target, u32_type, value);
  w.write(target.items[0], u32_type, value);
  w.write(target.items[1], predicate_type, "flag");
}

void shuffle(function_writer& w) {
  const std::string mode = w.take_any({"up", "down", "bfly", "idx"});
  if (!w.take("sync") || !w.take("b32") || mode.empty()) return w.refuse();
  write_with_flag(w, text("shuffle(t, shuffle_mode::{0}, {1}, {2}, {3}, {4}, flag, {5})", mode, w.read(1, u32_type),
                          w.read(2, u32_type), w.read(3, u32_type), w.read(4, u32_type), w.where()));
}

void vote(function_writer& w) {
  const std::string mode = w.take_any({"all", "any", "uni", "ballot"});
  if (!w.take("sync") || mode.empty()) return w.refuse();
  const char* pattern = mode == "all"   ? "!warp_ballot(t, {0}, !{1}, {2})"
                        : mode == "uni" ? "vote_is_uniform(t, {0}, {1}, {2})"
                                        : "warp_ballot(t, {0}, {1}, {2})";
  w.write(0, w.take_type(), text(pattern, w.read(2, u32_type), w.read(1, predicate_type), w.where()));
}

void match(function_writer& w) {
  const std::string mode = w.take_any({"any", "all"});
  if (!w.take("sync") || mode.empty()) return w.refuse();
  write_with_flag(w, text(mode == "any" ? "warp_match(t, {0}, {1}, {2})" : "match_all(t, {0}, {1}, flag, {2})",
                          w.read(2, u32_type), w.read(1, w.take_type()), w.where()));
}

void reduce(function_writer& w) {
  const std::string operation = w.take_any({"add", "min", "max", "and", "or", "xor"});
  const ptx::type type = w.take_type();
  if (!w.take("sync") || operation.empty() || !type.is_integer()) return w.refuse();
  const char* const combined = llvm::StringSwitch<const char*>(operation)
                                   .Case("add", "x + y")
                                   .Case("min", "smaller(x, y)")
                                   .Case("max", "larger(x, y)")
                                   .Case("and", "x & y")
                                   .Case("or", "x | y")
                                   .Default("x ^ y");
  w.write(0, type,
          text("reduce_warp(t, {0}, {1}, {2}, [](auto x, auto y) { return {3}; })", w.read(2, u32_type),
               w.read(1, type), w.where(), combined));
}

void active_mask(function_writer& w) {
  w.emit("static char site; ");
  w.write(0, w.take_type(), "active_lanes(t, &site)");
}

void sleep(function_writer& w) { w.emit(text("sleep_for(t, {0}, {1}); ", w.read(0, w.take_type()), w.where())); }

/// Event 15 is how culprit's own device code says that it waits for the host. No profiler counts the others.
void profiler_event(function_writer& w) {
  const bool is_mask = w.take("mask");
  if (!is_mask) w.emit(text("if ({0} == 15) hold_grid(t, {1}); ", w.read(0, u32_type), w.where()));
}

void trap(function_writer& w) { w.emit("trap(t); "); }

} // namespace

bool translate_control(function_writer& w) {
  static const llvm::StringMap<void (*)(function_writer&)> handlers = {
      {"bra", branch},      {"brx", branch_by_index},
      {"call", call},       {"ret", leave},
      {"exit", leave},      {"trap", trap},
      {"brkpt", trap},      {"bar", barrier},
      {"barrier", barrier}, {"shfl", shuffle},
      {"vote", vote},       {"match", match},
      {"redux", reduce},    {"activemask", active_mask},
      {"nanosleep", sleep}, {"pmevent", profiler_event},
  };
  const auto handler = handlers.lookup(w.opcode());
  if (handler) handler(w);
  return handler != nullptr;
}

} // namespace culprit::tool::sim
