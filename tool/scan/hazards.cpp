// Finds *hazards*: code in which other threads wait for this one, and so would wait for ever if it failed and left the kernel.
#include "tool/scan/context.h"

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

constexpr hazard_pattern in_assembly[] = {
    {"mbarrier\\.", barrier_object},
    {"(bar|barrier)(\\.cta)?\\.(sync|arrive)(\\.aligned)?[[:space:]]+[^;,]+,", counted_barrier},
    {"(bar|barrier)(\\.cta)?\\.red[^;,]+,[^;,]+,[^;,]+,", counted_barrier},
    {"(mma\\.|ldmatrix|stmatrix|movmatrix|tcgen05\\.|setmaxnreg)", warp_matrix},
    {"(mapa[.[:space:]]|shared::cluster)", distributed_shared},
    {"(^|[^[:alnum:]_.])(call|bra|brx)[.[:space:]]", "it uses assembly that calls or branches"},
};

/// Matched against qualified names.
constexpr hazard_pattern in_names[] = {
    {"^__(nvvm_)?barrier_sync_(cnt|count)$", counted_barrier},
    {"^__(nvvm_|nv_)?mbarrier_|^cuda::.*(barrier|__barrier_base|latch|semaphore[_a-z]*)::", barrier_object},
    {"^cooperative_groups::(.*::)?(grid_group::(sync|barrier_.*)|grid::sync|sync_grids.*)$",
     "it synchronises the grid"},
    {"^cooperative_groups::.*(multi_warp.*::(sync|collective)|sync_warps)", "it uses a tile wider than a warp"},
    {"^__(hmma|imma|bmma|dmma|mma)_|^nvcuda::wmma::", warp_matrix},
    {"map_shared_rank|^__nvvm_mapa", distributed_shared},
};

template <const auto& Patterns> const char* first_match(StringRef text) {
  static const auto compiled = [] {
    std::vector<llvm::Regex> all;
    for (const hazard_pattern& hazard : Patterns) all.emplace_back(hazard.pattern);
    return all;
  }();
  for (size_t i = 0; i < compiled.size(); ++i)
    if (compiled[i].match(text)) return Patterns[i].reason;
  return nullptr;
}

/// A quick test that spares most names the patterns.
bool may_be_hazard(StringRef name) {
  return llvm::any_of(std::initializer_list<StringRef>{"barrier", "sync", "mma", "map", "warp", "latch", "semaphore"},
                      [&](StringRef part) { return name.contains(part); });
}

const char* hazard_of_name(StringRef name) { return may_be_hazard(name) ? first_match<in_names>(name) : nullptr; }

} // namespace

std::string hazard_of(scan_context& context, const Stmt& statement) {
  const char* reason = nullptr;
  if (isa<GCCAsmStmt>(statement)) {
    const std::string text = assembly_text(statement);
    reason = text.empty() && !isa<StringLiteral>(cast<GCCAsmStmt>(statement).getAsmStringExpr())
                 ? "it uses assembly that culprit cannot read"
                 : first_match<in_assembly>(text);
  } else if (isa<ForStmt, WhileStmt, DoStmt>(statement)) {
    if (is_wait_loop(context, statement)) reason = wait_loop;
  } else if (isa<CompoundStmt>(statement)) {
    if (has_wait_by_goto(context, cast<CompoundStmt>(statement))) reason = wait_loop;
  } else if (const auto* unresolved = dyn_cast<UnresolvedLookupExpr>(&statement)) {
    // An intrinsic of nvcc's that Clang lacks.
    reason = hazard_of_name(unresolved->getName().getAsString());
  } else {
    for (const FunctionDecl* callee : callees_of(statement))
      if (!reason && context.log.is_standard(callee->getLocation())) reason = hazard_of_name(display_name(callee));
  }
  return reason ? reason : "";
}

} // namespace culprit::tool
