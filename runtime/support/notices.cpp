#include "runtime/support/notices.h"

#include "runtime/support/basics.h"
#include "runtime/support/locks.h"

#include <algorithm>
#include <deque>

namespace culprit::runtime {
namespace {

/// A failure within a callback gets a call of its own. A failure within that call gets none, or a callback that always fails would
/// run for ever.
constexpr unsigned max_notice_depth = 1;

/// Needs tables_mutex.
struct notice_table {
  std::shared_ptr<const culprit_callback> callbacks[2];
  std::deque<notice> queued;

  std::shared_ptr<const culprit_callback>& callback(callback_kind kind) { return callbacks[static_cast<int>(kind)]; }

  std::deque<notice>::iterator oldest(whose_notices whose) {
    if (whose == whose_notices::anyones) return queued.begin();
    const std::thread::id owner = whose == whose_notices::watchdogs ? std::thread::id() : std::this_thread::get_id();
    return std::ranges::find(queued, owner, &notice::owner);
  }
};

void release(const culprit_callback* callback) {
  if (callback->release) callback->release(callback->data);
  delete callback;
}

} // namespace

void set_callback(callback_kind kind, const culprit_callback* callback) {
  // It outlives the lock, and by then holds the callback that was replaced.
  std::shared_ptr<const culprit_callback> exchanged;
  if (callback) exchanged.reset(new culprit_callback(*callback), release);
  const std::lock_guard lock(tables_mutex);
  immortal<notice_table>().callback(kind).swap(exchanged);
}

std::shared_ptr<const culprit_callback> find_callback(callback_kind kind) {
  const std::lock_guard lock(tables_mutex);
  return immortal<notice_table>().callback(kind);
}

bool queue_notice(callback_kind kind, std::string_view text) {
  const std::lock_guard lock(tables_mutex);
  notice_table& table = immortal<notice_table>();
  if (!table.callback(kind) || notice_depth > max_notice_depth) return false;
  const std::thread::id owner = is_watchdog_thread ? std::thread::id() : std::this_thread::get_id();
  table.queued.push_back({kind, std::string(text), owner, notice_depth});
  has_notices = true;
  return true;
}

bool has_notice(whose_notices whose) {
  if (!has_notices) return false;
  const std::lock_guard lock(tables_mutex);
  notice_table& table = immortal<notice_table>();
  return table.oldest(whose) != table.queued.end();
}

std::optional<notice> take_notice(whose_notices whose) {
  const std::lock_guard lock(tables_mutex);
  notice_table& table = immortal<notice_table>();
  const auto found = table.oldest(whose);
  if (found == table.queued.end()) return std::nullopt;
  notice taken = std::move(*found);
  table.queued.erase(found);
  has_notices = !table.queued.empty();
  return taken;
}

} // namespace culprit::runtime
