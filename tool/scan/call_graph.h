// Builds a pass's call graph, one statement at a time. reach.h asks the questions of it.
#pragma once

#include "tool/scan/context.h"

#include <deque>

namespace culprit::tool {

/// An edge of the graph in device code.
struct device_call {
  static constexpr int virtual_callee = -1;

  int caller, callee;
  /// The statement that makes it, and that statement's function. Null if it has none.
  const clang::Stmt* statement = nullptr;
  const clang::FunctionDecl* function = nullptr;
  /// False if the compiler made the statement, or took it from a default value.
  bool has_own_text = false;
};

/// A node is an index into pass_facts::functions.
class call_graph {
public:
  explicit call_graph(scan_context& context) : context_(context), functions_(context.facts.functions) {}

  /// A node that stands for no function, such as an initializer or an OpenMP region.
  int new_node();
  /// The first call for a function also adds it to `unscanned`.
  int node_of(const clang::FunctionDecl& function);

  /// Adds the edges that no statement shows: from a virtual function to its overrides, and from a destructor to those of
  /// the members and bases.
  void link_method(const clang::CXXMethodDecl& method, int node);
  /// Adds the edges of one statement.
  void link(const visit& at);
  /// Call it after the last statement. What is passed to a kernel, or to a function that is called through a pointer, is unknown.
  void finish();

  /// The functions that have a node, and whose bodies are still to be linked.
  std::deque<const clang::FunctionDecl*> unscanned;
  /// The kernels that device code launches, by canonical declaration.
  llvm::DenseSet<const clang::FunctionDecl*> child_kernels;
  /// Those that statements make.
  std::vector<device_call> device_calls;

  /// By canonical declaration.
  const llvm::DenseMap<const clang::FunctionDecl*, int>& nodes() const { return nodes_; }

private:
  void note_device_call(const visit& at, int callee);
  void add_call(int caller, const clang::FunctionDecl& callee);
  int node_of_type(clang::QualType type);
  int new_device_node(bool calls_indirectly);
  int node_of_parameter(const clang::FunctionDecl& function, unsigned index);
  /// If the targets are not known, one node that calls indirectly.
  std::vector<int> nodes_of_targets(const clang::Expr& pointer);
  void link_passed_functions(const visit& at, const clang::FunctionDecl& callee);
  void link_indirect_call(const visit& at, const clang::CallExpr& call);
  void link_unseen_call(const visit& at, const clang::FunctionDecl& callee,
                        llvm::ArrayRef<const clang::Expr*> arguments);
  void link_reference(const visit& at, const clang::DeclRefExpr& named);
  void link_address(const visit& at, const clang::FunctionDecl& function, bool may_be_deleter);
  void link_if_unparsed(const visit& at, int callee);

  scan_context& context_;
  std::vector<function_fact>& functions_;
  llvm::DenseMap<const clang::FunctionDecl*, int> nodes_;
  llvm::DenseMap<const clang::Type*, int> type_nodes_;
  llvm::DenseMap<std::pair<const clang::FunctionDecl*, unsigned>, int> parameter_nodes_;
};

} // namespace culprit::tool
