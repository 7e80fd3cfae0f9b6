#include "runtime/sim/diagnosis.h"

#include <algorithm>
#include <sstream>

namespace culprit::sim {
namespace {

using std::to_string;

std::string describe_address(const address_space& memory, u64 address) {
  constexpr u64 first_page = 4096;
  if (address < first_page) return address == 0 ? "a null pointer" : "just past a null pointer";
  if (!memory.in_arena(address)) return "which is not memory that the device can reach";
  const allocation* before = memory.find_before(address);
  if (!before) return "which is in no allocation";
  return "which is in no allocation: the nearest below, of " + to_string(before->size) + " bytes, ends " +
         to_string(address - before->address - before->size) + " bytes earlier";
}

/// "0-15, 32".
std::string list_ranks(const std::vector<u32>& ranks) {
  constexpr int most_runs = 6;
  std::string list;
  int runs = 0;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (runs++ == most_runs) return list + "...";
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    list += (list.empty() ? "" : ", ") + to_string(ranks[first]) + (last > first ? "-" + to_string(ranks[last]) : "");
  }
  return list;
}

std::string describe_groups(const block& stopped) {
  std::vector<std::pair<std::string, std::vector<u32>>> groups;
  for (const std::unique_ptr<fiber>& thread : stopped.stopped_threads()) {
    if (!thread) continue;
    const std::string place = describe_wait(thread->asked) + at(thread->asked.where);
    auto group = std::ranges::find(groups, place, [](const auto& known) { return known.first; });
    if (group == groups.end()) group = groups.insert(group, {place, {}});
    group->second.push_back(thread->index->rank);
  }
  std::string lines;
  for (const auto& [place, ranks] : groups)
    lines += (ranks.size() == 1 ? "\n  thread " : "\n  threads ") + list_ranks(ranks) + " of block " +
             coordinates(stopped.context().block_idx) + (ranks.size() == 1 ? " waits in " : " wait in ") + place;
  return lines;
}

} // namespace

std::string describe_wait(const request& asked) {
  const std::string mask = " with mask " + hexadecimal(asked.group);
  switch (asked.reason) {
  case stop_reason::block_barrier:
    return asked.group == 0 && asked.operand == 0 ? "__syncthreads" : "barrier " + to_string(asked.group);
  case stop_reason::warp_barrier: return "__syncwarp" + mask;
  case stop_reason::ballot: return "a warp vote" + mask;
  case stop_reason::shuffle: return "a warp shuffle" + mask;
  case stop_reason::match: return "a warp match" + mask;
  case stop_reason::preempted: return "a loop that changes nothing";
  default: return "a loop that polls memory";
  }
}

std::string at(location where) {
  if (!where || where->line == 0) return "";
  return std::string(where->is_whole_function ? " in the function at " : " at ") + where->file + ":" +
         to_string(where->line);
}

std::string describe_unsupported(const symbol& function) {
  return std::string("the simulator does not support ") + function.unsupported + ", which " + demangle(function.name) +
         " needs" + at(function.unsupported_at);
}

std::string hexadecimal(u64 value) {
  std::ostringstream text;
  text << "0x" << std::hex << value;
  return text.str();
}

std::string describe_action(const fiber& thread, const std::string& action, location where) {
  return "thread " + coordinates(*thread.index) + " of block " + coordinates(thread.block->block_idx) + " " + action +
         at(where);
}

std::string describe_wild_access(const fiber& thread, u64 address, u32 size, location where) {
  return "wild access: " +
         describe_action(thread, size ? "accessed " + to_string(size) + " bytes" : "accessed memory", where) +
         "\n  the address is " + hexadecimal(address) + ", " +
         describe_address(*thread.owner->launch().gpu.memory, address);
}

std::string describe_deadlock(const std::vector<const block*>& blocks) {
  constexpr std::size_t most_blocks = 4;
  std::string text = "deadlock in " + blocks.front()->launch().code.name() + ": no thread can go on";
  for (std::size_t i = 0; i < std::min(blocks.size(), most_blocks); ++i) text += describe_groups(*blocks[i]);
  if (blocks.size() > most_blocks) text += "\n  and " + to_string(blocks.size() - most_blocks) + " more blocks wait";
  return text;
}

} // namespace culprit::sim
