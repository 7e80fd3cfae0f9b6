#include "runtime/process/libraries.h"

#include "runtime/interface/engine_note.h"
#include "runtime/support/loaded_objects.h"
#include "runtime/support/locks.h"
#include "runtime/support/log.h"

#include <atomic>
#include <dlfcn.h>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace culprit::runtime {
namespace {

/// An object this large that can load the driver is taken to do so, since searching it would take too long.
constexpr size_t most_bytes_searched = size_t{32} << 20;

struct library_table {
  const culprit_binary* shims = nullptr;
  std::unordered_map<std::string_view, const culprit_import_shim*> shim_by_symbol;
  /// The sonames of the shared cudarts that the import shims lead to.
  std::vector<std::string> cudarts;
  /// By identity and path: whether the object is unseen code. One that only waits to be redirected is not listed.
  std::map<std::pair<const void*, std::string>, bool> classified;
  unsigned long long loads_noticed = 0;
};

constinit std::atomic<unsigned long long> loads_redirected = 0;
constinit std::atomic<bool> found_unseen_code = false, awaits_redirection = false;

/// Wheels add a hash to the name. The calls of CUDA 11 have other parameters.
bool is_shared_cudart(std::string_view soname) {
  return soname.starts_with("libcudart") &&
         (soname.find(".so.12") != soname.npos || soname.find(".so.13") != soname.npos);
}

bool is_part_of_cuda(const loaded_object& object) {
  const std::string_view name = object.file_name();
  return name.starts_with("libcuda.so") || name.starts_with("libnvidia-") || name.starts_with("libcudadebugger") ||
         is_shared_cudart(object.soname());
}

struct imports {
  bool from_driver = false, from_cudart = false, can_load_libraries = false, on_exit = false;
};

imports imports_of(const loaded_object& object, const library_table& table) {
  imports found;
  object.for_each_import([&](std::string_view symbol, void**) {
    found.from_driver |= symbol.size() > 2 && symbol.starts_with("cu") && symbol[2] >= 'A' && symbol[2] <= 'Z';
    found.from_cudart |= symbol.find("cuda") <= 2 && table.shim_by_symbol.contains(symbol);
    found.can_load_libraries |= symbol == "dlopen";
    found.on_exit |= symbol == "on_exit";
  });
  return found;
}

/// Returns false if some import could not be redirected.
bool redirect_imports(const loaded_object& object, const library_table& table) {
  const std::vector<std::string_view> needed = object.needed();
  const auto own = std::ranges::find_if(needed, [](std::string_view name) { return name.starts_with("libcudart"); });
  // One that was linked without cudart has got the first that was loaded.
  const auto cudart = own == needed.end() ? table.cudarts.begin() : std::ranges::find(table.cudarts, *own);
  if (cudart == table.cudarts.end()) return false;
  const size_t index = cudart - table.cudarts.begin();
  bool redirected_all = true;
  object.for_each_import([&](std::string_view symbol, void** slot) {
    const auto found = table.shim_by_symbol.find(symbol);
    if (found != table.shim_by_symbol.end() && found->second->real[index])
      redirected_all &= object.redirect(slot, found->second->shim[index]);
  });
  return redirected_all;
}

/// Whether the object is unseen code. Nothing if that depends on its being redirected, and `may_redirect` is false.
std::optional<bool> classify(const loaded_object& object, const library_table& table, bool may_redirect) {
  if (is_part_of_cuda(object)) return false;
  const imports found = imports_of(object, table);
  if (engine_in(object.info())) return found.from_driver;
  // Another version of the runtime makes calls of its own, which must get cudart's own answers.
  if (found.on_exit && object.contains_text("CULPRIT_OPTIONS")) {
    log(log_level::warnings,
        (object.path().empty() ? "the program" : std::string(object.path())) +
            " was linked with another version of culprit, so its failures and options are its own");
    return true;
  }
  if (found.from_cudart && !may_redirect) return std::nullopt;
  if ((found.from_cudart && !redirect_imports(object, table)) || found.from_driver) return true;
  // A static cudart loads the driver by its name. Once one such object is known, the others need no search.
  return found.can_load_libraries &&
         (found_unseen_code || object.read_only_bytes() > most_bytes_searched || object.contains_text("libcuda.so"));
}

/// Needs libraries_mutex. Only the objects in `relocated` are changed.
void classify_new_objects(library_table& table, const std::set<const void*>& relocated) {
  decltype(table.classified) still_loaded;
  bool any_awaits = false;
  for_each_loaded_object([&](const loaded_object& object) {
    std::pair key(object.identity(), std::string(object.path()));
    const auto known = table.classified.find(key);
    const std::optional<bool> is_unseen = known != table.classified.end()
                                              ? known->second
                                              : classify(object, table, relocated.contains(object.identity()));
    any_awaits = any_awaits || !is_unseen;
    if (!is_unseen) return;
    if (*is_unseen && !found_unseen_code.exchange(true))
      log(log_level::info, (key.second.empty() ? "the program" : key.second) + " can wait for kernels out of sight");
    still_loaded.emplace(std::move(key), *is_unseen);
  });
  table.classified = std::move(still_loaded);
  awaits_redirection = any_awaits;
}

/// The function that an import of `symbol` from `library` would have got: a preloaded library's, if one stands in for it.
void* resolve(void* library, const char* symbol) {
  void* const own = dlsym(library, symbol);
  void* const first = own ? dlsym(RTLD_DEFAULT, symbol) : nullptr;
  Dl_info where{};
  ElfW(Sym)* entry = nullptr;
  const bool stands_in =
      first && first != own && dladdr1(first, &where, reinterpret_cast<void**>(&entry), RTLD_DL_SYMENT) && entry &&
      entry->st_shndx != SHN_UNDEF && std::string_view(where.dli_fname).find("libcudart") == std::string_view::npos;
  return stands_in ? first : own;
}

/// Makes the import shims lead to this shared cudart too, if they have room for it. It stays loaded from then on.
void adopt_cudart(const std::string& path, const std::string& soname, const culprit_binary& shims) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  culprit_cudart cudart{};
#define CULPRIT_CUDART(name, ...) cudart.name = reinterpret_cast<decltype(cudart.name)>(dlsym(library, #name));
#include "runtime/interface/cudart.def"
#undef CULPRIT_CUDART
  cudart.is_redirected = true;
  std::vector<void*> functions;
  for (const culprit_import_shim& shim : std::span(shims.import_shims, shims.import_shim_count))
    functions.push_back(resolve(library, shim.symbol));
  // No one cudart has every function, and the program's next dlerror() must not hear of that.
  dlerror();

  const std::lock_guard lock(libraries_mutex);
  std::vector<std::string>& cudarts = immortal<library_table>().cudarts;
  if (cudarts.size() == culprit_shared_cudart_count || std::ranges::count(cudarts, soname)) return;
  shims.shared_cudarts[cudarts.size()] = cudart;
  for (size_t i = 0; i < functions.size(); ++i) shims.import_shims[i].real[cudarts.size()] = functions[i];
  cudarts.push_back(soname);
}

} // namespace

void offer_import_shims(const culprit_binary& binary) {
  const std::lock_guard lock(libraries_mutex);
  library_table& table = immortal<library_table>();
  if (table.shims) return;
  table.shims = &binary;
  for (const culprit_import_shim& shim : std::span(binary.import_shims, binary.import_shim_count))
    table.shim_by_symbol[shim.symbol] = &shim;
}

void redirect_new_libraries() {
  std::unique_lock lock(libraries_mutex);
  const unsigned long long loads = count_of_loads();
  if (loads == loads_redirected) return;
  library_table& table = immortal<library_table>();
  std::set<const void*> listed;
  std::vector<std::pair<std::string, std::string>> new_cudarts;
  for_each_loaded_object([&](const loaded_object& object) {
    listed.insert(object.identity());
    if (is_shared_cudart(object.soname()) && !std::ranges::count(table.cudarts, object.soname()))
      new_cudarts.emplace_back(object.path(), object.soname());
  });
  const culprit_binary& shims = *table.shims;
  lock.unlock();

  // An object is listed before it is relocated. This waits for the loader's lock, and so for any dlopen() that was under way.
  Dl_info unused{};
  dladdr(&shims, &unused);
  for (const auto& [path, soname] : new_cudarts) adopt_cudart(path, soname, shims);

  lock.lock();
  classify_new_objects(table, listed);
  table.loads_noticed = loads_redirected = loads;
}

void notice_new_libraries() {
  const std::lock_guard lock(libraries_mutex);
  library_table& table = immortal<library_table>();
  if (const unsigned long long loads = count_of_loads(); std::exchange(table.loads_noticed, loads) != loads)
    classify_new_objects(table, {});
}

bool has_unseen_code() { return found_unseen_code || awaits_redirection; }

void note_unseen_code() { found_unseen_code = true; }

} // namespace culprit::runtime
