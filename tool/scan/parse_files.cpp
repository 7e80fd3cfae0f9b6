#include "tool/scan/parse_files.h"

#include "tool/scan/prelude.h"
#include "tool/scan/raw_text.h"
#include "tool/scan/scan.h"

namespace culprit::tool {
namespace {

namespace vfs = llvm::vfs;

class patched_file : public vfs::File {
public:
  explicit patched_file(std::unique_ptr<vfs::File> file) : file_(std::move(file)) {}

  llvm::ErrorOr<vfs::Status> status() override { return file_->status(); }
  std::error_code close() override { return file_->close(); }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, std::int64_t size, bool,
                                                               bool) override {
    if (size > static_cast<std::int64_t>(max_file_bytes)) return std::make_error_code(std::errc::file_too_large);
    auto buffer = file_->getBuffer(name, size);
    if (!buffer) return buffer;
    std::string text = (*buffer)->getBuffer().str();
    patch_dialect(text);
    return llvm::MemoryBuffer::getMemBufferCopy(text, name);
  }

private:
  std::unique_ptr<vfs::File> file_;
};

class watched_disk : public vfs::ProxyFileSystem {
public:
  watched_disk(const unit_request& request, file_table& table)
      : ProxyFileSystem(vfs::createPhysicalFileSystem()), request_(request), table_(table) {}

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& name) override {
    llvm::SmallString<256> path;
    name.toVector(path);
    auto file = ProxyFileSystem::openFileForRead(name);
    if (makeAbsolute(path) || is_installed(path) || path.ends_with(".pch")) return file;
    const bool is_regular = file && (*file)->status() && (*file)->status()->isRegularFile();
    if (!file) table_.absent.insert(path.str().str());
    if (!is_regular) return file;
    table_.inputs.insert(path.str().str());
    return std::make_unique<patched_file>(std::move(*file));
  }

  /// A header can only appear in a missing folder after the folder has.
  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& name) override {
    auto found = ProxyFileSystem::status(name);
    llvm::SmallString<256> path;
    name.toVector(path);
    if (!found && !makeAbsolute(path) && !is_installed(path)) table_.absent.insert(path.str().str());
    return found;
  }

private:
  /// What changes only with the compilers' versions.
  bool is_installed(llvm::StringRef path) const {
    const auto under = [&](llvm::StringRef folder) { return !folder.empty() && path.starts_with(folder); };
    return under(request_.cuda.include_dir) || under(request_.resource_dir) || under(request_.gcc_install_dir) ||
           under(virtual_root) || under("/usr/include/c++/") || under("/usr/lib/gcc");
  }

  const unit_request& request_;
  file_table& table_;
};

} // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> parse_files(const unit_request& request, file_table& table,
                                                      llvm::StringRef host_macros) {
  auto memory = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  for (const virtual_header& header : virtual_headers())
    memory->addFile(header.path, 0, llvm::MemoryBuffer::getMemBufferCopy(header.text, header.path));
  memory->addFile(host_macros_path, 0, llvm::MemoryBuffer::getMemBufferCopy(host_macros, host_macros_path));
  auto files =
      llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(llvm::makeIntrusiveRefCnt<watched_disk>(request, table));
  files->pushOverlay(memory);
  // A folder that does not exist shows as a source that cannot be read.
  (void)files->setCurrentWorkingDirectory(request.directory);
  return files;
}

} // namespace culprit::tool
