// Reads the file that a program or shared library was loaded from.
#pragma once

#include <cstdint>
#include <string>

namespace culprit::runtime {

class object_file {
public:
  /// `loaded_at` is where the object's ELF header is in memory. A file that cannot be read, or that has been rebuilt since it was
  /// loaded, is taken as empty: its names and lines would be those of other code.
  object_file(const char* path, const void* loaded_at);
  object_file(const object_file&) = delete;
  object_file& operator=(const object_file&) = delete;
  ~object_file();

  /// The symbol of the function that holds the address, or empty. dladdr() knows only exported symbols, and a program exports few.
  std::string symbol_at(std::uintptr_t offset) const;
  /// Whether it has a table of lines, or names a separate file that may have one.
  bool has_debug_information() const;

private:
  std::string_view mapped_, image_;
};

} // namespace culprit::runtime
