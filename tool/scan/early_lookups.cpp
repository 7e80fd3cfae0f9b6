// For --bounds: finds the pointers in a function's parameters that its loops reach other than through a pointer variable, such
// as the `data` of a span that is indexed in one. Looking one up early changes only the speed, so a guess that is wrong does no harm.
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/RecordLayout.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// An object with more pointers than this is unlikely to use them all in one call.
constexpr size_t most_pointers = 4;

void add_pointers(QualType type, std::uint64_t offset, const ASTContext& ast, std::set<std::uint64_t>& offsets) {
  if (type->isObjectPointerType()) offsets.insert(offset);
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || record->isInvalidDecl() || record->isUnion() || record->getNumVBases())
    return;
  const ASTRecordLayout& layout = ast.getASTRecordLayout(record);
  for (const CXXBaseSpecifier& base : record->bases())
    add_pointers(base.getType(), offset + layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity(),
                 ast, offsets);
  for (const FieldDecl* field : record->fields())
    add_pointers(field->getType(), offset + layout.getFieldOffset(field->getFieldIndex()) / ast.getCharWidth(), ast,
                 offsets);
}

bool has_loop(const FunctionDecl& function) {
  return any_in(function.getBody(), [](const Stmt& part) { return isa<ForStmt, WhileStmt>(part); });
}

/// The offsets of the pointers that a loop may index, given this use of a parameter.
std::set<std::uint64_t> pointers_used(const DeclRefExpr& named, statement_path path, scan_context& context,
                                      const FunctionDecl& function) {
  const bool in_loop = is_in_loop(path, context.ast);
  QualType part = named.getType();
  std::uint64_t offset = 0;
  for (; !path.empty(); path = path.drop_back()) {
    const auto* member = dyn_cast<MemberExpr>(path.back());
    const auto* field = member && !member->isArrow() ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
    const auto* construction = dyn_cast<CXXConstructExpr>(path.back());
    if (field && !field->getParent()->isInvalidDecl()) {
      offset += context.ast.getFieldOffset(field) / context.ast.getCharWidth();
      part = field->getType();
    } else if (!isa<ParenExpr, ImplicitCastExpr>(path.back()) && !(member && !member->isArrow()) &&
               !(construction && construction->getConstructor()->isCopyOrMoveConstructor())) {
      break;
    }
  }
  if (path.empty()) return {};
  const Stmt& user = *path.back();
  const auto uses_in_loop = [&](const FunctionDecl* callee) {
    return context.log.file_of(callee->getLocation()) >= 0 && (in_loop || has_loop(*callee));
  };
  // A parameter that is itself indexed has an origin, which is looked up at the start anyway.
  const bool is_indexed =
      in_loop && part != named.getType() && isa<ArraySubscriptExpr, UnaryOperator, MemberExpr>(user);
  const bool is_put_in_object = isa<InitListExpr, CXXConstructExpr>(user) && has_loop(function);
  std::set<std::uint64_t> offsets;
  if (is_indexed || is_put_in_object || llvm::any_of(callees_of(user), uses_in_loop))
    add_pointers(part, offset, context.ast, offsets);
  return offsets.size() <= most_pointers ? offsets : std::set<std::uint64_t>();
}

} // namespace

void find_early_lookups(scan_context& context, const FunctionDecl& function) {
  const CompoundStmt* body = body_for_origins(&function);
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  // A pack cannot be named by itself.
  const auto is_plain = [](const ParmVarDecl* parameter) { return !parameter->isParameterPack(); };
  if (!body || context.log.is_exempt(body->getLBracLoc()) ||
      (pattern && !llvm::all_of(pattern->parameters(), is_plain)))
    return;
  std::set<std::pair<std::string, std::uint64_t>> pointers;
  walk(body, [&](const Stmt& statement, statement_path path) {
    const auto* named = dyn_cast<DeclRefExpr>(&statement);
    const auto* parameter = named ? dyn_cast<ParmVarDecl>(named->getDecl()) : nullptr;
    // A reference may lead to memory that is not to be read.
    if (!parameter || parameter->getDeclContext() != &function || parameter->getType()->isReferenceType()) return;
    if (!parameter->getType()->isObjectPointerType() && !parameter->getType()->isRecordType()) return;
    for (const std::uint64_t offset : pointers_used(*named, path, context, function))
      pointers.emplace(name_of(parameter), offset);
  });
  if (pointers.empty()) return;
  if (const std::optional<anchor> brace = llvm::expectedToOptional(context.anchor_of(body->getLBracLoc())))
    for (const auto& [parameter, offset] : pointers) context.facts.early_lookups.push_back({*brace, parameter, offset});
}

} // namespace culprit::tool
