#include "t3/engine/terminals.hpp"

#include "job_host.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/process/keeper.hpp"

namespace t3::engine {
namespace {

constexpr std::size_t maxTerminals = 64;
/// Without it a folder is on its way out.
constexpr std::string_view terminalRecordFile = "record.json";
constexpr const char* closingLane = "terminals";

std::optional<Terminal> loadTerminal(const Path& folder) {
  const Json record =
      parseJson(readFile(folder / terminalRecordFile, 1U << 20U).value_or("")).value_or(Json());
  if (!record.is_object()) {
    return std::nullopt;
  }
  return Terminal{{textAt(record, "threadId")},
                  textAt(record, "id"),
                  textAt(record, "cwd"),
                  optionalTextAt(record, "worktreePath"),
                  textAt(record, "shell"),
                  Time(Duration(integerAt(record, "startedAt").value_or(0))),
                  folder.filename()};
}

Result<> saveTerminal(const Path& folder, const Terminal& terminal) {
  Json record;
  record["threadId"] = terminal.threadId.value;
  record["id"] = terminal.id;
  record["cwd"] = terminal.cwd;
  record["worktreePath"] = encode(terminal.worktreePath);
  record["shell"] = terminal.shell;
  record["startedAt"] = terminal.startedAt.time_since_epoch().count();
  T3_TRY(makePrivateFolder(folder));
  return replaceFile(folder / terminalRecordFile, dumpJson(record), Durability::Unsynced);
}

std::optional<Terminal> liveTerminalIn(const Path& folder, const Path& top) {
  auto terminal = process::keeperAlive(folder) ? loadTerminal(folder) : std::nullopt;
  return terminal && liesIn(realPath(terminal->cwd), realPath(top)) ? terminal : std::nullopt;
}

process::Command terminalCommand(Engine& engine, const core::Thread& thread, const TerminalLaunch& launch) {
  process::Command command =
      shellCommand(engine.layout(), "", launch.cwd, engine.findProject(thread.projectId), thread);
  givePorts(command, engine.layout(), launch.checkout);
  process::Environment& variables = command.environment;
  // These describe the terminal in which the thread was made.
  for (const char* name : {"COLUMNS", "LINES", "STY", "TERM_PROGRAM", "TMUX", "TMUX_PANE"}) {
    variables.erase(name);
  }
  variables["TERM"] = "xterm-256color";
  variables["COLORTERM"] = "truecolor";
  variables.emplace("LANG", "C.UTF-8");
  variables["T3CODE_HOME"] = engine.layout().base.string();
  variables["T3_TERMINAL"] = fmt::format("{} {}", thread.id.value, launch.id);
  for (const auto& [name, value] : launch.variables) {
    variables[name] = value;
  }
  const auto own = process::findProgram(valueIn(variables, "SHELL").value_or("bash"), variables);
  command.argv = {own.value_or("/bin/sh").string()};
  return command;
}

} // namespace

Path terminalsFolder(const config::Layout& layout) {
  return layout.runtime() / "terminals";
}

std::size_t countLiveTerminals(const config::Layout& layout) {
  return static_cast<std::size_t>(
      std::ranges::count_if(listFolder(terminalsFolder(layout)), process::keeperAlive));
}

Result<> checkTerminalsIdle(const config::Layout& layout, const Path& top) {
  for (const Path& folder : listFolder(terminalsFolder(layout))) {
    const auto terminal = liveTerminalIn(folder, top);
    if (const std::string work = terminal ? process::workInTerminal(folder) : ""; !work.empty()) {
      return invalid("A terminal in the worktree runs {}. End that, or run `t3 terminal close {} {}`.", work,
                     quoteForShell(terminal->threadId.value), quoteForShell(terminal->id));
    }
  }
  return {};
}

Result<> endIdleTerminals(const config::Layout& layout, const Path& top) {
  T3_TRY(checkTerminalsIdle(layout, top));
  for (const Path& folder : listFolder(terminalsFolder(layout))) {
    if (liveTerminalIn(folder, top)) {
      process::discardKeeper(folder);
    }
  }
  return {};
}

Terminals::Terminals(Engine& engine) : Observer(engine.feed(), std::nullopt), engine_(engine) {
  for (const Path& folder : listFolder(terminalsFolder(engine.layout()))) {
    auto terminal = loadTerminal(folder);
    const auto thread =
        terminal ? engine.lookup().loadThread(terminal->threadId).value_or(std::nullopt) : std::nullopt;
    if (!terminal || (thread && thread->state.thread.deletedAt)) {
      discard(folder.filename());
    } else {
      adopt(std::move(*terminal));
    }
  }
}

const Terminal* Terminals::find(const core::ThreadId& threadId, std::string_view id) const {
  const auto found = std::ranges::find_if(
      all_, [&](const Terminal& each) { return each.threadId == threadId && each.id == id; });
  return found == all_.end() ? nullptr : &*found;
}

Result<const Terminal*> Terminals::start(const core::Thread& thread, TerminalLaunch launch) {
  const Terminal* displaced = find(thread.id, launch.id);
  if (displaced == nullptr && all_.size() >= maxTerminals) {
    const auto ended =
        std::ranges::find_if(all_, [](const Terminal& each) { return each.state().exit.has_value(); });
    if (ended == all_.end()) {
      return invalid("{} terminals are open, the limit. Close one: `t3 terminal list` shows them.",
                     maxTerminals);
    }
    displaced = &*ended;
  }
  process::Command command = terminalCommand(engine_, thread, launch);
  Terminal terminal{thread.id,
                    std::move(launch.id),
                    std::move(launch.cwd),
                    thread.worktreePath,
                    cleanUtf8(Path(command.argv.front()).filename().string()),
                    currentTime(),
                    randomUuid()};
  const Path folder = terminalsFolder(engine_.layout()) / terminal.instance;
  const Result<> saved = saveTerminal(folder, terminal);
  if (const Result<> started =
          saved ? process::startTerminal(folder, std::move(command), launch.size) : saved;
      !started) {
    discard(terminal.instance);
    return std::unexpected(started.error());
  }
  if (displaced != nullptr) {
    close(*displaced);
  }
  return &adopt(std::move(terminal));
}

const Terminal& Terminals::adopt(Terminal terminal) {
  const auto later =
      std::ranges::find_if(all_, [&](const Terminal& each) { return each.startedAt > terminal.startedAt; });
  Terminal& kept = *all_.insert(later, std::move(terminal));
  kept.link =
      process::TerminalLink::attach(engine_.loop().io(), terminalsFolder(engine_.layout()) / kept.instance,
                                    [this, &kept] { kept.state().isGone ? close(kept) : announce(kept); });
  announce(kept);
  return kept;
}

void Terminals::close(const Terminal& terminal) {
  terminal.link->hangUp();
  discard(terminal.instance);
  announce(terminal);
  all_.remove_if([&](const Terminal& each) { return &each == &terminal; });
}

void Terminals::closeAll() {
  while (!all_.empty()) {
    close(all_.front());
  }
}

void Terminals::discard(const std::string& instance) {
  const Path folder = terminalsFolder(engine_.layout()) / instance;
  removeAll(folder / terminalRecordFile);
  engine_.loop().offload(Pool::Chores, closingLane, [folder] { process::discardKeeper(folder); }, [] {});
}

Async<Result<>> Terminals::awaitClosed() {
  return engine_.loop().offload(Pool::Chores, closingLane, [] { return Result<>(); });
}

Async<bool> Terminals::awaitKnown() {
  TerminalWaiter waiter(*this);
  const auto deadline = Clock::now() + 3s;
  while (!std::ranges::all_of(all_, [](const Terminal& each) { return each.state().isKnown; })) {
    if (!co_await waiter.next(deadline)) {
      co_return false;
    }
  }
  co_return true;
}

void Terminals::announce(const Terminal& terminal) {
  for (TerminalWaiter* waiter : *waiters_) {
    if (!waiter->threadId_ || waiter->threadId_ == terminal.threadId) {
      waiter->wake();
    }
  }
}

void Terminals::onCommit(const SharedTransaction& transaction) {
  for (const core::Event& event : transaction->events) {
    if (const auto* change = std::get_if<core::ThreadEvent>(&event.change);
        change && change->thread.deletedAt) {
      while (const Terminal* terminal = findBy(all_, change->thread.id, &Terminal::threadId)) {
        close(*terminal);
      }
    }
  }
}

TerminalWaiter::TerminalWaiter(Terminals& terminals, std::optional<core::ThreadId> threadId)
    : waiters_(terminals.waiters_), threadId_(std::move(threadId)), timer_(terminals.engine_.loop()) {
  waiters_->insert(this);
}

TerminalWaiter::~TerminalWaiter() {
  waiters_->erase(this);
}

Async<bool> TerminalWaiter::next(Clock::time_point deadline) {
  if (Clock::now() >= deadline) {
    co_return false;
  }
  co_return co_await Completion<bool>([&](Callback<bool> done) {
    const auto resume = std::make_shared<Callback<bool>>(std::move(done));
    resume_ = resume;
    timer_.set(std::chrono::ceil<Duration>(deadline - Clock::now()), [this, resume] {
      resume_.reset();
      (*resume)(false);
    });
  });
}

void TerminalWaiter::wake() {
  if (const auto resume = std::exchange(resume_, {}).lock()) {
    timer_.set(Duration::zero(), [resume] { (*resume)(true); });
  }
}

} // namespace t3::engine
