#include "runtime/process/memory_watch.h"

#include "runtime/support/loaded_objects.h"
#include "runtime/support/log.h"

#include <cstring>
#include <dlfcn.h>
#include <set>

namespace culprit::runtime {
namespace {

/// Null once it has succeeded.
constinit std::atomic<bool (*)()> tensor_follower = nullptr;
constinit std::atomic<bool> has_tensor_follower = false;

void follow_tensors() {
  if (!tensor_follower.load(std::memory_order_relaxed)) return;
  // Only one thread calls it at a time. Another's launch goes without the tensors meanwhile.
  if (bool (*const follow)() = tensor_follower.exchange(nullptr); follow && !follow()) tensor_follower = follow;
}

const std::vector<size_t>& parameter_sizes(thread_state& thread, const culprit_cudart& cudart, const kernel& code) {
  const auto [entry, is_new] = thread.parameter_sizes.try_emplace(&code);
  if (!is_new) return entry->second;
  const quiet_calls quiet(cudart);
  while (const size_t size = backend_of(cudart).parameter_size(&cudart, code.host_function, entry->second.size()))
    entry->second.push_back(size);
  return entry->second;
}

std::vector<argument_word> words_of(const kernel& code, const std::vector<size_t>& sizes, void** arguments) {
  std::vector<argument_word> words;
  for (size_t i = 0; i < sizes.size(); ++i)
    for (size_t offset = 0; offset + sizeof(u64) <= sizes[i]; offset += sizeof(u64)) {
      argument_word word{0, code.is_pointer_parameter(i)};
      std::memcpy(&word.value, static_cast<const char*>(arguments[i]) + offset, sizeof word.value);
      if (word.value >= detail::lowest_address && !(word.value >> detail::address_bits)) words.push_back(word);
    }
  return words;
}

/// The driver's functions that free memory. Each takes the pointer first, and some a stream after it.
constinit std::atomic<int (*)(const void*, void*)> real_frees[4] = {};

template <size_t Index, bool IsOnStream> int watch_free(const void* pointer, void* stream) {
  state().allocations.untrack(driver_backend, pointer, IsOnStream);
  const int status = real_frees[Index].load()(pointer, stream);
  publish_if_urgent();
  return status;
}

constexpr std::pair<const char*, int (*)(const void*, void*)> watchers[std::size(real_frees)] = {
    {"cuMemFree_v2", watch_free<0, false>},
    {"cuMemFreeHost", watch_free<1, false>},
    {"cuMemFreeAsync", watch_free<2, true>},
    {"cuMemFreeAsync_ptsz", watch_free<3, true>}};

} // namespace

void prepare_memory(thread_state& thread, context_state& context, const culprit_cudart& cudart, const stream_name& on,
                    const kernel* code, void** arguments) {
  follow_tensors();
  const std::vector<argument_word> words = code && arguments
                                               ? words_of(*code, parameter_sizes(thread, cudart, *code), arguments)
                                               : std::vector<argument_word>();
  state().allocations.prepare_launch(context, on, words,
                                     [] { return with_ledger([] { return state().history.has_checked_launches(); }); });
}

void publish_if_urgent() {
  if (!state().allocations.is_urgent()) return;
  for (const std::shared_ptr<context_state>& context : with_ledger([] { return state().contexts; }))
    if (!context->is_gone()) state().allocations.publish(*context);
}

void watch_driver_frees() {
  std::set<const void*> listed;
  std::unique_lock lock(libraries_mutex);
  for_each_loaded_object([&](const loaded_object& object) { listed.insert(object.identity()); });
  lock.unlock();
  // An object is listed before it is relocated. These wait for the loader's lock, and so for any dlopen() that was under way.
  for (size_t i = 0; i < std::size(watchers); ++i)
    real_frees[i] = reinterpret_cast<int (*)(const void*, void*)>(dlsym(RTLD_DEFAULT, watchers[i].first));
  // The program's next dlerror() must not hear that it has no driver.
  dlerror();
  lock.lock();
  for_each_loaded_object([&](const loaded_object& object) {
    if (!listed.contains(object.identity()) || !std::ranges::count(object.needed(), "libcuda.so.1")) return;
    object.for_each_import([&](std::string_view symbol, void** slot) {
      for (size_t i = 0; i < std::size(watchers); ++i)
        if (symbol == watchers[i].first && real_frees[i])
          object.redirect(slot, reinterpret_cast<void*>(watchers[i].second));
    });
  });
}

void offer_tensors(bool (*follow)()) {
  if (!has_tensor_follower.exchange(true)) tensor_follower = follow;
}

void note_tensor(culprit_tensor_event event, size_t address, size_t bytes) {
  if (event == culprit_allocator_unknown)
    return log(log_level::errors,
               "this release of PyTorch has an allocator that --bounds cannot follow, so an access is held to "
               "the allocator's segment and not to its tensor. The other checks are unchanged");
  state().allocations.note_tensor(event, address, bytes, state().has_open_capture);
  publish_if_urgent();
}

} // namespace culprit::runtime
