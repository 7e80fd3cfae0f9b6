// Reads and changes the imports of the programs and shared libraries that the dynamic loader has mapped.
#pragma once

#include <functional>
#include <link.h>
#include <span>
#include <string_view>
#include <vector>

namespace culprit::runtime {

/// It is valid only within for_each_loaded_object(), which keeps the object from being unloaded.
class loaded_object {
public:
  explicit loaded_object(const dl_phdr_info& info);

  /// Empty for the program itself.
  std::string_view path() const { return info_.dlpi_name; }
  std::string_view file_name() const { return path().substr(path().rfind('/') + 1); }
  /// Tells it from the other objects that are loaded now.
  const void* identity() const { return info_.dlpi_phdr; }
  const dl_phdr_info& info() const { return info_; }

  std::string_view soname() const;
  /// The sonames of the libraries that it was linked with.
  std::vector<std::string_view> needed() const;

  /// Calls `visit` with each place where the loader has put, or will put, the address of a symbol from another object.
  void for_each_import(const std::function<void(std::string_view symbol, void** slot)>& visit) const;
  /// Returns false if the system does not let the slot be written.
  bool redirect(void** slot, void* target) const;

  /// The bytes of its segments that cannot be written: its code and its constants.
  size_t read_only_bytes() const;
  bool contains_text(std::string_view text) const;

private:
  std::span<const ElfW(Phdr)> segments() const { return {info_.dlpi_phdr, info_.dlpi_phnum}; }
  ElfW(Xword) value_of(ElfW(Sxword) tag) const;
  template <class T> const T* table(ElfW(Sxword) tag) const;

  const dl_phdr_info& info_;
  const ElfW(Dyn) * dynamic_ = nullptr;
};

/// In the order of loading. `visit` must not call the dynamic loader.
void for_each_loaded_object(const std::function<void(const loaded_object&)>& visit);

/// Rises whenever an object is loaded.
unsigned long long count_of_loads();
/// Rises whenever one is unloaded.
unsigned long long count_of_unloads();

} // namespace culprit::runtime
