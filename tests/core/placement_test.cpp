#include "support/helpers.hpp"

#include "t3/core/placement.hpp"

namespace t3::core {
namespace {

constexpr std::int64_t gibibyte = 1 << 30;
constexpr Headroom roomy{.cores = 8, .idleCpu = 0.8, .freeMemory = 0.8, .freeDiskBytes = 100 * gibibyte};

Candidate machine(const std::string& name, Headroom room = roomy, std::int64_t weight = 50) {
  return {name, name, weight, room};
}

Headroom roomyBut(void (*change)(Headroom&)) {
  Headroom room = roomy;
  change(room);
  return room;
}

TEST_CASE("each measure, and the weight, moves work to the other machine") {
  const auto change = GENERATE(
      as<void (*)(Headroom&)>{}, [](Headroom& room) { room.cores = 4; },
      [](Headroom& room) { room.idleCpu = 0.4; }, [](Headroom& room) { room.freeMemory = 0.4; },
      [](Headroom& room) { room.freeDiskBytes = 10 * gibibyte; },
      [](Headroom& room) { room.allowance = 0.5; });
  const Headroom halved = roomyBut(change);
  CHECK(place({machine("here", halved), machine("there")})->label == "there");
  CHECK(place({machine("here", halved, 100), machine("there", roomy, 49)})->label == "here");
}

TEST_CASE("among equals the work stays here, with the score in its reason") {
  CHECK(place({machine("here"), machine("there")})->reason.starts_with("here has the highest score, 256.0:"));
}

TEST_CASE("a full machine gets work only when all are full") {
  const Headroom huge = roomyBut([](Headroom& room) { room = {1000, 0.05, 0.8, room.freeDiskBytes}; });
  const Headroom tight = roomyBut([](Headroom& room) { room.freeMemory = 0.04; });
  CHECK(place({machine("here", huge), machine("there", roomy, 1)})->label == "there");
  CHECK(place({machine("here", tight), machine("there", huge)})
            ->reason.starts_with("Every machine is busy. there"));
}

TEST_CASE("with no machine fit the work runs here, unless its weight is 0") {
  const Headroom spent = roomyBut([](Headroom& room) { room.allowance = 0; });
  const Headroom full = roomyBut([](Headroom& room) { room.freeDiskBytes = gibibyte - 1; });
  const Candidate dead{.label = "dead", .weight = 100, .skipped = "No answer."};
  const Placement placed = place({machine("here", spent), machine("full", full), dead}).value();
  CHECK(placed.label == "here");
  CHECK(
      placed.reason.ends_with("Skipped full: It has less than 1 GiB of disk free. Skipped dead: No answer."));
  CHECK(place({machine("here", roomy, 0), dead}).error().code == ErrorCode::ProviderUnavailable);
}

} // namespace
} // namespace t3::core
