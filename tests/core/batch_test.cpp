#include "support/helpers.hpp"

#include "t3/base/ranges.hpp"
#include "t3/core/batch.hpp"

#include <algorithm>

namespace t3::core {
namespace {

/// A batch with its items in memory. An item's thread has its key for an id.
struct BatchRig {
  Batch batch;
  std::map<std::string, BatchItem> items;
  std::map<std::int64_t, std::string> messages;
  std::vector<std::string> warnings;
  int ends = 0;

  /// One for each letter.
  explicit BatchRig(std::string_view keys, BatchLimits limits = {}) {
    test::must(give(
        AddItems{mapped(keys, [](char key) { return BacklogItem{.key = std::string(1, key)}; }), limits}));
  }

  Result<> give(BatchInput input) {
    const auto where = [this](auto holds) {
      std::vector<BatchItem> found = mapped(items, [](const auto& entry) { return entry.second; });
      std::erase_if(found, std::not_fn(holds));
      return found;
    };
    const BatchState state{
        batch, [&](const std::string& key) { return valueIn(items, key); },
        [&](const std::string& key) {
          return where([&](const BatchItem& item) { return std::ranges::count(item.after, key) > 0; });
        },
        [&] { return where([](const BatchItem& item) { return item.progress.state == WorkState::Failed; }); },
        [&](const BatchItem& item) { return messages.at(item.number); }};
    T3_LET(changes, decide(state, std::move(input), Time(1s)));
    batch = changes.batch;
    warnings = changes.warnings;
    changes.messages.merge(messages);
    messages = changes.messages;
    ends += changes.hasJustEnded ? 1 : 0;
    for (const BatchItem& item : changes.items) {
      items[item.key] = item;
    }
    return {};
  }

  bool start(const std::string& key) { return give(StartItem{key, {key}}).has_value(); }

  void hear(const std::string& key, WorkState state, double costUsd = 0, const std::string& cause = "") {
    const bool goesOn =
        state <= WorkState::Checking || state == WorkState::Landing || state == WorkState::Limited;
    const ItemProgress progress{state, goesOn, state == WorkState::Landed, {.costUsd = costUsd},
                                cause, cause};
    test::must(give(HearItems{{{key, {key}, progress}}}));
  }

  void run(const std::string& key, WorkState state, double costUsd = 0, const std::string& cause = "") {
    REQUIRE(start(key));
    hear(key, state, costUsd, cause);
  }
};

TEST_CASE("An item that waits for a person, a limit or its landing frees its place") {
  BatchRig rig("ab", {.jobs = 1});
  rig.run("a", WorkState::Checking);
  CHECK_FALSE(rig.start("b"));
  const WorkState state = GENERATE(WorkState::NeedsYou, WorkState::Limited, WorkState::Landing);
  rig.hear("a", state);
  rig.run("b", WorkState::Landed);
  CHECK_FALSE(rig.start("b"));
  CHECK(outcomeOf(rig.batch) == onlyIf(state == WorkState::NeedsYou, BatchOutcome::NeedsPerson));
  rig.hear("a", WorkState::Landed);
  CHECK(outcomeOf(rig.batch) == BatchOutcome::Succeeded);
  CHECK(rig.ends == 1);
}

TEST_CASE("Nothing starts once the spent and the likely cost reach the budget") {
  BatchRig rig("abcde", {.jobs = 4, .budgetUsd = 10, .eachUsd = 5});
  CHECK((rig.start("a") && rig.start("b")));
  CHECK_FALSE(rig.start("c"));
  // From now on an item likely costs 3.
  rig.hear("a", WorkState::Landed, 3);
  CHECK((rig.start("c") && rig.start("d")));
  CHECK_FALSE(rig.start("e"));
  for (const char* key : {"b", "c", "d"}) {
    rig.hear(key, WorkState::Landed, 3);
  }
  CHECK(outcomeOf(rig.batch) == BatchOutcome::Failed);
  CHECK(obstacleOf(rig.batch, {}) == "Its budget of $10 is spent.");
  test::must(rig.give(ResumeBatch{{.budgetUsd = 13}}));
  CHECK(rig.start("e"));
}

TEST_CASE("Five failures in a row with one cause pause a batch, and a retry keeps their cost") {
  BatchRig rig("abcdefghijklmnop");
  const std::vector<std::string> causes{"x", "x", "x", "x", "", "x", "x", "x", "x", "y", "y", "y", "y", "y"};
  for (char key = 'a'; const std::string& cause : causes) {
    rig.run(std::string(1, key++), cause.empty() ? WorkState::Landed : WorkState::Failed, 1, cause);
  }
  CHECK_FALSE(rig.start("o"));
  CHECK(rig.batch.pausedReason == "5 items in a row failed in the same way. y");
  CHECK(outcomeOf(rig.batch) == BatchOutcome::NeedsPerson);
  test::must(rig.give(RetryItems{}));
  CHECK(countsOf(rig.batch).at("queued") == 15);
  // Late news of the old thread.
  rig.hear("a", WorkState::Landed, 9);
  rig.run("a", WorkState::Landed, 2);
  CHECK(rig.items.at("a").costUsd() == 3);
  CHECK(rig.batch.tally.costUsd == 16);
}

TEST_CASE("An item that waits midway frees its place, but not its share of the budget") {
  BatchRig rig("abcde", {.jobs = 1, .budgetUsd = 3, .eachUsd = 1.5});
  rig.run("a", WorkState::Landed, 1);
  const bool isMidway = GENERATE(true, false);
  for (const char* key : {"b", "c"}) {
    REQUIRE(rig.start(key));
    test::must(rig.give(HearItems{
        {{key, {key}, {.state = WorkState::NeedsYou, .usage = {.costUsd = 0.25}, .isMidway = isMidway}}}}));
  }
  CHECK(rig.batch.isOverBudget() == isMidway);
  rig.hear("b", WorkState::Landed, 0.25);
  CHECK(rig.start("d"));
}

TEST_CASE("An item's thread says whether it waits midway, and what its failure has in common with others") {
  const auto causeOfFailed = [](const std::string& command) {
    Thread thread;
    thread.state = WorkState::Failed;
    Control control;
    control.check = Check{command};
    return progressOfItem(thread, control, FailureCode::VerificationFailed).cause;
  };
  CHECK(causeOfFailed("make a") == causeOfFailed("make a"));
  CHECK(causeOfFailed("make a") != causeOfFailed("make b"));

  Thread thread;
  thread.state = WorkState::NeedsYou;
  const auto held = [&](SetbackKind kind, const std::string& reason, const std::string& command) {
    Control control;
    control.landing = Landing{.stage = LandingStage::Held,
                              .change = PinnedChange{.check = Check{command}},
                              .setback = Setback{kind, reason},
                              .reason = reason};
    const ItemProgress progress = progressOfItem(thread, control, std::nullopt);
    CHECK((!progress.isMidway && !progress.cause.empty()));
    return progress.cause;
  };
  CHECK(held(SetbackKind::Check, "It failed.", "make a") ==
        held(SetbackKind::Check, "It timed out.", "make a"));
  CHECK(held(SetbackKind::Check, "It failed.", "make a") != held(SetbackKind::Check, "It failed.", "make b"));
  CHECK(held(SetbackKind::Obstacle, "There are edits in a. Commit them.", "make a") ==
        held(SetbackKind::Obstacle, "There are edits in b. Commit them.", "make b"));
  CHECK(held(SetbackKind::Obstacle, "There are edits in a. Commit them.", "") !=
        held(SetbackKind::Obstacle, "They have diverged.", ""));
  CHECK(held(SetbackKind::Conflict, "It conflicts in a. Fix it.", "") !=
        held(SetbackKind::Conflict, "It conflicts in b. Fix it.", ""));
  thread.activeRunId = RunId{"run"};
  CHECK(progressOfItem(thread, {}, std::nullopt).isMidway);
}

TEST_CASE("A later backlog edits or closes the items that are neither at work nor done") {
  BatchRig rig("abcde");
  rig.run("a", WorkState::Working);
  rig.run("b", WorkState::Failed, 2, "x");
  test::must(rig.give(AddItems{{{.key = "a", .message = "new", .line = 1},
                                {.key = "b", .message = "new", .verify = "make", .line = 2},
                                {.key = "c", .after = {"b"}},
                                {.key = "d", .after = {"c"}}}}));
  CHECK((rig.messages.at(1).empty() && rig.messages.at(2) == "new" && rig.items.at("b").verify == "make"));
  REQUIRE(rig.warnings.size() == 2);
  CHECK(rig.warnings[0].starts_with("Line 1: the item has started"));
  CHECK(rig.warnings[1].starts_with("Line 2: the item is edited"));
  CHECK_FALSE(rig.start("c"));
  CHECK(test::errorOf(rig.give(AddItems{{{.key = "b", .after = {"d"}, .line = 5}}}))
            .message.starts_with("Line 5: it could never start"));

  test::must(
      rig.give(AddItems{.ticked = {{.key = "a", .line = 7}, {.key = "b"}, {.key = "e"}, {.key = "other"}}}));
  CHECK(rig.warnings.at(0).starts_with("Line 7: the item is ticked, but has started"));
  CHECK((countsOf(rig.batch).at("closed") == 2 && rig.batch.tally.costUsd == 2));
  CHECK_FALSE(rig.start("e"));
  rig.hear("a", WorkState::Landed);
  rig.run("c", WorkState::Landed);
  rig.run("d", WorkState::Landed);
  CHECK(outcomeOf(rig.batch) == BatchOutcome::Succeeded);
  // Its tick is taken away again.
  test::must(rig.give(AddItems{{{.key = "e"}}}));
  CHECK(rig.start("e"));
}

TEST_CASE("An item starts only after all that it follows are done") {
  BatchRig rig("ab");
  test::must(
      rig.give(AddItems{{{.key = "d", .after = {"c"}}, {.key = "c", .after = {"a", "b"}}, {.key = "a"}}}));
  CHECK(rig.batch.tally.total == 4);
  rig.run("a", WorkState::Landed);
  rig.run("b", WorkState::Failed, 0, "x");
  CHECK_FALSE(rig.start("c"));
  CHECK(outcomeOf(rig.batch) == BatchOutcome::Failed);
  rig.hear("b", WorkState::Landed);
  CHECK_FALSE(rig.batch.endedAt);
  CHECK_FALSE(rig.start("d"));
  rig.run("c", WorkState::Landed);
  CHECK(rig.start("d"));

  const auto refusal = [&](std::vector<BacklogItem> items) {
    return test::errorOf(rig.give(AddItems{std::move(items)})).message;
  };
  CHECK(refusal({{.key = "e", .after = {"z"}, .line = 7}}).starts_with("Line 7: it comes after \"z\""));
  CHECK(refusal({{.key = "e", .after = {"f"}, .line = 1}, {.key = "f", .after = {"e"}}})
            .starts_with("Line 1: it could never start"));
}

} // namespace
} // namespace t3::core
