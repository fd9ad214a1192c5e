#include "t3/core/placement.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr double gibibyte = 1U << 30U;
/// At this share of CPU or memory a machine is full.
constexpr double scarce = 0.05;
/// More free disk than this is no advantage.
constexpr double ampleDisk = 20 * gibibyte;

bool isFull(const Headroom& room) {
  return room.idleCpu <= scarce || room.freeMemory <= scarce;
}

void judge(Candidate& candidate) {
  if (candidate.weight == 0) {
    candidate.skipped = "Its weight is 0.";
  }
  if (candidate.skipped) {
    return;
  }
  const Headroom& room = candidate.headroom.value();
  const auto disk = static_cast<double>(room.freeDiskBytes);
  if (room.allowance <= 0) {
    candidate.skipped = "The provider is at its usage limit there.";
  } else if (disk < gibibyte) {
    candidate.skipped = "It has less than 1 GiB of disk free.";
  } else {
    candidate.score = static_cast<double>(candidate.weight * room.cores) * std::max(room.idleCpu, scarce) *
                      std::max(room.freeMemory, scarce) * std::min(disk / ampleDisk, 1.0) * room.allowance;
  }
}

std::string describeBest(const Candidate& best) {
  const Headroom& room = best.headroom.value();
  return fmt::format(
      "{}{} has the highest score, {:.1f}: weight {}, {} cores {:.0f}% idle, {:.0f}% of memory and "
      "{:.0f} GiB of disk free, {:.0f}% of the usage allowance left.",
      isFull(room) ? "Every machine is busy. " : "", best.label, best.score.value(), best.weight, room.cores,
      100 * room.idleCpu, 100 * room.freeMemory, static_cast<double>(room.freeDiskBytes) / gibibyte,
      100 * room.allowance);
}

} // namespace

Result<Placement> place(std::vector<Candidate> candidates) {
  std::ranges::for_each(candidates, judge);
  std::string skipped;
  for (const Candidate& candidate : candidates) {
    skipped += candidate.skipped ? fmt::format(" Skipped {}: {}", candidate.label, *candidate.skipped) : "";
  }
  // A full machine gets work only if all are full. Among equals the first wins, which is this one.
  const Candidate& best = *std::ranges::max_element(candidates, {}, [](const Candidate& candidate) {
    return std::pair(candidate.score && !isFull(*candidate.headroom), candidate.score);
  });
  if (best.weight == 0) {
    return fail(ErrorCode::ProviderUnavailable,
                "No machine can take the work.{} Fix that, or name the machine to use.", skipped);
  }
  const std::string reason = best.score ? describeBest(best) : "No machine qualifies, so the work runs here.";
  return Placement{best.environmentId, best.label, reason + skipped, candidates};
}

} // namespace t3::core
