// The files as a pass sees them.
#pragma once

#include "tool/scan/facts.h"

#include "llvm/Support/VirtualFileSystem.h"

namespace culprit::tool {

/// The disk, with the prelude's headers added and the user's files patched for Clang. It notes in `table` each file that is
/// read, and each that is looked for in vain. `host_macros` is the text of the header at host_macros_path.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> parse_files(const unit_request& request, file_table& table,
                                                            llvm::StringRef host_macros);

} // namespace culprit::tool
