// The labels of with_context(). A launch keeps only a number, so that its labels can be found when it fails later.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace culprit::runtime {

/// Stores `labels`, and returns their number, which is never 0.
std::uint64_t store_labels(const std::vector<std::string>& labels);

/// Outermost first. Empty once 8,192 later sets of labels have been stored.
std::vector<std::string> labels_of(std::uint64_t number);

} // namespace culprit::runtime
