#include "tool/support/files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace fs = llvm::sys::fs;

std::string absolute_path(llvm::StringRef path, llvm::StringRef directory) {
  llvm::SmallString<256> result(path);
  if (!directory.empty()) llvm::sys::path::make_absolute(directory, result);
  if (fs::make_absolute(result)) return path.str();
  llvm::sys::path::remove_dots(result);
  return std::string(result);
}

std::string real_path(const llvm::Twine& path) {
  llvm::SmallString<256> result;
  return fs::real_path(path, result) ? path.str() : std::string(result);
}

llvm::Expected<std::string> read_file(const llvm::Twine& path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer) return failure("cannot read '" + path + "': " + buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

// Not llvm::writeToOutput, whose signal handlers would replace those of process.cpp.
llvm::Error write_file(const llvm::Twine& path, llvm::StringRef contents) {
  const std::string target = path.str();
  if (llvm::expectedToOptional(read_file(target)) == contents) return llvm::Error::success();

  const auto cannot_write = [&](std::error_code why) {
    return failure("cannot write '" + target + "': " + why.message());
  };
  const std::string folder = llvm::sys::path::parent_path(absolute_path(target)).str();
  if (const std::error_code why = fs::create_directories(folder, true, fs::all_all)) return cannot_write(why);

  // The model of createUniqueFile cannot hold a folder's name, in which a % is text.
  llvm::SmallString<32> name;
  fs::createUniquePath(".culprit-%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
  const std::string draft = folder + "/" + std::string(name);
  std::error_code why;
  {
    llvm::raw_fd_ostream out(draft, why, fs::CD_CreateNew);
    if (why) return cannot_write(why);
    out << contents;
    out.close();
    why = out.error();
    out.clear_error();
  }
  if (!why) why = fs::rename(draft, target);
  if (!why) return llvm::Error::success();
  fs::remove(draft);
  return cannot_write(why);
}

static std::string seal_of(llvm::StringRef path, llvm::StringRef contents) {
  return digest(llvm::sys::path::filename(path).str() + digest(contents));
}

llvm::Error write_sealed_file(llvm::StringRef path, llvm::StringRef contents) {
  return write_file(path, seal_of(path, contents) + '\n' + contents.str());
}

std::optional<std::string> read_sealed_file(llvm::StringRef path) {
  const std::string stored = llvm::expectedToOptional(read_file(path)).value_or("");
  const auto [seal, contents] = llvm::StringRef(stored).split('\n');
  return seal == seal_of(path, contents) ? std::optional(contents.str()) : std::nullopt;
}

std::string file_stamp(const llvm::Twine& path) {
  fs::file_status status;
  if (fs::status(path, status)) return "absent";
  return llvm::formatv("{0}:{1}:{2}", status.getUniqueID().getFile(), status.getSize(),
                       status.getLastModificationTime().time_since_epoch().count());
}

std::string digest(llvm::StringRef bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::formatv("{0:x-16}{1:x-16}", hash.high64, hash.low64);
}

llvm::Expected<scratch_folder> scratch_folder::create() {
  llvm::SmallString<128> path;
  if (const std::error_code why = fs::createUniqueDirectory("culprit", path))
    return failure("cannot create a temporary folder: " + why.message());
  return scratch_folder(absolute_path(path));
}

scratch_folder::~scratch_folder() {
  if (!path_.empty()) fs::remove_directories(path_);
}

} // namespace culprit::tool
