// Paths and files, with errors that name them.
#pragma once

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <utility>

namespace culprit::tool {

inline llvm::Error failure(const llvm::Twine& message) { return llvm::createStringError(message); }

/// `path` if it is absolute, otherwise `path` under `directory`, which is the current one if empty. Keeps `..`.
std::string absolute_path(llvm::StringRef path, llvm::StringRef directory = "");

/// With links and `..` resolved. A path that does not exist is returned as it is.
std::string real_path(const llvm::Twine& path);

llvm::Expected<std::string> read_file(const llvm::Twine& path);

/// Creates the folders above it too. Readers see the old contents or the new, never a part. A file that already has
/// these contents keeps its time stamp.
llvm::Error write_file(const llvm::Twine& path, llvm::StringRef contents);

/// A *sealed* file starts with a digest of its name and the rest of it, so that damage shows. Reading gives nothing for one
/// that is missing or damaged.
llvm::Error write_sealed_file(llvm::StringRef path, llvm::StringRef contents);
std::optional<std::string> read_sealed_file(llvm::StringRef path);

/// Changes whenever the file is replaced. For programs, which are too large to hash each time.
std::string file_stamp(const llvm::Twine& path);

/// 32 hexadecimal digits.
std::string digest(llvm::StringRef bytes);

/// A private folder that is removed with its contents.
class scratch_folder {
public:
  static llvm::Expected<scratch_folder> create();
  scratch_folder(scratch_folder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~scratch_folder();

  const std::string& path() const { return path_; }

private:
  explicit scratch_folder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

} // namespace culprit::tool
