#include "landing.hpp"

#include "inbox.hpp"

#include <thread>

namespace t3::cli {
namespace {

using core::LandingStage;

/// How long to give a daemon that has gone to come back, before one is started.
constexpr Duration daemonWait = 30s;
/// The wait ends when one landing moves on. The others' progress shows at this pace.
constexpr Duration progressPace = 2s;

string progressOf(const LandingView& landing) {
  const string target = landing.target.value_or("its target");
  switch (landing.stage) {
  case LandingStage::Waiting:
  case LandingStage::Returning:
    return landing.reason ? "went back to its agent. " + *landing.reason : "lands once its work is done";
  case LandingStage::Approval:
    return "waits for your approval";
  case LandingStage::Review:
    return "is being reviewed";
  case LandingStage::Checking:
    return "is being checked on top of " + target;
  case LandingStage::Publishing:
  case LandingStage::PullRequest:
    return "waits for " + landing.pullRequestUrl.value_or("its pull request");
  default:
    return "is queued for " + target;
  }
}

} // namespace

string describeLanding(const LandingView& landing) {
  const string reason = landing.reason ? " " + *landing.reason : "";
  const string state = landing.status == LandingStatus::Landed
                           ? fmt::format("{} on {} as {:.10}{}.{}", landing.isUndo ? "undone" : "landed",
                                         landing.target.value_or(""), landing.commit.value_or(""),
                                         landing.pushed ? ", and pushed" : "", reason)
                       : landing.status == LandingStatus::Queued
                           ? progressOf(landing)
                           : fmt::format("{}.{}", nameOf(landing.stage), reason);
  return fmt::format("{}  {}: {}", shortId(landing.threadId.value), ellipsize(landing.title, 50), state);
}

Result<vector<LandingView>> followLandings(const Context& context, vector<LandingView> landings,
                                           Deadline deadline) {
  LandWait::Args args{mapped(landings, [](const LandingView& each) { return each.threadId.value; }), true};
  std::map<core::ThreadId, string> told;
  for (auto lastHeard = Clock::now(); !landings.empty();) {
    const auto left =
        std::chrono::ceil<Duration>(deadline.value_or(Clock::now() + progressPace) - Clock::now());
    args.timeoutMs = std::clamp(left, 1ms, progressPace).count();
    const bool isLastTry = Clock::now() - lastHeard > daemonWait;
    auto news = context.call<LandWait>(args, isLastTry ? Needs::LastingDaemon : Needs::RunningDaemon);
    if (!news && (isLastTry || news.error().code != ErrorCode::Unavailable)) {
      return std::unexpected(news.error());
    }
    if (news) {
      lastHeard = Clock::now();
      landings = std::move(news->landings);
    } else {
      std::this_thread::sleep_for(100ms);
    }
    if ((news && news->finished) || left <= 0ms) {
      break;
    }
    for (const LandingView& landing : landings) {
      const bool isNews = landing.status == LandingStatus::Queued && landing.stage != LandingStage::Queued &&
                          landing.stage != LandingStage::Pinning && landing.stage != LandingStage::Moving;
      if (const string line = describeLanding(landing);
          isNews && std::exchange(told[landing.threadId], line) != line) {
        printNote(line);
      }
    }
  }
  return landings;
}

vector<string> retryWords(const LandingView& held) {
  vector<string> words{"land", shortId(held.threadId.value)};
  if (held.isUndo) {
    words.insert(words.begin() + 1, "undo");
  }
  if (held.pushes || (held.pullRequestUrl && !held.isUndo)) {
    words.emplace_back(held.pushes ? "--push" : "--pr");
  }
  return words;
}

ExitCode concludeLandings(const Context& context, const vector<LandingView>& landings) {
  if (const LandingView* held = findBy(landings, LandingStatus::Held, &LandingView::status)) {
    if (held->attempts > 0) {
      printNote("Once the cause is fixed, `{}` tries again.{}", context.suggest(retryWords(*held)),
                held->isUndo ? " Its --verify names another check." : "");
    }
    return ExitCode::Failure;
  }
  if (findBy(landings, true, &LandingView::needsPerson) != nullptr) {
    printNote("A landing goes on once you have seen to its thread. `{}` shows what that needs.",
              context.suggest({"inbox"}));
    return ExitCode::NeedsPerson;
  }
  return ExitCode::Success;
}

Exit waitForLanding(const Context& context, const core::ThreadId& id, Deadline deadline) {
  T3_LET(landings, followLandings(context, {{.threadId = id, .status = LandingStatus::Queued}}, deadline));
  const LandingView& landing = landings.front();
  printNote(describeLanding(landing));
  return landing.status == LandingStatus::Queued && !landing.needsPerson
             ? ExitCode::TimedOut
             : concludeLandings(context, landings);
}

} // namespace t3::cli
