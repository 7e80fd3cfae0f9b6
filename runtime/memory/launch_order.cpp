#include "runtime/memory/launch_order.h"

namespace culprit::runtime {

u64 launch_order::ended() const {
  u64 number = first_without_event_ ? first_without_event_ - 1 : latest_;
  for (const auto& [on, launches] : running_) number = std::min(number, launches.front().number - 1);
  return number;
}

void launch_order::add_launch(const gpu_context& context, const stream_name& on, cudaStream_t handle, bool polls) {
  ++latest_;
  if (polls) last_that_polls_ = latest_;
  if (records_events_) {
    const quiet_calls quiet(context.cudart);
    own_event event{nullptr, context.name.id, &context.cudart};
    if (const auto spare = std::ranges::find(spare_events_, event.context, &own_event::context);
        spare != spare_events_.end()) {
      event = std::exchange(*spare, spare_events_.back());
      spare_events_.pop_back();
    }
    const bool has_event =
        event.handle || !context.cudart.cudaEventCreateWithFlags(&event.handle, cudaEventDisableTiming);
    // A capture may have begun out of sight.
    if (has_event && !is_capturing(context.cudart, handle).value_or(true) &&
        !context.cudart.cudaEventRecord(event.handle, handle))
      return running_[on].push_back({latest_, event});
    if (has_event) spare_events_.push_back(event);
  }
  if (!first_without_event_) first_without_event_ = latest_;
}

void launch_order::note_all_ended() {
  first_without_event_ = 0;
  for (const auto& [on, launches] : std::exchange(running_, {}))
    for (const running_launch& made : launches) spare_events_.push_back(made.event);
}

void launch_order::poll() {
  for (auto& [on, launches] : running_) {
    const quiet_calls quiet(*launches.front().event.cudart);
    for (; !launches.empty(); launches.pop_front()) {
      const own_event& event = launches.front().event;
      if (event.cudart->cudaEventQuery(event.handle) == cudaErrorNotReady) break;
      spare_events_.push_back(event);
    }
  }
  std::erase_if(running_, [](const auto& stream) { return stream.second.empty(); });
}

bool launch_order::has_launches_on(const stream_name& on) const {
  return running_.contains(on) && !first_without_event_ && !has_unseen_launches_ && has_ended(given_up_until_);
}

void launch_order::forget_context(context_id context) {
  std::erase_if(spare_events_, [&](const own_event& event) { return event.context == context; });
  std::erase_if(running_, [&](const auto& stream) { return stream.second.front().event.context == context; });
}

} // namespace culprit::runtime
