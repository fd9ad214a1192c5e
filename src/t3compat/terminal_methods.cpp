#include "handlers.hpp"
#include "subscription.hpp"

#include "t3/ops/terminals.hpp"

namespace t3::t3compat {
namespace {

using engine::Terminal;

/// The methods are alike, so they share one record.
struct TerminalMethod {
  static constexpr Spec spec{.right = Right::UseTerminal, .form = Form::Method};
  T3_RECORD(Args,
    (string, threadId, anId)
    (optional<string>, terminalId, namesTerminal)
    (optional<string>, cwd, trimmed())
    (optional<Int>, cols, terminalColumns)
    (optional<Int>, rows, terminalRows)
    (Map<string>, env)
    (optional<string>, data)
    (bool, restartIfNotRunning));
  using Result = Json;
};

struct TerminalsStream {
  static constexpr Spec spec{.right = Right::UseTerminal, .form = Form::Subscription};
  using Args = Nothing;
  using Result = Json;
};

Json terminalSummary(const Terminal& terminal) {
  Json summary = encode(terminalView(terminal));
  summary["hasRunningSubprocess"] = summary["isBusy"];
  summary["worktreePath"] = encode(terminal.worktreePath);
  summary["updatedAt"] = formatTime(currentTime());
  return summary;
}

Json terminalSnapshot(const Terminal& terminal) {
  Json snapshot = terminalSummary(terminal);
  snapshot["history"] = terminal.state().output.replay();
  return snapshot;
}

/// The two ids, and those of these members that the payload has.
Json terminalArguments(const Json& payload, std::initializer_list<const char*> names) {
  Json arguments = Json::object();
  for (const auto list : {std::initializer_list<const char*>{"threadId", "terminalId"}, names}) {
    for (const char* name : list) {
      if (payload.contains(name)) {
        arguments[name] = payload[name];
      }
    }
  }
  return arguments;
}

Json argumentsToOpen(const Json& payload) {
  Json arguments = terminalArguments(payload, {"cwd", "cols", "rows", "env"});
  // A client shows a terminal beside a thread that has no message yet.
  arguments["forDraft"] = true;
  return arguments;
}

Reply<TerminalMethod> openShell(Call& call) {
  Json arguments = argumentsToOpen(call.arguments);
  arguments["restart"] = call.operation == "terminal.restart";
  T3_CO_LET(opened, co_await OperationCaller(call).run("terminal_open", std::move(arguments)));
  co_await terminalsOf(call).awaitKnown();
  const Terminal* terminal =
      terminalsOf(call).find({textAt(opened, "threadId")}, textAt(opened, "terminalId"));
  co_return terminal != nullptr ? Result<Json>(terminalSnapshot(*terminal))
                                : noSuchTerminal(textAt(opened, "terminalId"));
}

Reply<TerminalMethod> changeShell(Call& call) {
  Json arguments = terminalArguments(call.arguments, {"data", "cols", "rows"});
  arguments["clear"] = call.operation == "terminal.clear";
  T3_CO_TRY(co_await OperationCaller(call).run("terminal_write", std::move(arguments)));
  co_return Json();
}

// Every client asks for this before it deletes a thread, so it needs the terminals' scope only if there is
// one.
Reply<TerminalMethod> closeShells(Call& call, const TerminalMethod::Args& args) {
  const ThreadId owner{args.threadId};
  if (args.terminalId ? terminalsOf(call).find(owner, *args.terminalId) != nullptr
                      : findBy(terminalsOf(call).all(), owner, &Terminal::threadId) != nullptr) {
    T3_CO_TRY(co_await OperationCaller(call).run("terminal_close", terminalArguments(call.arguments, {})));
  }
  co_return Json();
}

/// Sends what differs from what it sent last, so a slow client costs no memory, and skips what is no longer
/// kept.
class TerminalStream final : public Stream {
public:
  /// The first is for one terminal.
  enum class Kind { Screen, Events, Metadata };

  TerminalStream(const Call& call, Kind kind, std::optional<ThreadId> threadId = {})
      : terminals_(terminalsOf(call)), operations_(call), kind_(kind), payload_(call.arguments),
        mayOpen_(call.operation == "terminal.attach"), waiter_(terminals_, std::move(threadId)) {}

  void cancel() override {
    cancelled_ = true;
    waiter_.wake();
  }

  Async<Result<std::optional<Piece>>> next() override {
    Values values;
    if (!std::exchange(hasBegun_, true)) {
      T3_CO_TRY(co_await prepare());
      T3_CO_TRY(begin(values));
    }
    while (!cancelled_) {
      addChanges(values);
      if (!values.empty()) {
        co_return values.take();
      }
      co_await waiter_.next(Clock::now() + 24h);
    }
    co_return std::nullopt;
  }

private:
  using Key = std::pair<std::string, std::string>;

  struct Seen {
    std::string instance;
    std::uint64_t offset = 0;
    std::string work;
    bool hasExited = false;
  };

  static Seen seenOf(const Terminal& terminal) {
    const process::TerminalState& state = terminal.state();
    return {terminal.instance, state.output.end(), state.work, state.exit.has_value()};
  }

  [[nodiscard]] const Terminal* named() const {
    return terminals_.find({textAt(payload_, "threadId")}, textAt(payload_, "terminalId"));
  }

  Async<Result<>> prepare() {
    co_await terminals_.awaitKnown();
    const Terminal* terminal = named();
    const bool opens = terminal == nullptr
                           ? payload_.contains("cwd")
                           : !terminal->state().exit || flagAt(payload_, "restartIfNotRunning");
    if (mayOpen_ && opens) {
      T3_CO_TRY(co_await operations_.run("terminal_open", argumentsToOpen(payload_)));
      co_await terminals_.awaitKnown();
    }
    co_return Result<>();
  }

  Result<> begin(Values& values) {
    Json first;
    first["type"] = "snapshot";
    if (kind_ == Kind::Screen) {
      const Terminal* terminal = named();
      if (terminal == nullptr) {
        return noSuchTerminal(textAt(payload_, "terminalId"));
      }
      first["snapshot"] = terminalSnapshot(*terminal);
    } else {
      first["terminals"] = mapped(terminals_.all(), terminalSummary);
    }
    for (const Terminal& terminal : terminals_.all()) {
      if (follows(terminal)) {
        seen_[{terminal.threadId.value, terminal.id}] = seenOf(terminal);
      }
    }
    if (kind_ != Kind::Events) {
      values.add(first);
    }
    return {};
  }

  [[nodiscard]] bool follows(const Terminal& terminal) const {
    return kind_ != Kind::Screen || (terminal.threadId.value == textAt(payload_, "threadId") &&
                                     terminal.id == textAt(payload_, "terminalId"));
  }

  static void addEvent(Values& values, const Key& key, const char* type, Json event = Json::object()) {
    event["type"] = type;
    event["threadId"] = key.first;
    event["terminalId"] = key.second;
    values.add(event);
  }

  static Json onlyMember(const char* name, Json value) {
    Json object;
    object[name] = std::move(value);
    return object;
  }

  void addChanges(Values& values) {
    std::erase_if(seen_, [&](const auto& each) {
      const bool isClosed = terminals_.find({each.first.first}, each.first.second) == nullptr;
      if (isClosed) {
        addEvent(values, each.first, kind_ == Kind::Metadata ? "remove" : "closed");
      }
      return isClosed;
    });
    for (const Terminal& terminal : terminals_.all()) {
      if (follows(terminal) && terminal.state().isKnown) {
        const Key key{terminal.threadId.value, terminal.id};
        addChangesOf(values, key, terminal, std::exchange(seen_[key], seenOf(terminal)));
      }
    }
  }

  void addChangesOf(Values& values, const Key& key, const Terminal& terminal, const Seen& before) const {
    const Seen now = seenOf(terminal);
    const bool isNew = now.instance != before.instance;
    if (kind_ == Kind::Metadata) {
      if (isNew || now.work != before.work || now.hasExited != before.hasExited) {
        addEvent(values, key, "upsert", onlyMember("terminal", terminalSummary(terminal)));
      }
      return;
    }
    if (isNew) {
      const char* type = !before.instance.empty() ? "restarted"
                         : kind_ == Kind::Screen  ? "snapshot"
                                                  : "started";
      addEvent(values, key, type, onlyMember("snapshot", terminalSnapshot(terminal)));
      return;
    }
    const auto rest = terminal.state().output.from(before.offset);
    if (!rest) {
      addEvent(values, key, "cleared");
    }
    if (const std::string data = rest ? std::string(*rest) : terminal.state().output.replay();
        !data.empty()) {
      addEvent(values, key, "output", onlyMember("data", data));
    }
    if (now.work != before.work) {
      addEvent(values, key, "activity", terminalSummary(terminal));
    }
    if (now.hasExited != before.hasExited) {
      addEvent(values, key, "exited", terminalSummary(terminal));
    }
  }

  engine::Terminals& terminals_;
  OperationCaller operations_;
  Kind kind_;
  Json payload_;
  bool mayOpen_;
  engine::TerminalWaiter waiter_;
  std::map<Key, Seen> seen_;
  bool hasBegun_ = false;
  bool cancelled_ = false;
};

Opened followShell(const Call& call, const TerminalMethod::Args& args, const Backlog& /*backlog*/) {
  T3_TRY(need(args.terminalId, "terminalId"));
  return std::make_shared<TerminalStream>(call, TerminalStream::Kind::Screen, ThreadId{args.threadId});
}

Opened followShells(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  using enum TerminalStream::Kind;
  return std::make_shared<TerminalStream>(call,
                                          call.operation == "subscribeTerminalEvents" ? Events : Metadata);
}

} // namespace

Handlers terminalMethods() {
  Handlers all;
  const auto add = [&](Handler handler, std::string_view name, std::string_view summary) {
    handler.name = name;
    handler.summary = summary;
    handler.form = handler.open != nullptr ? Form::Subscription : Form::Method;
    all.push_back(handler);
  };
  const Handler open = serve<TerminalMethod, openShell>();
  const Handler change = serve<TerminalMethod, changeShell>();
  const Handler follow = serveStream<TerminalMethod, followShell>();
  const Handler followAll = serveStream<TerminalsStream, followShells>();
  add(open, "terminal.open", "Starts a terminal's shell, unless it runs, and gives a snapshot.");
  add(open, "terminal.restart", "Starts a new shell in a terminal.");
  add(change, "terminal.write", "Types `data` in a terminal.");
  add(change, "terminal.resize", "Sets a terminal's `cols` and `rows`.");
  add(change, "terminal.clear", "Forgets a terminal's output.");
  add(follow, "terminal.attach",
      "Opens a terminal if it has a `cwd`, and sends its snapshot and then its events.");
  add(follow, "terminal.observe", "Sends a terminal's snapshot and then its events.");
  add(followAll, "subscribeTerminalEvents", "Sends the events of all terminals.");
  add(followAll, "subscribeTerminalMetadata", "Sends the list of terminals, and then its changes.");
  add(serve<TerminalMethod, closeShells>(), "terminal.close", "Closes one of a thread's terminals, or all.");
  all.back().right = Right::Operate;
  return all;
}

} // namespace t3::t3compat
