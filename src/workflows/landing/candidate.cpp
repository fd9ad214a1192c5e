#include "candidate.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/core/check_files.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/landing.hpp"

namespace t3::workflows {
namespace {

constexpr Duration candidateLife = std::chrono::days(7);
constexpr Duration setupTimeout = std::chrono::minutes(30);
constexpr std::size_t toldOutputBytes = 16U << 10U;
/// After the digest of a setup that does not outlast its trial.
constexpr const char* passingSetup = "+";

Path candidatesFolder(engine::Engine& engine) {
  return realPath(engine.settings()->worktreesDirectory.value_or(engine.layout().worktrees())) /
         ".candidates";
}

bool isSubmoduleChange(const git::ChangedFile& file) {
  return file.version.starts_with("160000") || file.path == ".gitmodules";
}

/// Gives whether any is left. Those of several repositories lie together in a folder, which is no checkout.
Result<bool> sweep(const Path& folder) {
  bool isInUse = false;
  for (const Path& candidate : listFolder(folder)) {
    std::error_code problem;
    const auto age = fs::file_time_type::clock::now() - fs::last_write_time(candidate, problem);
    const bool isGroup =
        fs::is_directory(fs::symlink_status(candidate, problem)) && !pathExists(candidate / ".git");
    T3_LET(holdsOne, isGroup ? sweep(candidate) : false);
    if (!problem && age > candidateLife && !holdsOne) {
      T3_TRY(git::removeCandidate(candidate));
    } else {
      isInUse = true;
    }
  }
  return isInUse;
}

} // namespace

Result<bool> touchesBuildFiles(const Path& repository, const git::Range& range) {
  T3_LET(files, git::changedFiles(repository, range));
  return std::ranges::any_of(files, [](const git::ChangedFile& file) {
    return core::isBuildFile(file.path) || core::isLockFile(file.path);
  });
}

Path candidateFor(engine::Engine& engine, const std::string& queue, const core::Thread& thread) {
  // What a check with fewer rights has left there must not be run by one with more.
  std::string key =
      fmt::format("{} {} {} {} {} {}", thread.projectId.value, thread.fromStranger.has_value(),
                  nameOf(thread.runtimeMode), nameOf(thread.sandbox), nameOf(thread.network), queue);
  std::ptrdiff_t depth = 0;
  for (const core::Companion& companion : companionsOf(thread)) {
    key += fmt::format(" {} {}", companion.projectId.value, companion.place);
    depth = std::max(depth, std::ranges::count(Path(companion.place), Path("..")));
  }
  Path below;
  for (Path folder = thread.worktreePath.value_or(""); depth > 0; --depth, folder = folder.parent_path()) {
    below = below.empty() ? folder.filename() : folder.filename() / below;
  }
  const Path folder = candidatesFolder(engine) / toHex(sha256(key)).substr(0, 16);
  return below.empty() ? folder : folder / below;
}

Candidate::Candidate(engine::Engine& engine, Path path, const store::ThreadRecord& record,
                     core::Project project, QueueWork& work)
    : engine_(engine), record_(record), project_(std::move(project)),
      defaults_(engine.settings()->defaultsFor(project_.id)), work_(work), path_(std::move(path)) {}

Result<std::optional<std::vector<core::Script>>> Candidate::checkOut(const std::string& commit) {
  const core::WorktreePlan& plan = *record_.control.worktree;
  T3_TRY(git::checkOutCandidate(plan.repository, path_, commit));
  T3_LET(setup, engine::setupOf(project_, defaults_, path_ / record_.control.subdirectory));
  if (!plan.runsScripts || (!plan.trusted && !engine::confinesCommands(record_.thread))) {
    setup.scripts.clear();
  }
  T3_LET(included, git::stampOfIncluded(project_.workspaceRoot, path_));
  digest_ = toHex(sha256(fmt::format("{} {} {}", included, std::to_underlying(setup.submodules),
                                     joined(setup.scripts, "\n", &core::Script::command))));
  if (const auto last = git::setupOfCandidate(path_)) {
    const auto changed = git::changedFiles(path_, {last->commit, commit});
    // Populating overwrites nothing, so a copy or a submodule that is out of date needs a new checkout.
    if (!changed || !last->digest.starts_with(digest_) || std::ranges::any_of(*changed, isSubmoduleChange)) {
      T3_TRY(git::removeCandidate(path_));
      T3_TRY(git::checkOutCandidate(plan.repository, path_, commit));
    } else if (last->digest == digest_ && !last->editsTrackedFiles &&
               touchesBuildFiles(path_, {last->commit, commit}) == false) {
      return std::nullopt;
    }
  }
  T3_TRY(git::recordSetup(path_, std::nullopt));
  T3_TRY(git::populateWorktree(project_.workspaceRoot, path_, setup.submodules));
  if (!setup.scripts.empty()) {
    teardown_ = std::move(setup.teardown);
  }
  return std::move(setup.scripts);
}

/// An async script may be an install, which the check needs, or a watcher, which never ends. The thread's own
/// worktree has shown which.
bool Candidate::waitsFor(const core::Script& script) const {
  return script.async != true ||
         std::ranges::any_of(record_.control.scriptRuns, [&](const core::ScriptRun& run) {
           return run.role == core::ScriptRole::Setup && run.script.command == script.command && !run.stop &&
                  run.exitCode == 0;
         });
}

Async<Result<std::optional<core::Setback>>> Candidate::prepare(std::string commit) {
  const core::WorktreePlan& plan = *record_.control.worktree;
  const auto sandbox = hookSandboxFor(engine_, record_.thread);
  T3_CO_LET(scripts,
            co_await engine_.loop().runGit(engine::GitPool::Files, plan.repository, path_.string(), [&] {
              const git::HookGuard hooks(!plan.trusted, sandbox);
              return checkOut(commit);
            }));
  if (!scripts) {
    co_return std::nullopt;
  }
  for (const core::Script& script : *scripts) {
    if (!waitsFor(script)) {
      asyncSince_ = currentTime();
      work_.services.push_back(std::make_unique<engine::LoneJob>(
          engine_, requestFor(script.command, 24h, engine::Shell::Service), nullptr));
      continue;
    }
    auto failure = co_await run(fmt::format("The setup script \"{}\"", ellipsize(script.name, 80)),
                                script.command, setupTimeout, engine::Shell::Setup);
    if (failure) {
      co_return failure;
    }
  }
  // A setup may use what is beside it, which no digest covers.
  const bool lasts = teardown_.empty() && work_.services.empty() && !record_.thread.companions;
  const git::CandidateSetup done{commit, digest_ + (lasts ? "" : passingSetup)};
  T3_CO_TRY(co_await engine_.loop().runGit(engine::GitPool::Files, plan.repository, path_.string(),
                                           [&] { return git::recordSetup(path_, done); }));
  co_return std::nullopt;
}

engine::LoneJob::Request Candidate::requestFor(std::string command, Duration timeout,
                                               engine::Shell shell) const {
  engine::LoneJob::Request request{.command = std::move(command),
                                   .thread = record_.thread,
                                   .trusted = record_.control.worktree->trusted,
                                   .timeout = timeout,
                                   .tailBytes = toldOutputBytes,
                                   .shell = shell};
  request.thread.worktreePath = path_.string();
  request.cwd = workingFolder(request.thread, record_.control, "");
  return request;
}

Async<std::optional<core::Setback>> Candidate::check(std::string what, const core::Check& check) {
  engine::Timer timer(engine_.loop());
  for (;;) {
    const auto pause = asyncSince_ ? core::pauseBeforeRecheck(currentTime() - *asyncSince_) : std::nullopt;
    auto failure = co_await run(what, check.command, Duration(check.timeoutMs));
    if (!failure || !pause || work_.members.empty()) {
      co_return failure;
    }
    co_await Completion<bool>(
        [&](Callback<bool> done) { timer.set(*pause, [done = std::move(done)]() mutable { done(true); }); });
  }
}

Async<bool> Candidate::tearDown() {
  bool succeeded = true;
  const std::vector<core::Script> scripts = std::exchange(teardown_, {});
  for (const core::Script& script : scripts) {
    const auto failure = co_await run(fmt::format("The teardown script \"{}\"", ellipsize(script.name, 80)),
                                      script.command, core::teardownTimeout, engine::Shell::Bash);
    if (failure) {
      log::warning("{} in {}.", failure->reason, path_.string());
      succeeded = false;
    }
  }
  std::ranges::for_each(work_.services, &engine::LoneJob::stop);
  for (; !work_.services.empty(); work_.services.pop_back()) {
    if (engine::LoneJob& service = *work_.services.back(); !service.isOver()) {
      co_await Completion<engine::LoneJob::Ended>(
          [&](Callback<engine::LoneJob::Ended> done) { service.whenOver(std::move(done)); });
    }
  }
  co_return succeeded;
}

Async<std::optional<core::Setback>> Candidate::run(std::string what, std::string command, Duration timeout,
                                                   engine::Shell shell) {
  const engine::LoneJob::Request request = requestFor(std::move(command), timeout, shell);
  const auto ended = co_await Completion<engine::LoneJob::Ended>([&](Callback<engine::LoneJob::Ended> done) {
    work_.job = std::make_unique<engine::LoneJob>(engine_, request, std::move(done));
  });
  if (!work_.job->isOver()) {
    work_.services.push_back(std::move(work_.job));
  }
  work_.job.reset();
  co_return onlyIf(!ended.problem.empty(), core::Setback{core::SetbackKind::Check, what + " " + ended.problem,
                                                         std::string(trim(ended.outputTail))});
}

Async<Result<std::optional<Time>>> sweepCandidates(engine::Engine& engine) {
  co_return co_await engine.loop().offload(
      engine::Pool::Chores, {}, [folder = candidatesFolder(engine)]() -> Result<std::optional<Time>> {
        T3_LET(isInUse, sweep(folder));
        return onlyIf(isInUse, currentTime() + 24h);
      });
}

} // namespace t3::workflows
