// Where text can be edited, as plain data.
//
// A site inside a macro cannot be edited in the macro's definition, which other code shares. So text is edited in one of two
// kinds of *home*: a file, or the body of a macro at one *use* of it. A use with edits gets a *clone* of the macro, and the
// macro's name at that use is replaced by the clone's. That is itself an edit, in whichever home the name is.
//
// A *place* is a range in a home. An *anchor* is a place together with the macro arguments that the text passes through on
// its way to the compiler. They matter where a macro also turns the argument into a string, as `#x` does: that string must
// stay what it was before the edit.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace culprit::tool {

struct place {
  /// The file of the home, or of the outermost macro use.
  int file = -1;
  /// The key of a macro_use, or empty for the file itself.
  std::string use;
  /// Bytes of the file, or tokens of the macro's body.
  unsigned begin = 0, end = 0;

  auto operator<=>(const place&) const = default;
  std::string key() const {
    return (use.empty() ? std::to_string(file) : use) + ":" + std::to_string(begin) + "-" + std::to_string(end);
  }
};

/// One occurrence of a parameter in the body of a used macro, through which an argument passes.
struct passage {
  std::string use;
  unsigned token = 0;

  auto operator<=>(const passage&) const = default;
};

struct anchor {
  place where;
  /// Only those in macros that also turn the argument into a string, or paste it.
  std::vector<passage> passages;
  /// How many of the macros on its way repeat the argument that it is in. An edit changes each copy.
  unsigned shared_arguments = 0;
};

struct macro_token {
  std::string text;
  bool space_before = false;
  /// The index of the parameter that it names, or -1.
  int parameter = -1;
  /// For a parameter that is turned into a string or pasted here: its argument as it was written. If the argument is edited,
  /// the clone has this text in the parameter's place. If it is `quoted`, it replaces the `#` before the parameter too.
  std::optional<std::string> frozen;
  bool quoted = false;
};

struct macro_use {
  std::string name;
  anchor name_anchor;
  bool function_like = false;
  /// The last parameter takes the remaining arguments.
  bool variadic = false;
  std::vector<std::string> parameters;
  std::vector<macro_token> body;
  bool from_library = false;
  /// `body` is the finished text of the clone, with the strings of its arguments already in it.
  bool is_complete = false;
  /// Where the use ends, if all of it is written in a file. Otherwise 0.
  unsigned end = 0;
};

} // namespace culprit::tool
