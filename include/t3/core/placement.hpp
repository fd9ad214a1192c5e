#pragma once

// Chooses the machine for a new thread.

#include "t3/base/fields.hpp"
#include "t3/base/result.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace t3::core {

/// What a machine has to spare. Each share is from 0 to 1.
struct Headroom {
  std::int64_t cores = 1;
  double idleCpu = 1;
  double freeMemory = 1;
  std::int64_t freeDiskBytes = 0;
  /// Of the provider's fullest usage window.
  double allowance = 1;
};
T3_FIELDS(Headroom, cores, idleCpu, freeMemory, freeDiskBytes, allowance)

struct Candidate {
  std::string environmentId;
  std::string label;
  std::int64_t weight = 0;
  std::optional<Headroom> headroom;
  /// Why it cannot have the work.
  std::optional<std::string> skipped;
  std::optional<double> score;
};
T3_FIELDS(Candidate, environmentId, label, weight, headroom, skipped, score)

struct Placement {
  std::string environmentId;
  std::string label;
  /// In sentences, with each machine that was skipped.
  std::string reason;
  std::vector<Candidate> candidates;
};
T3_FIELDS(Placement, environmentId, label, reason, candidates)

/// The first candidate is this machine. Each has its headroom, or says why it was skipped.
Result<Placement> place(std::vector<Candidate> candidates);

} // namespace t3::core
