#include "tool/sim/object_file.h"

#include "runtime/sim/abi.h"
#include "tool/support/files.h"

#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"

namespace culprit::tool::sim {
namespace {

llvm::Error find_ptx(llvm::StringRef section, object_facts& facts) {
  constexpr std::size_t header_size = 16;
  if (section.size() < header_size || culprit::sim::fat_binary_size(section.data()) > section.size())
    return failure("its fat binary is cut short");
  facts.fat_binary = section;
  facts.ptx = section.substr(section.find("\n.version ")).split('\0').first;
  return facts.ptx.empty() ? failure("its fat binary holds no uncompressed PTX") : llvm::Error::success();
}

} // namespace

llvm::Expected<object_facts> read_object(llvm::StringRef bytes) {
  auto file = llvm::object::ObjectFile::createELFObjectFile({bytes, ""});
  if (!file) return file.takeError();
  object_facts facts;
  for (const llvm::object::SymbolRef& symbol : (*file)->symbols()) {
    std::uint32_t flags = 0;
    if (llvm::Error error = symbol.getFlags().moveInto(flags)) return error;
    if (!(flags & symbol.SF_Undefined) || flags & symbol.SF_Weak) continue;
    if (llvm::Error error = symbol.getName().moveInto(facts.undefined.emplace_back())) return error;
  }
  for (const llvm::object::SectionRef& section : (*file)->sections()) {
    llvm::StringRef name, contents;
    if (llvm::Error error = section.getName().moveInto(name)) return error;
    if (name != ".nv_fatbin" && name != "__nv_relfatbin") continue;
    if (llvm::Error error = section.getContents().moveInto(contents)) return error;
    if (llvm::Error error = find_ptx(contents, facts)) return error;
  }
  return facts;
}

llvm::Expected<llvm::StringSet<>> read_archive_index(llvm::StringRef bytes) {
  auto archive = llvm::object::Archive::create({bytes, ""});
  if (!archive) return archive.takeError();
  llvm::StringSet<> names;
  for (const llvm::object::Archive::Symbol& symbol : (*archive)->symbols()) names.insert(symbol.getName());
  return names;
}

} // namespace culprit::tool::sim
