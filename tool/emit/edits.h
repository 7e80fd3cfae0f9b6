// Collects edits, and turns them into edited files and clones of macros. scan/anchors.h defines home, use, clone and anchor.
#pragma once

#include "tool/scan/facts.h"

namespace culprit::tool {

/// Of two wrappers round the same text, the one whose layer comes first goes outside. Within a layer, so does the one whose text
/// sorts first.
enum class wrap_layer : std::uint8_t { float_operand, integer_operand, first_factor, argument, converted_value, other };

/// The edits of one file, or of one macro's body at one use.
class home_edits {
public:
  /// Equal edits count once.
  void wrap(unsigned begin, unsigned end, std::string before, std::string after, wrap_layer layer = wrap_layer::other);
  /// Fails if other text already replaces some of the range.
  [[nodiscard]] bool replace(unsigned begin, unsigned end, const std::string& text);
  bool empty() const { return wraps_.empty() && replacements_.empty(); }

  /// `slice` gives the original text of a range. The home's positions run from `begin` to `end`.
  std::string apply(unsigned begin, unsigned end, llvm::function_ref<std::string(unsigned, unsigned)> slice) const;

private:
  std::set<std::tuple<unsigned, unsigned, wrap_layer, std::string, std::string>> wraps_;
  std::map<unsigned, std::pair<unsigned, std::string>> replacements_;
};

class edit_set {
public:
  explicit edit_set(const unit_facts& unit)
      : unit_(unit), files_(unit.table.files.size()), clones_(unit.passes.size()), edited_(unit.passes.size()) {}

  void wrap(size_t pass, const anchor& at, std::string before, std::string after, wrap_layer layer = wrap_layer::other);
  void replace(size_t pass, const anchor& at, const std::string& text);

  /// For a macro's name, such as `assert`, that a site's own macro is about to replace. Returns what the site's macro must
  /// expand to on the host: `original`, or its clone if an edit in its arguments needed one. Call it after every other edit,
  /// and then replace() the name.
  std::string claim_name(size_t pass, const anchor& at, const std::string& original);

  /// The definitions of the clones. Fails if two edits contradict each other.
  llvm::Expected<std::string> finish();

  home_edits& file(int index) { return files_[index]; }

private:
  struct clone {
    home_edits edits;
    /// The occurrences of parameters that edits pass through.
    std::set<unsigned> carrying;
  };

  home_edits& home_of(size_t pass, const anchor& at);
  clone& clone_of(size_t pass, const std::string& use);
  const std::string& name_for(const std::string& use, const std::string& original);
  std::string define(const std::string& name, const macro_use& use, clone& edited);
  std::string define_unedited(size_t pass, const std::string& use) const;

  const unit_facts& unit_;
  std::vector<home_edits> files_;
  /// By pass, then by use.
  std::vector<std::map<std::string, clone>> clones_;
  /// By pass: the file and offset of each edit that it has asked for in a file.
  std::vector<std::set<std::pair<int, unsigned>>> edited_;
  /// By use: the clone's name and the original's.
  std::map<std::string, std::pair<std::string, std::string>> names_;
  std::set<place> claimed_;
  std::string conflict_;
};

} // namespace culprit::tool
