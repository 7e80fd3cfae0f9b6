// Makes the user's files take the `#if` branches that they take under nvcc.
//
// The host compiler is asked which macros it has at the start of a source, and the precompiled prelude holds each of those
// under another name. While one of the user's files is read, they stand in for Clang's. Library headers keep Clang's own, so
// that they take branches which Clang can parse.
#pragma once

#include "tool/support/unit_request.h"

#include "clang/Basic/FileEntry.h"
#include "clang/Basic/IdentifierTable.h"
#include "clang/Lex/MacroArgs.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace clang {
class MacroInfo;
class Preprocessor;
} // namespace clang

namespace culprit::tool {

/// The text that adds the host compiler's macros to the prelude. `command` prints them.
llvm::Expected<std::string> host_macro_definitions(std::vector<std::string> command);

class compiler_macros {
public:
  /// `command` preprocesses as nvcc does in this pass.
  compiler_macros(const unit_request& request, std::vector<std::string> command, clang::Preprocessor& preprocessor);

  /// Call it on entering one of the user's files, before show_to_user(). Only the macros that such a file names are swapped,
  /// since the others are there for the libraries' macros that it uses.
  void read_file(llvm::StringRef text);
  void show_to_user(bool is_user);
  /// Call it for each `#include`, also of a header that the prelude has read already.
  void note_include(clang::FileEntryRef header);
  /// Call it for each macro that is about to be expanded in one of the user's files.
  void note_expansion(const clang::IdentifierInfo& name, const clang::MacroInfo& macro,
                      const clang::MacroArgs* arguments);

  /// Why the host compiler could not be asked something. Empty if it could.
  std::string failure;

private:
  void consider(clang::IdentifierInfo& name);
  bool is_predefined(const clang::MacroInfo& macro) const;
  bool comes_with_included_header(const clang::MacroInfo& macro) const;
  void define(clang::IdentifierInfo& name, clang::MacroInfo* definition);
  void swap(clang::IdentifierInfo& name, clang::MacroInfo*& other);
  void answer_query(const std::string& query);

  const unit_request& request_;
  const std::vector<std::string> command_;
  clang::Preprocessor& preprocessor_;
  bool is_showing_to_user_ = false;
  llvm::DenseSet<const clang::IdentifierInfo*> considered_;
  /// The definitions that are out of force: Clang's while a user's file is read, and the host compiler's otherwise.
  llvm::MapVector<clang::IdentifierInfo*, clang::MacroInfo*> swapped_;
  /// The macros of headers that the prelude includes and nvcc does not. Each is hidden until the source includes its header.
  llvm::DenseMap<clang::IdentifierInfo*, clang::MacroInfo*> premature_;
  llvm::DenseSet<const clang::FileEntry*> included_;
  llvm::StringMap<std::string> answers_;
};

} // namespace culprit::tool
