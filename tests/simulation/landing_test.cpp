// The merge queue and its threads, as `core` decides them, against a model of a branch.

#include "../core/rig.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/core/landing_queue.hpp"

#include <random>

namespace t3::core {
namespace {

enum class Flaw { None, Conflicts, Fails, Clashes };

struct Author {
  Rig rig{WorktreePlan{.repository = "/project/.git", .path = "/tree", .branch = "own"}};
  Flaw flaw = Flaw::None;
  /// Its agent puts it right when it is sent back.
  bool fixes = false;
  bool wasDisturbed = false;

  [[nodiscard]] const std::optional<Landing>& landing() const { return rig.state.control.landing; }
};

/// A commit is the names of the changes that it has, in their order, each with a space after it.
class Branch {
public:
  explicit Branch(unsigned seed) : dice_(seed) {}

  Author& add(Flaw flaw, bool fixes = false) {
    const std::string name = fmt::format("change{:03}", authors.size());
    Author& author = authors[name];
    author.flaw = flaw;
    author.fixes = fixes;
    for (Input input :
         {Input(BaseResolved{"main", "base"}), Input(WorktreeMade{}), Input(WorktreePopulated{})}) {
      author.rig.give(std::move(input));
    }
    author.rig.begin("Work");
    author.rig.finishTurn();
    author.rig.give(RequestLanding{.change = pinned(), .position = std::ssize(authors)});
    return author;
  }

  /// One step of the queue's worker.
  void work() {
    if (trial_.empty()) {
      begin();
    } else if (!passed_) {
      ++checkRuns;
      passed_ = passes(last());
      checked.insert(passed_ ? last() : "");
      tell(passed_ ? TrialEvent::Passed : TrialEvent::Failed);
    } else if (tip == trial_.front().commits->before) {
      tip = last();
      REQUIRE(checked.contains(tip));
    } else {
      tell(tip.starts_with(last()) ? TrialEvent::Moved : TrialEvent::Raced);
    }
  }

  /// One step of a thread's agent, or of the worker that takes the steps outside the queue.
  static void advance(Author& author) {
    Rig& rig = author.rig;
    const auto& agent = rig.state.control.agent;
    if (agent && agent->phase >= AgentPhase::Interrupting) {
      rig.exit();
    } else if (agent && agent->phase == AgentPhase::Starting) {
      rig.hear(SessionBound{"native"});
      rig.hear(AgentReady{});
    } else if (rig.state.activeRun) {
      author.flaw = author.fixes ? Flaw::None : author.flaw;
      rig.finishTurn();
    } else if (landingIsDue(rig.state.thread, rig.state.control)) {
      const auto& [stage, ticket] = std::pair(author.landing()->stage, author.landing()->ticket);
      rig.give(stage == LandingStage::Pinning     ? Input(ChangePinned{ticket, pinned()})
               : stage == LandingStage::Returning ? Input(TargetMerged{ticket})
                                                  : Input(LandingCleaned{ticket}));
    }
  }

  void disturb() {
    Author& author = std::next(authors.begin(), below(std::ssize(authors)))->second;
    const auto choice = below(100);
    if (choice < 10) {
      // A kill of the daemon, which forgets the trial.
      trial_.clear();
    } else if (choice < 15) {
      tip += "other ";
    } else if (choice < 18) {
      author.wasDisturbed = true;
      std::ignore = author.rig.attempt(choice == 15   ? Input(CancelLanding{})
                                       : choice == 16 ? Input(Organize{Arrangement::Archive})
                                                      : Input(Rig::message(fmt::format("More {}", dice_()))));
    } else if (choice < 60) {
      advance(author);
    } else {
      work();
    }
  }

  void drain() {
    while (!queue().empty() || !trial_.empty()) {
      work();
    }
  }

  std::ptrdiff_t below(std::ptrdiff_t count) { return static_cast<std::ptrdiff_t>(dice_() % count); }

  std::map<std::string, Author> authors;
  std::string tip;
  std::set<std::string> checked;
  int checkRuns = 0;

private:
  static PinnedChange pinned() { return {.target = "main", .size = {1}, .check = Check{.approved = true}}; }

  [[nodiscard]] const std::string& last() const { return trial_.back().commits->commit; }

  [[nodiscard]] LandingQueue queue() const {
    LandingQueue entries;
    for (const auto& [name, author] : authors) {
      if (const ThreadState& state = author.rig.state; queueOf(state.control)) {
        entries.emplace_back(queueEntryOf(state.thread, state.control)).threadId = {name};
      }
    }
    std::ranges::sort(entries, {},
                      [](const QueueEntry& each) { return std::pair(each.landing.ticket, each.threadId); });
    return entries;
  }

  [[nodiscard]] bool passes(const std::string& commit) const {
    const auto count = [&](Flaw flaw) {
      return std::ranges::count_if(
          authors, [&](const auto& each) { return each.second.flaw == flaw && commit.contains(each.first); });
    };
    return count(Flaw::Fails) == 0 && count(Flaw::Clashes) < 2;
  }

  void begin() {
    std::string onto = tip;
    passed_ = false;
    for (const QueueEntry& entry : nextTrial(queue())) {
      Placed& placed =
          trial_.emplace_back(Placed{entry.threadId, entry.landing.ticket, entry.landing.place.commits});
      if (entry.landing.stage == LandingStage::Moving) {
        passed_ = true;
      } else if (authors.at(entry.threadId.value).flaw == Flaw::Conflicts) {
        placed.setback = {.kind = SetbackKind::Conflict, .reason = "It conflicts.", .tip = onto};
      } else {
        placed.commits = {onto, onto + entry.threadId.value + " "};
        onto = placed.commits->commit;
      }
    }
    if (!passed_) {
      tell(TrialEvent::Built);
    }
  }

  void tell(TrialEvent event) {
    QueueDecision decision = decide(queue(), {event, trial_, {SetbackKind::Check, "It fails.", "", tip}});
    for (auto& [id, input] : decision.inputs) {
      authors.at(id.value).rig.give(std::move(input));
    }
    std::erase_if(trial_, [&](const Placed& each) { return !decision.goesOn || !each.commits; });
  }

  std::mt19937 dice_;
  std::vector<Placed> trial_;
  bool passed_ = false;
};

std::size_t timesIn(const std::string& commit, const std::string& name) {
  return std::ranges::count(split(commit, ' '), name);
}

TEST_CASE("Good changes are checked together, and a bad one is found by halves") {
  const auto [count, badAt, mostRuns] = GENERATE(
      table<int, int, int>({{20, -1, 1}, {16, 0, 7}, {16, 5, 7}, {16, 8, 7}, {16, 14, 7}, {16, 15, 7}}));
  Branch branch(0);
  for (int at = 0; at < count; ++at) {
    branch.add(at == badAt ? Flaw::Fails : Flaw::None);
  }
  branch.drain();
  CHECK(branch.checkRuns <= mostRuns);
  for (const auto& [name, author] : branch.authors) {
    const bool isGood = author.flaw == Flaw::None;
    CHECK(timesIn(branch.tip, name) == (isGood ? 1 : 0));
    CHECK(author.landing()->stage == (isGood ? LandingStage::Cleaning : LandingStage::Returning));
  }
}

TEST_CASE("When every change is bad, each costs little more than one run of the check") {
  Branch branch(0);
  for (int at = 0; at < 16; ++at) {
    branch.add(Flaw::Fails);
  }
  branch.drain();
  CHECK(branch.checkRuns <= 16 + 8);
  CHECK(branch.tip.empty());
}

TEST_CASE("Each change lands once or not at all, through kills, cancels, messages and others' pushes") {
  const char* given = std::getenv("T3_SEED");
  const unsigned first = given != nullptr ? std::stoul(given) : 0;
  const unsigned seed = GENERATE_COPY(range(first, first + 6));
  INFO("Repeat it with T3_SEED=" << seed);
  Branch branch(seed);
  for (int added = 0; added < 10; ++added) {
    branch.add(static_cast<Flaw>(std::max<std::ptrdiff_t>(branch.below(7) - 3, 0)), branch.below(2) == 0);
    for (auto steps = branch.below(25); steps > 0; --steps) {
      branch.disturb();
    }
  }
  for (int round = 0; round < 30; ++round) {
    branch.drain();
    for (auto& [name, author] : branch.authors) {
      Branch::advance(author);
    }
  }
  for (const auto& [name, author] : branch.authors) {
    const Landing landing = author.landing().value_or(Landing{LandingStage::Cancelled});
    CAPTURE(name, nameOf(landing.stage), landing.reason, branch.tip);
    const bool hasLanded = author.rig.state.control.landed.has_value();
    REQUIRE(hasEnded(landing.stage));
    REQUIRE(timesIn(branch.tip, name) == (hasLanded ? 1 : 0));
    REQUIRE(landing.attempts <= 1 + maxSendBacks);
    if (!author.wasDisturbed) {
      REQUIRE((hasLanded || (author.flaw != Flaw::None && landing.attempts == 1 + maxSendBacks)));
      REQUIRE(author.rig.state.thread.state == (hasLanded ? WorkState::Landed : WorkState::NeedsYou));
    }
  }
}

} // namespace
} // namespace t3::core
