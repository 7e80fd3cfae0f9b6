// Finds *hazards*: code in which other threads wait for this one, and so would wait for ever if it failed and left the kernel.
#include "tool/ptx/inline_assembly.h"
#include "tool/scan/context.h"
#include "tool/scan/meetings.h"

#include "clang/AST/StmtCXX.h"
#include "llvm/Support/Regex.h"

namespace culprit::tool {

using namespace clang;

namespace {

struct hazard_pattern {
  const char* pattern;
  const char* reason;
};

constexpr const char* counted_barrier = "it uses a counted barrier";
constexpr const char* barrier_object = "it uses cuda::barrier or an mbarrier";
constexpr const char* wait_loop = "it has a loop that waits for another thread's write";
constexpr const char* warp_matrix = "it uses warp matrix instructions";
constexpr const char* distributed_shared = "it uses distributed shared memory";

/// Matched against qualified names.
constexpr hazard_pattern in_names[] = {
    {"^__(nvvm_)?barrier_sync_(cnt|count)$", counted_barrier},
    {"^__(nvvm_|nv_)?mbarrier_|^cuda::.*(barrier|__barrier_base)::", barrier_object},
    {"^cuda::.*(latch|semaphore[_a-z]*)::", "it uses a latch or a semaphore"},
    {"^cooperative_groups::(.*::)?thread_group::sync$",
     "it synchronises a thread_group, whose type allows a whole grid"},
    {"^cooperative_groups::(.*::)?(grid_group::(sync|barrier_.*)|grid::sync|sync_grids.*)$",
     "it synchronises the grid"},
    {"^cooperative_groups::.*(multi_warp.*::(sync|collective)|sync_warps)", "it uses a tile wider than a warp"},
    {"^__(hmma|imma|bmma|dmma|mma)_|^nvcuda::wmma::", warp_matrix},
    {"map_shared_rank|^__nvvm_mapa", distributed_shared},
    {"^cudaGraphSetConditional$", "it sets the condition of a graph's loop or branch"},
};

const char* first_match(StringRef name) {
  static const auto compiled = [] {
    std::vector<llvm::Regex> all;
    for (const hazard_pattern& hazard : in_names) all.emplace_back(hazard.pattern);
    return all;
  }();
  for (size_t i = 0; i < compiled.size(); ++i)
    if (compiled[i].match(name)) return in_names[i].reason;
  return nullptr;
}

/// A quick test that spares most names the patterns.
bool may_be_hazard(StringRef name) {
  return llvm::any_of(
      std::initializer_list<StringRef>{"barrier", "sync", "mma", "map", "warp", "latch", "semaphore", "Conditional"},
      [&](StringRef part) { return name.contains(part); });
}

const char* hazard_of_name(StringRef name) { return may_be_hazard(name) ? first_match(name) : nullptr; }

std::string hazard_of_assembly(const GCCAsmStmt& assembly) {
  if (!isa<StringLiteral>(assembly.getAsmStringExpr())) return "it uses assembly that culprit cannot read";
  for (const ptx::instruction& instruction : ptx::read_inline_assembly(assembly.getAsmString())) {
    switch (instruction.does) {
    case ptx::effect::counted_barrier: return counted_barrier;
    case ptx::effect::barrier_object: return barrier_object;
    case ptx::effect::warp_matrix: return warp_matrix;
    case ptx::effect::distributed_shared: return distributed_shared;
    case ptx::effect::jump: return "it uses assembly that calls or branches";
    case ptx::effect::unknown:
      return "it uses the instruction `" + instruction.opcode + "`, which culprit does not know to be harmless";
    default: break;
    }
  }
  return "";
}

} // namespace

bool must_be_called_by_name(const scan_context& context, const FunctionDecl& function) {
  return context.log.is_standard(function.getLocation()) &&
         (hazard_of_name(display_name(&function)) || meeting_of(context, function) ||
          name_of(&function) == "__activemask");
}

std::string hazard_of(scan_context& context, const Stmt& statement) {
  if (const auto* assembly = dyn_cast<GCCAsmStmt>(&statement)) return hazard_of_assembly(*assembly);
  const char* reason = nullptr;
  if (isa<ForStmt, WhileStmt, DoStmt>(statement)) {
    if (is_wait_loop(context, statement)) reason = wait_loop;
  } else if (isa<CompoundStmt>(statement)) {
    if (has_wait_by_goto(context, cast<CompoundStmt>(statement))) reason = wait_loop;
  } else if (const auto* unresolved = dyn_cast<UnresolvedLookupExpr>(&statement)) {
    // An intrinsic of nvcc's that Clang lacks.
    reason = hazard_of_name(unresolved->getName().getAsString());
  } else {
    for (const FunctionDecl* callee : callees_of(statement))
      if (!reason && context.is_standard_or_builtin(*callee)) reason = hazard_of_name(display_name(callee));
  }
  return reason ? reason : "";
}

} // namespace culprit::tool
