// Which captured launches each graph holds, and what each executable graph runs. It is plain data.
#pragma once

#include "runtime/launches/history.h"

namespace culprit::runtime {

struct executable_graph {
  /// A launch keeps the contents that it was made with, so a change replaces them.
  std::shared_ptr<const graph_contents> contents;
  /// The events of its event nodes.
  std::vector<const void*> recorded_events = {}, awaited_events = {};
  u64 replays = 0;
};

class graph_table {
public:
  /// `into` is null unless the capture adds to a graph that exists.
  void begin_capture(const stream_name& origin, const void* into);
  /// `graph` is null for a capture that failed.
  void end_capture(const stream_name& origin, const void* graph);
  size_t open_captures() const { return open_.size(); }
  void add_captured(const stream_name& on, const launch& made);
  /// For a launch that has just been captured.
  void name_site(moment number, u64 site);

  std::vector<launch> captured_in(const void* graph) const;
  void clone_graph(const void* clone, const void* graph) { captured_[clone] = captured_in(graph); }
  void destroy_graph(const void* graph) { captured_.erase(graph); }

  /// One that was made out of sight has unknown kernels.
  executable_graph& executable(const void* handle);
  void set_contents(executable_graph& changed, graph_contents contents);
  void destroy_executable(const void* handle);

private:
  void retire(const std::shared_ptr<const graph_contents>& contents);

  /// By the stream that began each. A capture may spread to other streams, so a launch on one of those goes to every capture
  /// that is open.
  std::map<stream_name, std::vector<launch>> open_;
  std::map<const void*, std::vector<launch>> captured_;
  std::unordered_map<const void*, executable_graph> executables_;
  std::deque<std::shared_ptr<const graph_contents>> retired_;
};

} // namespace culprit::runtime
