#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/core/project_rules.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

std::optional<std::pair<std::string, store::Receipt>> receiptFor(const std::optional<IdempotencyKey>& key,
                                                                 const store::Receipt& receipt) {
  return key ? std::optional(std::pair(key->value, receipt)) : std::nullopt;
}

Result<Accepted> repeatFor(Accepted earlier, const std::string& subjectId) {
  if (earlier.receipt.subjectId != subjectId) {
    return invalid("That key was already used for something else ({}). Use a new key.",
                   earlier.receipt.subjectId);
  }
  return earlier;
}

bool hasUnattachedAgent(const LiveThread& thread) {
  return thread.state().control.agent && thread.agent() == nullptr;
}

/// A deletion reaches the threads of tasks, whose agents only a daemon can stop.
bool reachesUnattachedAgent(const LiveThread& target, const Command& command, const Threads& threads) {
  const auto* organize = command.inputs.at(0).as<core::Organize>();
  return organize != nullptr && organize->action == core::Arrangement::Delete &&
         std::ranges::any_of(threads.live(), [&](const auto& entry) {
           const core::Thread& other = entry.second->state().thread;
           return hasUnattachedAgent(*entry.second) && isDelegated(other) &&
                  other.lineage.rootThreadId == target.state().thread.lineage.rootThreadId;
         });
}

bool putsAway(const Command& command) {
  using enum core::Arrangement;
  const auto* organize = command.inputs.at(0).as<core::Organize>();
  return organize != nullptr &&
         (organize->action == Settle || organize->action == Archive || organize->action == Delete);
}

Result<> checkTarget(const LiveThread& thread, const Command& command, const Shared& shared,
                     const Threads& threads) {
  const core::ThreadState& state = thread.state();
  const auto* creation = command.inputs.at(0).as<core::CreateThread>();
  if (creation != nullptr && !command.project && shared.findProject(creation->thread.projectId) == nullptr) {
    return fail(ErrorCode::ProjectNotFound, "The project is gone. `t3 project list` shows the projects.");
  }
  if (const auto& project = command.project) {
    T3_TRY(core::checkRootFree(shared.projects, project->workspaceRoot, project->id));
  }
  if (creation == nullptr &&
      (state.thread.id != command.threadId || (state.thread.deletedAt && !command.reachesDeleted))) {
    return store::threadNotFound(command.threadId.value);
  }
  if (hasUnattachedAgent(thread) || reachesUnattachedAgent(thread, command, threads)) {
    return fail(ErrorCode::Unavailable,
                "The thread has a running agent, and no daemon. Start one with `t3 restart`.");
  }
  if (!shared.online && state.control.needsTeardown() && putsAway(command)) {
    return scriptsNeedDaemon();
  }
  return command.guard ? command.guard(state) : Result<>();
}

Async<bool> pollUntil(Loop& loop, Duration limit, std::function<bool()> holds) {
  Timer pause(loop);
  for (const auto end = Clock::now() + limit; Clock::now() < end && !holds();) {
    co_await Completion<bool>(
        [&](Callback<bool> done) { pause.set(2ms, [done = std::move(done)]() mutable { done(true); }); });
  }
  co_return holds();
}

} // namespace

Result<config::SettingsFile> openSettings(const config::Layout& layout) {
  const auto isKnown = [](std::string_view driver) { return drivers::findDriver(driver) != nullptr; };
  T3_LET(policy, config::loadPolicy());
  return config::SettingsFile::open(layout.settings(), isKnown, std::move(policy));
}

Engine::Engine(std::unique_ptr<Shared> shared)
    : shared_(std::move(shared)), threads_(std::make_unique<Threads>(*shared_)) {}

Engine::~Engine() {
  threads_->dropAll();
  loop().abandonWork();
}

Result<std::unique_ptr<Engine>> Engine::open(Loop& loop, const config::Layout& layout) {
  T3_LET(settings, openSettings(layout));
  auto shared = std::make_unique<Shared>(loop, layout, std::move(settings));
  T3_TRY(shared->journal.open(layout.database()));
  T3_LET(environmentId, config::loadEnvironmentId(layout));
  T3_LET(reader, store::Reader::open(layout.database()));
  T3_LET(sequence, reader.lastSequence());
  T3_LET(projects, reader.projects());
  T3_LET(credentials, Credentials::open(layout));
  shared->credentials = std::move(credentials);
  shared->environmentId = std::move(environmentId);
  shared->journal.continueFrom(sequence);
  shared->projects = std::move(projects);
  shared->reader.emplace(std::move(reader));
  return std::unique_ptr<Engine>(new Engine(std::move(shared)));
}

void Engine::setLocalOrigin(std::string origin) {
  shared_->localOrigin = std::move(origin);
}

void Engine::setWritingTools(std::vector<std::string_view> names) {
  shared_->writingTools = std::move(names);
}

Result<> Engine::catchUp() {
  // Before their turns go on with new agents. The search takes milliseconds, which an idle start is spared.
  if (const auto active = lookup().activeThreads(); active && !active->empty()) {
    process::endKeepers(layout().agents(), process::Keepers::Lost);
  }
  return threads_->loadActive();
}

Result<> Engine::start() {
  shared_->online = true;
  T3_TRY(catchUp());
  shared_->onSettingsChange = [this] {
    loop().post([this] {
      threads_->fillPlaces();
      feed().publishProviders();
    });
  };

  std::set<Path> known;
  for (const auto& [id, thread] : threads_->live()) {
    if (thread->agent() != nullptr) {
      known.insert(thread->agent()->folder());
    }
    if (const auto& job = thread->state().control.job) {
      known.insert(layout().agents() / job->id.value);
    }
    for (const core::ScriptRun& run : thread->state().control.scriptRuns) {
      if (run.isRunning()) {
        known.insert(layout().agents() / run.id.value);
      }
    }
  }
  std::set<Path> strays;
  for (const Path& parent : {layout().agents(), layout().privateFolders()}) {
    for (const Path& entry : listFolder(parent)) {
      strays.insert(layout().agents() / entry.filename());
    }
  }
  for (const Path& folder : strays) {
    if (!known.contains(folder)) {
      shared_->discardProcess(folder);
    }
  }
  return {};
}

Async<bool> Engine::settle() {
  return pollUntil(loop(), 8s, [this] {
    return shared_->journal.isIdle() && (shared_->stopping || threads_->git().isIdle()) &&
           std::ranges::none_of(threads_->live(),
                                [](const auto& entry) { return entry.second->hasProcess(); });
  });
}

Async<bool> Engine::stop(bool keepAgents) {
  // One that is cut short would leave its checkout half changed until the next start.
  co_await pollUntil(loop(), 20s, [this] { return !threads_->isChangingFiles(); });
  shared_->online = false;
  shared_->stopping = true;
  if (keepAgents) {
    threads_->dropAll();
  } else {
    // For a moment after a failed commit no thread is in memory, though their agents run.
    if (const auto loaded = threads_->loadActive(); !loaded) {
      log::error("Some agents may be left running. {}", loaded.error().message);
    }
    for (const auto& [id, thread] : auto(threads_->live())) {
      thread->report(core::DaemonStopping{});
    }
  }
  co_return co_await settle();
}

Async<Result<std::optional<Accepted>>> Engine::recall(std::optional<IdempotencyKey> key) {
  if (!key) {
    co_return std::nullopt;
  }
  co_await shared_->journal.awaitKey(key->value);
  T3_CO_LET(receipt, lookup().receipt(key->value));
  if (receipt && receipt->errorCode) {
    co_return std::unexpected(Error{*receipt->errorCode, receipt->errorMessage.value_or("")});
  }
  co_return receipt ? std::optional(Accepted{std::move(*receipt), true}) : std::nullopt;
}

Async<Error> Engine::refuse(Error error, std::optional<IdempotencyKey> key) {
  const bool passing = error.code == ErrorCode::Internal || error.code == ErrorCode::Unavailable;
  if (!key || !key->keepsRefusal || passing) {
    co_return error;
  }
  if (const auto earlier = co_await recall(key); earlier && !*earlier) {
    store::Transaction transaction{
        .receipt = receiptFor(key, {.errorCode = error.code, .errorMessage = error.message})};
    std::ignore = co_await shared_->journal.commit(std::move(transaction));
  }
  co_return error;
}

Async<Result<Accepted>> Engine::dispatch(Command command) {
  T3_CO_LET(earlier, co_await recall(command.key));
  if (earlier) {
    co_return command.madeUpId ? *earlier : repeatFor(*earlier, command.threadId.value);
  }
  if (shared_->stopping) {
    co_return fail(ErrorCode::Unavailable, "The daemon is stopping. Try again.");
  }
  T3_CO_LET(thread, threads_->load(command.threadId));
  store::Transaction transaction;
  auto allowed = checkTarget(*thread, command, *shared_, *threads_);
  std::vector<std::shared_ptr<LiveThread>> others;
  for (auto other = command.others.begin(); allowed && other != command.others.end(); ++other) {
    auto loaded = threads_->load(other->first);
    allowed = loaded ? others.emplace_back(std::move(*loaded))->rehearse(other->second)
                     : std::unexpected(loaded.error());
  }
  const bool savesVariables = allowed && command.variables && thread->state().thread.id.value.empty();
  if (savesVariables) {
    allowed = saveVariables(shared_->layout, command.threadId.value, *command.variables);
  }
  std::optional<std::vector<core::Project>> projectsBefore;
  if (allowed && command.project) {
    projectsBefore = shared_->projects;
    transaction.events.push_back(shared_->putProject(std::move(*command.project)));
  }
  auto outcome = allowed ? thread->apply(std::move(command.inputs)) : std::unexpected(allowed.error());
  if (!outcome) {
    if (savesVariables) {
      dropVariables(shared_->layout, command.threadId.value);
    }
    if (projectsBefore) {
      shared_->projects = std::move(*projectsBefore);
    }
    others.push_back(std::move(thread));
    for (const auto& untouched : std::exchange(others, {})) {
      threads_->releaseIfIdle(*untouched);
    }
    co_return std::unexpected(co_await refuse(std::move(outcome.error()), std::move(command.key)));
  }

  store::Receipt receipt{.subjectId = command.threadId.value, .outcome = std::move(*outcome)};
  for (auto& [id, inputs] : command.others) {
    receipt.otherIds.push_back(id);
    for (core::Input& input : inputs) {
      thread->tell({id, std::move(input)});
    }
  }
  others.clear();
  transaction.receipt = receiptFor(command.key, receipt);
  transaction.automation = std::move(command.automation);
  transaction.batch = std::move(command.batch);
  T3_CO_LET(sequence, co_await Completion<Result<core::Sequence>>([&](Callback<Result<core::Sequence>> done) {
              std::exchange(thread, nullptr)->commit(std::move(transaction), std::move(done));
            }));
  receipt.sequence = sequence;
  co_return Accepted{std::move(receipt)};
}

Async<Result<>> Engine::give(core::ThreadId id, core::Input input) {
  Command command{.threadId = std::move(id), .reachesDeleted = true};
  command.inputs.push_back(std::move(input));
  T3_CO_TRY(co_await dispatch(std::move(command)));
  co_return Result<>();
}

Async<Result<>> Engine::commit(store::Transaction transaction, std::optional<IdempotencyKey> key,
                               std::string subjectId) {
  for (const core::Event& event : transaction.events) {
    shared_->putProject(std::get<core::ProjectEvent>(event.change).project);
  }
  transaction.receipt = receiptFor(key, {.subjectId = std::move(subjectId)});
  T3_CO_TRY(co_await shared_->journal.commit(std::move(transaction)));
  co_return Result<>();
}

Async<Result<git::Base>> Engine::resolvePlan(Path checkout, core::WorktreePlan plan) {
  return threads_->git().resolve(std::move(checkout), std::move(plan));
}

Result<std::shared_ptr<void>> Engine::holdCheckout(const core::ThreadId& id, const std::string& top) {
  return threads_->hold(id, top);
}

std::shared_ptr<void> Engine::blockOnWait(const core::ThreadId& id) {
  return threads_->block(id);
}

bool Engine::isBlockedOnWait(const core::ThreadId& id) const {
  return threads_->isBlocked(id);
}

const core::ThreadState* Engine::threadOfCredential(std::string_view token) const {
  const auto agentId = shared_->credentials.agentOf(token);
  for (const auto& [id, thread] : threads_->live()) {
    const auto& agent = thread->state().control.agent;
    if (agent && agent->id == agentId && agent->phase != core::AgentPhase::Stopping) {
      return &thread->state();
    }
  }
  return nullptr;
}

Result<> Engine::withReader(const std::function<void(store::Reader&)>& work) {
  std::unique_lock lock(shared_->spareReadersMutex);
  std::optional<store::Reader> reader;
  if (!shared_->spareReaders.empty()) {
    reader.emplace(std::move(shared_->spareReaders.back()));
    shared_->spareReaders.pop_back();
  }
  lock.unlock();
  if (!reader) {
    T3_LET(opened, store::Reader::open(layout().database()));
    reader.emplace(std::move(opened));
  }
  {
    const store::Reader::View view(*reader);
    work(*reader);
  }
  lock.lock();
  shared_->spareReaders.push_back(std::move(*reader));
  return {};
}

const core::ThreadState* Engine::liveThread(const core::ThreadId& id) const {
  return threads_->stateOf(id);
}

bool Engine::hasLiveThreads(const core::ProjectId& id) const {
  return std::ranges::any_of(threads_->live(), [&](const auto& entry) {
    const core::Thread& thread = entry.second->state().thread;
    return thread.projectId == id && !thread.deletedAt;
  });
}

std::vector<RunningAgent> Engine::agents() const {
  std::vector<RunningAgent> agents;
  for (const auto& [id, thread] : threads_->live()) {
    if (thread->agent() != nullptr && thread->agent()->pid() != 0) {
      agents.push_back({id, thread->agent()->pid()});
    }
  }
  return agents;
}

Load Engine::load() const {
  Load load{.threadsInMemory = threads_->live().size(), .sequence = shared_->journal.sequence()};
  for (const auto& [id, thread] : threads_->live()) {
    load.activeRuns += thread->state().activeRun ? 1 : 0;
    load.queuedRuns += thread->state().queue.size();
    load.pendingRequests += thread->state().pendingRequests.size();
  }
  return load;
}

bool Engine::isAtLimit(const std::string& instanceId) const {
  const auto limit = shared_->limits.find(instanceId);
  return limit != shared_->limits.end() && limit->second.until > currentTime();
}

std::optional<std::string> Engine::settingsProblem() {
  shared_->settings();
  return shared_->settingsFile.problem();
}

const std::vector<core::Project>& Engine::projects() const {
  return shared_->projects;
}

const core::Project* Engine::findProject(const core::ProjectId& id) const {
  return shared_->findProject(id);
}

std::string Engine::folderOf(const store::ThreadRecord& record) const {
  const core::Project* project = findProject(record.thread.projectId);
  return workingFolder(record.thread, record.control, project != nullptr ? project->workspaceRoot : "");
}

store::Reader& Engine::lookup() {
  return *shared_->reader;
}

bool Engine::isOnline() const {
  return shared_->online;
}

Loop& Engine::loop() {
  return shared_->loop;
}

Feed& Engine::feed() {
  return shared_->feed;
}

const config::Layout& Engine::layout() const {
  return shared_->layout;
}

const std::string& Engine::environmentId() const {
  return shared_->environmentId;
}

std::shared_ptr<const config::Settings> Engine::settings() {
  return shared_->settings();
}

std::shared_ptr<const Providers> Engine::providers() {
  return shared_->providers();
}

} // namespace t3::engine
