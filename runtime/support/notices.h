// The program's two callbacks, and the *notices* that wait for them: reports for on_failure, and messages for on_log.
//
// A notice arises deep in the engine, often under a lock, where the program's code must not run. So it is queued here, and
// process/callbacks.h hands it over later.
#pragma once

#include "culprit/detail/abi.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

namespace culprit::runtime {

enum class callback_kind : std::uint8_t { on_failure, on_log };

/// Null clears it. The caller must hold no lock, since the callback that is replaced may be released here.
void set_callback(callback_kind kind, const culprit_callback* callback);
/// Null if there is none. The callback is not released while the result lives.
std::shared_ptr<const culprit_callback> find_callback(callback_kind kind);

struct notice {
  callback_kind kind;
  std::string text;
  /// The thread that is to hand it over. No thread's id, for a notice of the watchdog's.
  std::thread::id owner;
  /// 0 if it arose outside any callback. Otherwise one more than that of the notice which the callback was given.
  unsigned depth;
};

/// The depth of the notices that arise on this thread now. It is 0 unless the thread is in a callback.
inline constinit thread_local unsigned notice_depth = 0;
/// The watchdog's threads set it. They must never run the program's code, which may wait for a kernel that only they can release.
inline constinit thread_local bool is_watchdog_thread = false;
/// Whether any notice is queued. Only notices.cpp writes it.
inline constinit std::atomic<bool> has_notices = false;

/// Returns false, and queues nothing, if there is no such callback or callbacks keep causing notices for themselves.
bool queue_notice(callback_kind kind, std::string_view text);

enum class whose_notices : std::uint8_t { this_threads, watchdogs, anyones };

bool has_notice(whose_notices whose);
/// The oldest.
std::optional<notice> take_notice(whose_notices whose);

} // namespace culprit::runtime
