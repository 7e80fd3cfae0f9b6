// A launch as plain data, and the words for where it stands among the others.
#pragma once

#include "runtime/launches/kernels.h"

#include "culprit/detail/abi.h"
#include "culprit/error.h"

#include <algorithm>
#include <memory>

namespace culprit::runtime {

/// A reading of the engine's logical clock, which ticks for each launch, wait and other call that it sees. Never 0.
using moment = u64;
/// The engine's own numbers, which unlike CUDA's handles are never used twice. Never 0.
using stream_id = u64;
using thread_id = u32;
using context_id = u64;

struct graph_contents;

struct launch {
  /// When the launching call began. It names the launch.
  moment number = 0;
  /// When that call returned.
  moment submitted = 0;
  context_id context = 0;
  stream_id stream = 0;
  thread_id thread = 0;
  /// It was numbered and submitted under the submission lock, so among such launches a later number means a higher grid id.
  bool is_in_order = false;
  /// 0 until, and unless, rewritten code names it.
  u64 site = 0;
  /// See labels.h.
  u64 labels = 0;
  /// Null if it is not known.
  const culprit_python_call* python = nullptr;

  /// Null for the launch of a graph.
  const kernel* code = nullptr;
  /// Zero for a prebuilt library's launch, which stands for any number of them.
  index3 grid{}, block{};
  u64 shared_bytes = 0;

  std::shared_ptr<const graph_contents> graph = nullptr;
  /// How many launches of its executable graph came before it.
  u64 replay = 0;

  bool is_checked() const;
};

/// The kernels of one executable graph, from one change to it until the next.
struct graph_contents {
  const void* executable = nullptr;
  /// Each has its kernel, grid and block; one that was captured also has its site and labels.
  std::vector<launch> kernels;
  /// It has kernels that the engine could not identify.
  bool has_unknown_kernels = false;
  bool has_checked_kernels = false;
  /// The grid ids of its kernels, which they get when it is instantiated, lie between these.
  u64 lowest_grid_id = 0, highest_grid_id = ~u64{0};
  /// What must stay alive while it may run.
  std::vector<std::shared_ptr<void>> host_nodes;
};

inline bool launch::is_checked() const {
  return graph ? graph->has_checked_kernels || graph->has_unknown_kernels : code->is_checked();
}

/// A point in the order of the device's work: for each stream, the moment up to which its work comes before that point.
class frontier {
public:
  struct point {
    stream_id stream;
    moment until;
  };

  /// 0 if none of the stream's work does.
  moment until(stream_id stream) const {
    const auto found = std::ranges::lower_bound(points_, stream, {}, &point::stream);
    return found != points_.end() && found->stream == stream ? found->until : 0;
  }

  void extend(stream_id stream, moment until) {
    const auto found = std::ranges::lower_bound(points_, stream, {}, &point::stream);
    if (found != points_.end() && found->stream == stream)
      found->until = std::max(found->until, until);
    else
      points_.insert(found, {stream, until});
  }

  /// Takes in what comes before `other`, as far as that was submitted by `at_most`.
  void merge(const frontier& other, moment at_most = ~moment{0}) {
    for (const point& one : other.points_) extend(one.stream, std::min(one.until, at_most));
  }

  void erase_if(const auto& test) { std::erase_if(points_, test); }
  void clear() { points_.clear(); }
  const std::vector<point>& points() const { return points_; }

private:
  /// By stream.
  std::vector<point> points_;
};

} // namespace culprit::runtime
