#include "runtime/failures/failure_list.h"

#include <ranges>

namespace culprit::runtime {
namespace {

/// The list must not grow without bound in a program that never lets a failure be delivered, or whose launching threads never wait.
constexpr size_t most_undelivered = 4096, most_delivered = 1024;
/// How many of the latest other failures have their grid ids compared with a new one's.
constexpr size_t records_compared = 32;

evidence evidence_of(const detail::record& written) {
  evidence seen{written.site, written.grid_id, to_index(written.grid_dim), to_index(written.block_dim),
                written.shared_bytes};
  if (const culprit_finding* const finding = finding_of(written)) seen.kernel = finding->kernel;
  return seen;
}

/// Once it has been released or delivered, the progress of streams no longer says which launch it was.
bool is_open_to_narrowing(const failure& failed) {
  return failed.kernel == kernel_state::held && !failed.is_delivered();
}

moment oldest_suspect(const failure& failed) {
  return failed.origin.streams.empty() ? 0 : failed.origin.streams.front().first;
}

bool is_part_of(const failure& found, const failure& whole) {
  if (whole.has_ended() || whole.context != found.context || whole.is_handled() != found.is_handled()) return false;
  const bool is_same_grid = whole.record->grid_id == found.record->grid_id;
  if (is_same_grid && !found.origin.may_be_in_graph && !found.origin.streams.empty()) return true;
  if (oldest_suspect(whole) != oldest_suspect(found)) return false;
  const bool is_same_launch = whole.origin.is_certain() && found.origin.is_certain();
  // It may be from a later launch, whose wait must not succeed just because an earlier one was told.
  if (whole.is_delivered() && !is_same_launch) return false;
  const bool are_siblings =
      whole.origin.is_in_child && found.origin.is_in_child && whole.record->site == found.record->site;
  return is_same_grid || are_siblings || (is_same_launch && !found.origin.may_be_in_graph);
}

} // namespace

// Another record's grid id works as two stamps: one just after the oldest launch that it may be from, and one just before the newest.
std::vector<stamp> failure_list::stamps_from_other_records(const failure& failed) const {
  std::vector<stamp> stamps;
  for (const auto& other : open_ | std::views::reverse | std::views::take(records_compared)) {
    const attribution& origin = other->origin;
    if (other->context != failed.context || !other->record || origin.streams.empty() || !origin.is_in_order ||
        origin.is_in_child || other->record->grid_id == failed.record->grid_id)
      continue;
    const bool is_older = other->record->grid_id < failed.record->grid_id;
    const moment newest = std::ranges::max(origin.streams, {}, &suspect_stream::last).last;
    stamps.push_back({is_older ? oldest_suspect(*other) : newest, 0, other->record->grid_id});
  }
  return stamps;
}

void failure_list::attribute_failure(failure& failed) const {
  std::vector<launch> unsettled = history_.unsettled_launches(failed.context);
  while (!unsettled.empty() && unsettled.back().number > failed.found) unsettled.pop_back();
  if (failed.record && !unsettled.empty()) {
    std::vector<stamp> stamps = read_stamps_(failed.context, unsettled.front().number);
    std::ranges::copy(stamps_from_other_records(failed), std::back_inserter(stamps));
    evidence seen = evidence_of(*failed.record);
    const auto may_be_parent = [](const launch& made) { return !made.code || made.code->may_launch_children(); };
    seen.is_site_in_child_kernel =
        std::ranges::any_of(unsettled, may_be_parent) && !kernels_reaching(seen.site, true).empty();
    failed.origin = attribute(seen, unsettled, stamps);
    seen.is_site_in_known_kernel = !failed.origin.streams.empty() || !kernels_reaching(seen.site, false).empty();
    if (!seen.is_site_in_known_kernel) failed.origin = attribute(seen, unsettled, stamps);
  } else {
    failed.origin = attribute(std::nullopt, unsettled, {});
  }
  failed.claims.clear();
  for (const suspect_stream& suspect : failed.origin.streams) failed.claims.push_back({suspect});
  if (failed.claims.empty()) failed.claims.emplace_back();
}

void failure_list::add_record(context_id context, int device, u32 number, const detail::record& written,
                              running_time now) {
  const auto found = std::make_shared<failure>();
  found->context = context;
  found->device = device;
  found->record = written;
  found->parts = {{number, written.first_entry, written.grid_id, to_index(written.grid_dim)}};
  found->found = history_.tick();
  found->found_at = found->blocking_since = found->last_check = now;
  found->is_fatal = written.flags & detail::is_fatal;
  if (found->is_handled())
    found->kernel = kernel_state::released;
  else
    found->held_records = {number};
  attribute_failure(*found);
  open_.push_back(found);
  history_.keeps_settled_order = true;
  if (found->is_handled() || found->origin.is_certain()) join_earlier(found);
}

void failure_list::name_site(moment number, u64 site) {
  for (const auto& failed : open_ | std::views::reverse) {
    if (failed->found < number) return;
    for (launch& made : failed->origin.candidates)
      if (made.number == number) made.site = site;
  }
}

std::shared_ptr<failure> failure_list::join_earlier(const std::shared_ptr<failure>& found) {
  const auto place = std::ranges::find(open_, found);
  const auto earlier =
      std::find_if(open_.begin(), place, [&](const auto& other) { return is_part_of(*found, *other); });
  if (place == open_.end() || earlier == place || found->is_delivered()) return found;
  failure& whole = **earlier;
  std::ranges::copy(found->parts, std::back_inserter(whole.parts));
  std::ranges::copy(found->held_records, std::back_inserter(whole.held_records));
  whole.is_fatal = whole.is_fatal || found->is_fatal;
  whole.origin.spans_replays = whole.origin.spans_replays || found->origin.spans_replays;
  for (claim& owed : whole.claims)
    for (const claim& later : found->claims)
      if (later.stream == owed.stream) owed.last = std::max(owed.last, later.last);
  if (!found->held_records.empty() && whole.kernel == kernel_state::released) whole.kernel = kernel_state::held;
  open_.erase(place);
  return *earlier;
}

void failure_list::take_in_progress() {
  for (const auto& failed : open_) {
    const auto first_has_ended = [&](const claim& owed) {
      return owed.stream && history_.has_ended(owed.stream, owed.first);
    };
    const auto last_has_ended = [&](const claim& owed) {
      return !owed.stream || history_.has_ended(owed.stream, owed.last);
    };
    if (is_open_to_narrowing(*failed) && std::ranges::any_of(failed->claims, first_has_ended))
      attribute_failure(*failed);
    if (failed->kernel != kernel_state::released) continue;
    // Of a launch that was not seen, nothing but the wait that was told says that it has ended.
    const bool is_known = !failed->origin.streams.empty() || failed->is_delivered() || failed->is_handled();
    if (is_known && std::ranges::all_of(failed->claims, last_has_ended)) failed->kernel = kernel_state::ended;
  }
}

void failure_list::take_in_answers(context_id context, moment asked) {
  for (const auto& failed : open_) {
    if (failed->context != context || failed->found > asked || !is_open_to_narrowing(*failed)) continue;
    // More stamps may have run by now.
    if (!failed->origin.is_certain()) attribute_failure(*failed);
    failed->was_narrowed = true;
  }
  take_in_progress();
}

std::shared_ptr<failure> failure_list::lose_context(context_id context, int device, cudaError_t code,
                                                    const std::shared_ptr<failure>& forced_by, running_time now) {
  for (const auto& failed : std::vector(open_.begin(), open_.end()))
    if (failed->context == context && failed->kernel == kernel_state::held) join_earlier(failed);
  std::shared_ptr<failure> cause = forced_by;
  const auto lose = [&](failure& failed) {
    failed.kernel = kernel_state::lost;
    failed.context_code = code;
    failed.held_records.clear();
    failed.gate = 0;
    failed.result = nullptr;
  };
  for (const auto& failed : open_) {
    if (failed->context != context) continue;
    // A fault that follows a failure is most likely its doing, unless that failure is over and has been delivered.
    const bool may_be_cause = !failed->is_handled() && !(failed->is_delivered() && failed->has_ended());
    if (may_be_cause && (!cause || (!forced_by && failed->is_fatal && !cause->is_fatal))) cause = failed;
    lose(*failed);
  }
  if (!cause) {
    cause = open_.emplace_back(std::make_shared<failure>());
    cause->context = context;
    cause->device = device;
    cause->found = history_.tick();
    cause->found_at = now;
    attribute_failure(*cause);
  }
  lose(*cause);
  return cause;
}

void failure_list::forget_context(context_id context) {
  for (const auto& failed : open_) {
    if (failed->context != context) continue;
    if (failed->kernel != kernel_state::lost) failed->kernel = kernel_state::counted;
    failed->held_records.clear();
    failed->gate = 0;
    if (!failed->is_delivered()) failed->claims = {claim()};
  }
}

void failure_list::drop_finished(std::span<const observer> observers) {
  size_t delivered = std::ranges::count_if(open_, &failure::is_delivered), undelivered = open_.size() - delivered;
  std::erase_if(open_, [&](const std::shared_ptr<failure>& failed) {
    const bool is_over =
        (failed->kernel == kernel_state::counted || failed->kernel == kernel_state::lost) && !failed->gate;
    if (!is_over || failed->report != report_state::written) return false;
    size_t& count = failed->is_delivered() ? delivered : undelivered;
    if (count <= (failed->is_delivered() ? most_delivered : most_undelivered) && may_become_due(*failed, observers))
      return false;
    has_dropped_undelivered_ = has_dropped_undelivered_ || !failed->is_delivered();
    --count;
    return true;
  });
}

} // namespace culprit::runtime
