#include "runtime/launches/graphs.h"

#include <ranges>

namespace culprit::runtime {
namespace {

/// A graph may be destroyed while it runs, and its host nodes must outlast that run even if it was launched out of sight.
constexpr size_t retired_contents_kept = 1024;
/// Other threads may capture launches between one's capture and the naming of its site.
constexpr size_t recent_captures = 64;

} // namespace

void graph_table::begin_capture(const stream_name& origin, const void* into) {
  open_.try_emplace(origin, captured_in(into));
}

void graph_table::end_capture(const stream_name& origin, const void* graph) {
  auto capture = open_.extract(origin);
  if (graph) captured_[graph] = capture ? std::move(capture.mapped()) : std::vector<launch>();
}

void graph_table::add_captured(const stream_name& on, const launch& made) {
  const bool began_here = open_.contains(on);
  for (auto& [origin, captured] : open_)
    if (!began_here || origin == on) captured.push_back(made);
}

void graph_table::name_site(moment number, u64 site) {
  for (auto& [origin, captured] : open_)
    for (launch& made : captured | std::views::reverse | std::views::take(recent_captures))
      if (made.number == number) made.site = site;
}

std::vector<launch> graph_table::captured_in(const void* graph) const {
  const auto found = captured_.find(graph);
  return found == captured_.end() ? std::vector<launch>() : found->second;
}

executable_graph& graph_table::executable(const void* handle) {
  executable_graph& found = executables_[handle];
  if (found.contents) return found;
  graph_contents unknown;
  unknown.executable = handle;
  unknown.has_unknown_kernels = true;
  set_contents(found, std::move(unknown));
  return found;
}

void graph_table::set_contents(executable_graph& changed, graph_contents contents) {
  contents.has_checked_kernels = std::ranges::any_of(contents.kernels, &launch::is_checked);
  retire(changed.contents);
  changed.contents = std::make_shared<const graph_contents>(std::move(contents));
}

void graph_table::destroy_executable(const void* handle) {
  if (auto entry = executables_.extract(handle)) retire(entry.mapped().contents);
}

void graph_table::retire(const std::shared_ptr<const graph_contents>& contents) {
  if (contents && !contents->host_nodes.empty()) retired_.push_back(contents);
  if (retired_.size() > retired_contents_kept) retired_.pop_front();
}

} // namespace culprit::runtime
