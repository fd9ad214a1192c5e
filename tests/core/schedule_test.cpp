#include "support/helpers.hpp"

#include "t3/core/automation.hpp"

#include <algorithm>

namespace t3::core {
namespace {

using namespace std::chrono_literals;

Time at(std::string_view text) {
  return test::must(parseTime(text));
}

Schedule savedAt(Trigger trigger, std::string_view time) {
  Schedule task{.id = {"task"}, .trigger = std::move(trigger)};
  reschedule(task, at(time));
  return task;
}

std::int64_t countOf(const std::vector<Firing>& firings, FiringStatus status) {
  return std::ranges::count(firings, status, &Firing::status);
}

TEST_CASE("An interval does not drift while it is on time") {
  Schedule task = savedAt(Interval{60'000}, "2027-01-01T00:00:00Z");
  CHECK(takeDueSlots(task, at("2027-01-01T00:01:00.040Z")).size() == 1);
  CHECK(task.nextRunAt == at("2027-01-01T00:02:00Z"));
}

TEST_CASE("After eight hours there is one run, and a row for each slot that was missed") {
  const bool isCron = GENERATE(true, false);
  Schedule task =
      savedAt(isCron ? Trigger(Cron{"0 * * * *", "UTC"}) : Interval{3'600'000}, "2027-01-01T00:00:00Z");
  const auto firings = takeDueSlots(task, at("2027-01-01T08:20:00Z"));
  CHECK(countOf(firings, FiringStatus::Missed) == 7);
  CHECK(firings.back().status == FiringStatus::Pending);
  CHECK(firings.back().slot == at("2027-01-01T08:00:00Z"));
  CHECK(task.nextRunAt == at(isCron ? "2027-01-01T09:00:00Z" : "2027-01-01T09:20:00Z"));
}

TEST_CASE("Years of missed slots are summed up") {
  Schedule task = savedAt(Cron{"* * * * *", "UTC"}, "2027-01-01T00:00:00Z");
  const auto firings = takeDueSlots(task, at("2030-01-01T00:00:30Z"));
  CHECK(firings.size() < 1000);
  CHECK(firings.back().slot == at("2030-01-01T00:00:00Z"));
  CHECK(firings.at(firings.size() - 2).detail->contains("each one before 2030"));
}

TEST_CASE("A fixed time is missed when it is over ten minutes late") {
  const auto late = GENERATE(10min, 11min);
  Schedule task = savedAt(FixedTime{"09:00", {}, "UTC"}, "2027-01-01T00:00:00Z");
  const auto firings = takeDueSlots(task, at("2027-01-01T09:00:00Z") + late);
  CHECK(firings.at(0).status == (late == 10min ? FiringStatus::Pending : FiringStatus::Missed));
  CHECK(task.nextRunAt == at("2027-01-02T09:00:00Z"));
}

TEST_CASE("Five like failures in a row pause a task, unless a limit is to blame") {
  const bool isLimit = GENERATE(true, false);
  Schedule task = savedAt(Interval{60'000}, "2027-01-01T00:00:00Z");
  for (int round = 1; round <= 5; ++round) {
    CHECK(task.enabled);
    const Run run{.status = RunStatus::Failed,
                  .failure = Failure{FailureCode::ProviderError, fmt::format("Request {} failed.", round),
                                     isLimit ? task.nextRunAt : std::nullopt}};
    Firing firing;
    noteEnded(firing, run, {});
    noteOutcome(task, firing, run);
  }
  CHECK(task.enabled == isLimit);
  CHECK(task.pausedReason.has_value() == !isLimit);
}

TEST_CASE("A slot is sent only while its task is as it was read, and on") {
  Firing firing{.id = "slot"};
  ScheduleState state{.task = savedAt(Interval{60'000}, "2027-01-01T00:00:00Z"),
                      .firing = [&](const std::string&) { return std::optional(firing); }};
  const SendFiring input{.firing = firing, .threadId = {"thread"}, .runId = {"run"}};
  const auto firings = [&] { return test::must(decide(state, input, {})).firings; };
  CHECK(firings().at(0).status == FiringStatus::Running);
  SECTION("paused by its failures") {
    state.task->enabled = false;
    CHECK(firings().at(0).status == FiringStatus::Skipped);
    firing.kind = FiringKind::Manual;
    CHECK(firings().at(0).status == FiringStatus::Running);
  }
  SECTION("edited") {
    ++state.task->revision;
    CHECK(firings().empty());
  }
  SECTION("deleted") {
    state.task.reset();
    CHECK(firings().empty());
  }
  SECTION("sent already") {
    firing.status = FiringStatus::Running;
    CHECK(firings().empty());
  }
}

} // namespace
} // namespace t3::core
