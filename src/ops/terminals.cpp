#include "t3/ops/terminals.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::ops {
namespace {

using engine::Terminal;

constexpr std::size_t maxTypedCharacters = 65'536;
constexpr std::size_t maxTerminalVariables = 128;
constexpr std::size_t maxTerminalValueBytes = 32U << 10U;

/// A draft's terminals have no thread in the store.
Result<ThreadId> ownerOfTerminals(const Call& call) {
  const ThreadId named{call.given.threadId.value_or("")};
  return findBy(terminalsOf(call).all(), named, &Terminal::threadId) != nullptr ? named : call.threadId();
}

Result<std::optional<process::WindowSize>> windowOf(std::optional<Int> columns, std::optional<Int> rows) {
  if (columns.has_value() != rows.has_value()) {
    return invalid("cols and rows go together. Give both, or neither.");
  }
  return onlyIf(rows.has_value(), process::WindowSize{static_cast<std::uint16_t>(columns.value_or(0)),
                                                      static_cast<std::uint16_t>(rows.value_or(0))});
}

Result<> checkTerminalVariables(const process::Environment& variables) {
  const auto isBad = [](const auto& each) {
    return each.first.empty() || each.first.contains('=') || (each.first + each.second).contains('\0') ||
           each.first.size() + each.second.size() > maxTerminalValueBytes;
  };
  if (variables.size() > maxTerminalVariables || std::ranges::any_of(variables, isBad)) {
    return invalid("env takes up to 128 variables of 32 KiB, with no NUL and no = in a name. Give fewer.");
  }
  return {};
}

std::string unusedTerminalId(const engine::Terminals& terminals, const ThreadId& threadId) {
  for (int number = 1;; ++number) {
    if (std::string id = fmt::format("term-{}", number); terminals.find(threadId, id) == nullptr) {
      return id;
    }
  }
}

std::string terminalCursorAt(const Terminal& terminal, std::uint64_t offset) {
  return fmt::format("{}:{}", terminal.instance, offset);
}

Reply<TerminalOpen> openTerminal(Call& call, const TerminalOpen::Args& args) {
  T3_CO_TRY(checkPolicyAllowsShell(call, "no terminals"));
  T3_CO_TRY(checkTerminalVariables(args.env));
  T3_CO_LET(size, windowOf(args.cols, args.rows));
  if (!call.engine.isOnline()) {
    co_return fail(ErrorCode::Unavailable, "The daemon is stopping. Try again.");
  }
  engine::TerminalLaunch launch{.size = size.value_or(process::WindowSize()), .variables = args.env};
  if (args.cwd) {
    T3_CO_LET(folder, co_await folderOfProject(call.engine, *args.cwd));
    if (!isFolder(folder)) {
      co_return invalid("{} is no folder. Name one, or leave cwd out.", folder.string());
    }
    launch.cwd = launch.checkout = folder;
  }
  auto record = call.thread();
  const bool isDraft =
      !record && record.error().code == ErrorCode::ThreadNotFound && args.forDraft && args.cwd;
  T3_CO_LET(owner, isDraft ? ThreadRecord{{.id = {*args.threadId}}} : std::move(record));
  engine::Terminals& terminals = terminalsOf(call);
  launch.id = args.terminalId.value_or(unusedTerminalId(terminals, owner.thread.id));
  if (const Terminal* open = terminals.find(owner.thread.id, launch.id);
      open && !open->state().exit && !args.restart) {
    if (size) {
      open->link->resize(*size);
    }
    co_return TerminalOpen::Result{terminalView(*open)};
  }
  if (!isDraft) {
    T3_CO_LET(folder, folderOfThread(call.engine, owner));
    launch.checkout = owner.thread.worktreePath.value_or(folder);
    launch.cwd = args.cwd ? launch.cwd : folder.string();
  }
  T3_CO_LET(started, terminals.start(owner.thread, std::move(launch)));
  co_return TerminalOpen::Result{terminalView(*started), terminalCursorAt(*started, 0)};
}

Reply<TerminalList> listTerminals(Call& call, const TerminalList::Args& args) {
  T3_CO_LET(owner, args.threadId ? ownerOfTerminals(call) : ThreadId{});
  co_await terminalsOf(call).awaitKnown();
  TerminalList::Result result;
  for (const Terminal& terminal : terminalsOf(call).all()) {
    if (!args.threadId || terminal.threadId == owner) {
      result.terminals.push_back(terminalView(terminal));
    }
  }
  co_return result;
}

TerminalRead::Result outputAfter(const Terminal& terminal, std::string_view cursor) {
  const process::Scrollback& output = terminal.state().output;
  const std::string start = terminal.instance + ":";
  const auto offset =
      cursor.starts_with(start) ? asNumber<std::uint64_t>(cursor.substr(start.size())) : std::nullopt;
  const auto rest = offset ? output.from(*offset) : std::nullopt;
  const TerminalView view = terminalView(terminal);
  return {view.status,   rest ? cleanUtf8(*rest) : output.replay(),
          !rest,         terminalCursorAt(terminal, output.end()),
          view.exitCode, view.exitSignal};
}

Reply<TerminalRead> readTerminal(Call& call, const TerminalRead::Args& args) {
  // Whoever has a cursor learns of the end, also if the thread has gone with it.
  const auto named = ownerOfTerminals(call);
  const bool isDeleted = !named && named.error().code == ErrorCode::ThreadNotFound && args.cursor;
  T3_CO_LET(owner, isDeleted ? ThreadId{} : named);
  engine::TerminalWaiter waiter(terminalsOf(call), owner);
  const auto deadline = Clock::now() + Duration(args.timeoutMs);
  TerminalRead::Result result{.cursor = args.cursor.value_or("")};
  for (bool inTime = true; inTime; inTime = co_await waiter.next(deadline)) {
    // What it finds after a wait must not reach a session that has ended meanwhile.
    T3_CO_TRY(call.services.authority.peek(call.caller.id));
    const Terminal* terminal = terminalsOf(call).find(owner, args.terminalId);
    if (terminal == nullptr && !args.cursor) {
      co_return noSuchTerminal(args.terminalId);
    }
    if (terminal == nullptr) {
      result.status = TerminalStatus::Closed;
    } else if (terminal->state().isKnown) {
      result = outputAfter(*terminal, args.cursor.value_or(""));
    }
    if (result.status != TerminalStatus::Running || result.startsOver || !result.data.empty()) {
      break;
    }
  }
  co_return result;
}

Reply<TerminalWrite> writeTerminal(Call& call, const TerminalWrite::Args& args) {
  T3_CO_TRY(checkPolicyAllowsShell(call, "no terminals"));
  T3_CO_LET(size, windowOf(args.cols, args.rows));
  if (!args.data && !size && !args.clear) {
    co_return invalid("There is nothing to do. Give data, cols and rows, or clear.");
  }
  if (args.data && countCharacters(*args.data) > maxTypedCharacters) {
    co_return fail(ErrorCode::TooLarge, "data is over the limit of 65,536 characters. Send it in parts.");
  }
  T3_CO_LET(owner, ownerOfTerminals(call));
  const Terminal* terminal = terminalsOf(call).find(owner, args.terminalId);
  if (terminal == nullptr) {
    co_return noSuchTerminal(args.terminalId);
  }
  if (terminal->state().exit && args.data) {
    co_return std::unexpected(Error{ErrorCode::InvalidRequest,
                                    "The terminal's shell has exited. Open it again.", terminalNotRunning});
  }
  T3_CO_TRY(args.data ? terminal->link->write(*args.data) : Result<>());
  if (size) {
    terminal->link->resize(*size);
  }
  if (args.clear) {
    terminal->link->clear();
  }
  co_return Nothing{};
}

Reply<TerminalClose> closeTerminals(Call& call, const TerminalClose::Args& args) {
  T3_CO_LET(owner, ownerOfTerminals(call));
  engine::Terminals& terminals = terminalsOf(call);
  TerminalClose::Result result;
  while (const Terminal* terminal = args.terminalId ? terminals.find(owner, *args.terminalId)
                                                    : findBy(terminals.all(), owner, &Terminal::threadId)) {
    result.closed.push_back(terminal->id);
    terminals.close(*terminal);
  }
  if (args.terminalId && result.closed.empty()) {
    co_return noSuchTerminal(*args.terminalId);
  }
  T3_CO_TRY(co_await terminals.awaitClosed());
  co_return result;
}

} // namespace

engine::Terminals& terminalsOf(const Call& call) {
  return *dynamic_cast<ops::Services&>(call.services).terminals;
}

TerminalView terminalView(const Terminal& terminal) {
  const process::TerminalState& state = terminal.state();
  const process::ExitStatus exit = state.exit.value_or(process::ExitStatus());
  return {terminal.threadId,
          terminal.id,
          terminal.cwd,
          state.exit ? TerminalStatus::Exited : TerminalStatus::Running,
          onlyIf(state.pid != 0, Int{state.pid}),
          state.work.empty() ? ellipsize(terminal.shell, 60) : state.work,
          !state.work.empty(),
          onlyIf(state.exit && exit.signal == 0, Int{exit.code}),
          onlyIf(exit.signal != 0, Int{exit.signal})};
}

std::unexpected<Error> noSuchTerminal(std::string_view id) {
  return fail(ErrorCode::TaskNotFound,
              "The thread has no terminal \"{}\". `t3 terminal list` shows those that are open.",
              oneLine(id));
}

Handlers terminalHandlers() {
  return {serve<TerminalOpen, openTerminal>(), serve<TerminalList, listTerminals>(),
          serve<TerminalRead, readTerminal>(), serve<TerminalWrite, writeTerminal>(),
          serve<TerminalClose, closeTerminals>()};
}

Result<> checkPolicyAllowsShell(const Call& call, std::string_view what) {
  const auto settings = call.engine.settings();
  const bool isCapped =
      settings->policy.maxRuntimeMode.value_or(RuntimeMode::FullAccess) < RuntimeMode::FullAccess;
  return isCapped ? settings->policy.forbid(fmt::format("full access, and so {}", what)) : Result<>();
}

} // namespace t3::ops
