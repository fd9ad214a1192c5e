#include "../step.hpp"

namespace t3::core {
namespace {

constexpr std::ptrdiff_t maxRunningScripts = 32;
constexpr std::size_t maxScriptRuns = 64;
constexpr int maxTeardownLaunches = 3;

} // namespace

const ScriptRun& Scripts::add(ScriptRun run) {
  std::erase_if(edit(runs_), [&](const ScriptRun& earlier) {
    return earlier.end && earlier.role == run.role && earlier.script.name == run.script.name &&
           earlier.script.id == run.script.id;
  });
  if (const auto oldest = std::ranges::find(runs_, false, &ScriptRun::isRunning);
      runs_.size() >= maxScriptRuns && oldest != runs_.end()) {
    runs_.erase(oldest);
  }
  return runs_.emplace_back(std::move(run));
}

void Scripts::launch(Script script, ScriptRole role) {
  addEffect(LaunchScript{add({{context_.newId()}, std::move(script), role, context_.now})});
}

void Scripts::adopt(const ShellJob& job, Script script, std::uint64_t outputOffset) {
  addEffect(AdoptScript{add({job.id, std::move(script), ScriptRole::Setup, job.launchedAt, outputOffset})});
}

void Scripts::stop(ScriptRun& run, ScriptStop cause) {
  if (run.isRunning() && !run.stop) {
    edit(run).stop = cause;
    addEffect(StopScript{run.id});
  }
}

void Scripts::stopEach(ScriptRole role, bool onlyIfStopsOnSettle) {
  for (ScriptRun& run : runs_) {
    if (run.role == role && (!onlyIfStopsOnSettle || run.script.stopOnSettle == true)) {
      stop(run, ScriptStop::Asked);
    }
  }
}

void Scripts::stopSetup() {
  stopEach(ScriptRole::Setup);
}

void Scripts::stopAll(ScriptStop cause) {
  for (ScriptRun& run : runs_) {
    stop(run, cause);
  }
}

bool Scripts::isRunning(ScriptRole role) const {
  return std::ranges::any_of(runs_,
                             [&](const ScriptRun& run) { return run.role == role && run.isRunning(); });
}

Result<> Scripts::apply(RunScript command) {
  if (thread_.archivedAt) {
    return invalid("The thread is archived. Bring it back with `t3 thread unarchive`.");
  }
  if (control_.remote) {
    return invalid("The thread works on another machine. Run the script there.");
  }
  if (const auto same = std::ranges::find_if(
          runs_,
          [&](const ScriptRun& run) { return run.isRunning() && run.script.name == command.script.name; });
      same != runs_.end()) {
    return same->stop ? fail(ErrorCode::Unavailable, "The script is being stopped. Try again in a moment.")
                      : Result<>();
  }
  if (!context_.online) {
    return fail(ErrorCode::Unavailable, "No daemon is running. Start one with `t3 restart`.");
  }
  if (control_.preparing || context_.checkoutHeld || teardown_ == TeardownStage::UnderWay) {
    return fail(ErrorCode::Unavailable,
                "The thread's worktree is being set up, changed or torn down. Try again after that.");
  }
  if (std::ranges::count_if(runs_, &ScriptRun::isRunning) >= maxRunningScripts) {
    return invalid("The thread has {} scripts running, the limit. Stop some with `t3 script stop`.",
                   maxRunningScripts);
  }
  touch();
  launch(std::move(command.script), ScriptRole::Manual);
  return {};
}

void Scripts::apply(const StopScripts& command) {
  for (const AgentId& id : command.ids) {
    if (ScriptRun* run = findBy(runs_, id, &ScriptRun::id)) {
      stop(*run, ScriptStop::Asked);
    }
  }
}

void Scripts::reportFailure(const ScriptRun& run, std::string_view output) {
  constexpr std::size_t quotedBytes = 1200;
  const std::string_view tail = lastBytes(trim(output), quotedBytes);
  notice(fmt::format("The {}script \"{}\" {}.{}", run.role == ScriptRole::Teardown ? "teardown " : "",
                     ellipsize(run.script.name, 80), run.end.value(),
                     tail.empty() ? "" : fmt::format(" Its output ends: \"{}\".", tail)));
}

void Scripts::apply(const ScriptEnded& input) {
  ScriptRun* run = findBy(runs_, input.id, &ScriptRun::id);
  if (run == nullptr || !run->isRunning()) {
    return;
  }
  const bool wasInTime = input.ended.endedAt && *input.ended.endedAt < run->startedAt + teardownTimeout;
  if (run->stop == ScriptStop::TimedOut && wasInTime) {
    run->stop.reset();
  }
  const bool timedOut = run->stop == ScriptStop::TimedOut;
  // One that ended by itself while no daemon heard it has done its work.
  const bool wasCutOff = (input.ended.lost && !run->stop) ||
                         (run->stop == ScriptStop::DaemonStopped && input.ended.exitCode != 0);
  edit(*run).end =
      timedOut ? fmt::format("did not end within {} s", teardownTimeout.count() / 1000) : input.ended.how;
  run->exitCode = input.ended.exitCode;

  const bool isRepeated = run->role == ScriptRole::Teardown && wasCutOff && launches_ < maxTeardownLaunches;
  if (run->role == ScriptRole::Teardown && !isRepeated) {
    launches_ = 0;
    step_.workspace.dropTeardownScript();
  } else if (run->role == ScriptRole::Setup && (wasCutOff || run->stop == ScriptStop::DaemonStopped)) {
    step_.workspace.noteDown();
  }
  if (run->role != ScriptRole::Manual && !isRepeated && run->exitCode != 0 && (timedOut || !run->stop) &&
      !thread_.deletedAt) {
    reportFailure(*run, input.outputTail);
  }
  if (run->role == ScriptRole::Setup) {
    step_.workspace.prepare();
  }
}

bool Scripts::owesTeardown() const {
  return isRunning(ScriptRole::Setup) || (control_.worktree && !control_.worktree->teardown.empty());
}

void Scripts::wantTeardown() {
  if (teardown_ == TeardownStage::None && owesTeardown()) {
    edit(teardown_) = TeardownStage::Wanted;
  }
}

void Scripts::windUp() {
  stopEach(ScriptRole::Manual, !thread_.archivedAt && !thread_.deletedAt);
  wantTeardown();
  tearDownCompanions();
  if (const auto owner = isDelegated(thread_) ? std::nullopt : context_.worktreeOwner()) {
    addEffect(Tell{owner->id, SharerLeft{}});
  }
}

void Scripts::apply(SharerLeft /*input*/) {
  if (thread_.settledAt || thread_.archivedAt || thread_.deletedAt) {
    wantTeardown();
    tearDownCompanions();
  }
}

void Scripts::beginTeardown() {
  if (std::exchange(edit(teardown_), TeardownStage::UnderWay) != TeardownStage::UnderWay) {
    step_.workspace.beginTeardownSpan();
  }
  step_.workspace.noteDown();
  // The others stay for now, since a teardown script may be the proper way to end them.
  stopEach(ScriptRole::Setup, true);
}

void Scripts::apply(TearDown /*command*/) {
  stopEach(ScriptRole::Manual);
  if (owesTeardown()) {
    beginTeardown();
  }
}

bool Scripts::makeWayForSetup() {
  if (teardown_ == TeardownStage::UnderWay) {
    return false;
  }
  if (control_.worktree->setUp) {
    return true;
  }
  stopSetup();
  return !isRunning(ScriptRole::Setup);
}

void Scripts::drive() {
  if (teardown_ == TeardownStage::Wanted) {
    // A landing tears down as it removes the worktree, once it has seen that all the work has landed.
    const bool isInUse = run_ || control_.job || control_.preparing || control_.intent ||
                         !control_.checkpointOrders.empty() ||
                         (control_.landing && control_.landing->stage == LandingStage::Cleaning);
    const bool goesOn = !isIdle() && !thread_.archivedAt && !thread_.deletedAt;
    if (goesOn || !owesTeardown() || (!isInUse && context_.hasActiveSharer())) {
      edit(teardown_) = TeardownStage::None;
    } else if (!isInUse) {
      beginTeardown();
    }
  }
  if (teardown_ != TeardownStage::UnderWay || isRunning(ScriptRole::Teardown)) {
    return;
  }
  if (const auto& plan = control_.worktree; plan && !plan->teardown.empty()) {
    if (context_.online && control_.checkpointOrders.empty()) {
      ++launches_;
      launch(plan->teardown.front(), ScriptRole::Teardown);
    }
    return;
  }
  stopSetup();
  if (!isRunning(ScriptRole::Setup)) {
    edit(teardown_) = TeardownStage::None;
    step_.workspace.closeSetup();
    step_.workspace.prepare();
  }
}

void Scripts::tick() {
  for (ScriptRun& run : runs_) {
    if (const auto deadline = run.deadline(); deadline && *deadline <= context_.now) {
      stop(run, ScriptStop::TimedOut);
    }
  }
}

void Scripts::recover() {
  for (const ScriptRun& run : runs_) {
    if (run.isRunning() && run.stop) {
      addEffect(StopScript{run.id});
    }
  }
}

} // namespace t3::core
