#include "tool/driver/serialize.h"

#include <cstring>
#include <type_traits>

namespace culprit::tool {
namespace {

template <class T, class Plain>
concept maybe_const = std::is_same_v<std::remove_const_t<T>, Plain>;

// The structured binding stops compiling when a struct gains a field that is not listed here.
#define CULPRIT_FIELDS(type, ...)                                                                                      \
  void each_field(maybe_const<type> auto& object, auto& archive) {                                                     \
    auto& [__VA_ARGS__] = object;                                                                                      \
    archive.all(__VA_ARGS__);                                                                                          \
  }

CULPRIT_FIELDS(rewrite_options, bounds, nan, inf, overflow, callers, keep_asserts, excludes, defaults)
CULPRIT_FIELDS(toolkit, root, include_dir, major, minor, build)
CULPRIT_FIELDS(register_limit, kernel, registers)
CULPRIT_FIELDS(preprocessor_command, architecture, words)
CULPRIT_FIELDS(unit_request, source, directory, language, parse_args, standard, architectures, preprocessors,
               relocatable, link_time_optimized, extended_lambda, relaxed_constexpr, device_debug, per_thread_stream,
               cuda, host_compiler_stamp, gcc_install_dir, options, capture_operands, follows_tensors, register_limits,
               resource_dir, include_dir, cache_dir)
CULPRIT_FIELDS(position, file, line, column)
CULPRIT_FIELDS(listed_site, where, kind, function, text, status, reason, source_line, no_throw_reason)
CULPRIT_FIELDS(listed_kernel, where, name, survives, reason, reaches_site, is_instantiated)
CULPRIT_FIELDS(output_file, path, contents, original, spelling)
CULPRIT_FIELDS(unit_result, files, sites, kernels, limitable_kernels, drops_every_assert, inputs, absent)

struct writer {
  std::string bytes;

  void all(const auto&... fields) { (one(fields), ...); }

  void one(const std::string& text) {
    one(text.size());
    bytes += text;
  }

  template <class T> void one(const std::vector<T>& items) {
    one(items.size());
    for (const T& item : items) one(item);
  }

  template <class T> void one(const T& value) {
    if constexpr (std::is_scalar_v<T>)
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    else
      each_field(value, *this);
  }
};

struct reader {
  llvm::StringRef rest;
  bool intact = true;

  void all(auto&... fields) { (one(fields), ...); }

  llvm::StringRef take(std::size_t size) {
    intact = intact && size <= rest.size();
    const llvm::StringRef taken = rest.take_front(size);
    rest = rest.substr(size);
    return taken;
  }

  std::size_t count() {
    std::size_t size = 0;
    one(size);
    return size;
  }

  void one(std::string& text) { text = take(count()); }

  template <class T> void one(std::vector<T>& items) {
    for (std::size_t left = count(); left && intact; --left) one(items.emplace_back());
  }

  template <class T> void one(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      const llvm::StringRef taken = take(sizeof value);
      if (intact) std::memcpy(&value, taken.data(), sizeof value);
    } else {
      each_field(value, *this);
    }
  }
};

template <class T> std::string to_bytes(const T& value) {
  writer out;
  out.one(value);
  return std::move(out.bytes);
}

template <class T> std::optional<T> from_bytes(llvm::StringRef bytes) {
  reader in{bytes};
  T value;
  in.one(value);
  if (!in.intact || !in.rest.empty()) return std::nullopt;
  return value;
}

} // namespace

std::string serialize(const unit_request& request) { return to_bytes(request); }
std::string serialize(const unit_result& result) { return to_bytes(result); }

std::optional<unit_request> deserialize_request(llvm::StringRef bytes) { return from_bytes<unit_request>(bytes); }
std::optional<unit_result> deserialize_result(llvm::StringRef bytes) { return from_bytes<unit_result>(bytes); }

} // namespace culprit::tool
