// Which launch wrote a record. A record has its site, its grid's and block's size and its grid id, but nothing that names a
// launch or a stream. This is a function of plain values: it calls no CUDA function and takes no lock.
#pragma once

#include "runtime/launches/launch.h"

#include <span>

namespace culprit::runtime {

/// What a record says about the grid that wrote it.
struct evidence {
  u64 site = 0;
  /// Grid ids rise in the order of submission. Copies and other libraries' kernels use them up too, so they are no launch's
  /// number.
  u64 grid_id = 0;
  index3 grid{}, block{};
  u64 shared_bytes = 0;
  /// The tables name some kernel that reaches the site.
  bool is_site_in_known_kernel = true;
  /// The device launches some kernel that reaches the site.
  bool is_site_in_child_kernel = false;
  /// The kernel's host function, which only a finding of the simulator's gives.
  const void* kernel = nullptr;
};

/// A grid id that is known to lie between those of two launches.
struct stamp {
  /// The launches that are in order and are numbered before this have a lower grid id, and the others a higher.
  moment number = 0;
  /// The stream of the kernel that takes the id, or 0.
  stream_id stream = 0;
  /// 0 while that kernel has not run, which shows that nothing behind it on its stream has started.
  u64 grid_id = 0;
};

/// The launches on one stream that a failure may be from.
struct suspect_stream {
  stream_id stream = 0;
  /// The numbers of the oldest and the newest.
  moment first = 0, last = 0;
  /// The threads that made them.
  std::vector<thread_id> launchers = {};
};

struct attribution {
  /// Empty if no launch that the engine saw can be the one.
  std::vector<suspect_stream> streams;
  /// What a report may name, oldest first and without repeats. For a graph that is its kernel, if that is known.
  std::vector<launch> candidates;
  /// The record is from a grid that the device launched, under one of the candidates.
  bool is_in_child = false;
  bool may_be_in_graph = false;
  /// Each launch that it may be is in order, so the record's grid id says something about the grid ids of other launches.
  bool is_in_order = true;
  /// It may be from any of several launches of one graph.
  bool spans_replays = false;

  /// Whether only one launch, of a kernel or a graph, can be the one.
  bool is_certain() const { return streams.size() == 1 && streams.front().first == streams.front().last; }
};

/// The launch that wrote the record is among the result's, if it is among `unsettled`, which is oldest first. Without a
/// record, as after a fault, every launch may be the one.
attribution attribute(const std::optional<evidence>& record, std::span<const launch> unsettled,
                      std::span<const stamp> stamps);

} // namespace culprit::runtime
