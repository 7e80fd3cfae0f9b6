// For --bounds: finds which pointer or array each pointer of a function is made from. scan/facts.h says what an origin is.
#pragma once

#include "tool/scan/facts.h"
#include "tool/scan/syntax.h"

namespace culprit::tool {

class scan_context;
struct visit;

class origin_finder {
public:
  /// Notes each place that sets one of the function's pointer variables. Every instantiation of a template is shown.
  /// `is_partly_lost` says that Clang could not parse all of it, and so may have left out such a place.
  void follow_pointers(const clang::FunctionDecl& function, bool is_partly_lost);

  /// The key of the origin for an access through `pointer`. Empty if it is to be held to the object that it is in.
  std::string origin_for(scan_context& context, const clang::Expr& pointer, const visit& at);

  /// Adds to the pass's facts the origins that origin_for() has named, and those that they are set from.
  void finish(scan_context& context);

  /// A pointer or an array that a pointer is made from, by arithmetic, casts, and taking the address of a part.
  struct base {
    clang::SourceRange text;
    origin_source::kind is = origin_source::kind::pointer;
    /// Where it is declared, if it is a pointer variable of the function.
    clang::SourceLocation variable = {};

    bool operator==(const base&) const = default;
  };

private:
  /// A pointer variable, or the pointer of one access.
  struct followed {
    std::string variable;
    bool is_parameter = false, is_usable = true;
    clang::SourceLocation brace;
    /// By the token that sets it: what it is made from there.
    std::map<clang::SourceLocation, llvm::SmallVector<base, 1>> settings;
    /// Known once it is wanted. Empty if it has no text.
    std::optional<std::string> key;

    void add_setting(clang::SourceLocation token, llvm::ArrayRef<base> bases);
  };
  /// A variable's name, twice; or the first and last tokens of an access's pointer.
  using identity = std::pair<clang::SourceLocation, clang::SourceLocation>;

  void note_setting(const clang::VarDecl& variable, clang::SourceLocation token, const clang::Expr& value,
                    const clang::FunctionDecl& function);
  std::string want(scan_context& context, identity which);
  origin_fact describe(scan_context& context, const followed& pointer);

  std::map<identity, followed> pointers_;
  std::vector<identity> wanted_;
};

/// The function's body, if variables can be added to it. A template's own text has no say: only its instantiations run.
const clang::CompoundStmt* body_for_origins(const clang::FunctionDecl* function);

/// Adds the function's to pass_facts::early_lookups.
void find_early_lookups(scan_context& context, const clang::FunctionDecl& function);

} // namespace culprit::tool
