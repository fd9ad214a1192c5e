#include "rig.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

const PullRequestId pull{"github.com", "acme/shop", 1};

struct Watching : Rig {
  PullRequestReading reading{.headCommit = "a", .activity = PullRequestActivity{}};
  int remarks = 0;

  Watching() {
    context.settlesOnMerge = true;
    begin("first");
    finishTurn();
    give(LinkPullRequests{{pull}});
    give(WatchPullRequest{pull, {}, reading});
  }

  /// The wake that a pass brings, or "".
  std::string pass() {
    const std::size_t before = prompts.size();
    give(PullRequestsRead{{{pull, reading}}});
    return prompts.size() > before ? prompts.back() : "";
  }

  void remark() {
    wait(1s);
    reading.activity->remarks.push_back({std::to_string(++remarks), "reviewer", "Text", "", context.now});
  }

  [[nodiscard]] bool isWatched() const { return state.control.pullRequests.at(0).watch.has_value(); }
};

TEST_CASE_METHOD(Watching,
                 "Ten wakes in a row for comments alone end a watch, and a push starts the count again") {
  for (int wake = 1; wake <= 19; ++wake) {
    REQUIRE(isWatched());
    remark();
    const std::string text = pass();
    CHECK(text.contains("The watch has ended") == (wake == 19));
    finishTurn();
    reading.headCommit = wake == 9 ? "b" : reading.headCommit;
    CHECK(pass().empty());
  }
  CHECK_FALSE(isWatched());
}

TEST_CASE_METHOD(Watching, "More remarks than a watch remembers wake once") {
  while (remarks < 500) {
    remark();
  }
  CHECK_THAT(pass(), Catch::Contains("and 490 more"));
  finishTurn();
  reading.activity->remarks.pop_back();
  CHECK(pass().empty());
}

TEST_CASE_METHOD(Watching, "A rerun that fails again is news, and so is its end") {
  reading.activity->checks = {{"test", "1", CheckResult::Failed}};
  CHECK_THAT(pass(), Catch::Contains("checks-failed") && !Catch::Contains("checks-finished"));
  finishTurn();
  reading.activity->checks = {{"test", "2", CheckResult::Pending}};
  CHECK(pass().empty());
  CHECK(explain(state.thread) == "watching a pull request");
  reading.activity->checks = {{"test", "2", CheckResult::Failed}};
  CHECK_THAT(pass(), Catch::Contains("checks-failed") && Catch::Contains("checks-finished"));
}

TEST_CASE_METHOD(Watching, "A merge settles a thread after its wake, unless a person has sent more") {
  reading.facts.state = PullRequestState::Merged;
  CHECK_THAT(pass(), Catch::Contains("merged"));
  CHECK_FALSE(state.thread.settledAt);
  const bool sendsMore = GENERATE(false, true);
  if (sendsMore) {
    wait(1s);
    send("more");
    finishTurn();
  }
  finishTurn();
  CHECK(state.thread.settledAt.has_value() == !sendsMore);
}

} // namespace
} // namespace t3::core
