#include "../command.hpp"
#include "../landing.hpp"
#include "../run_display.hpp"

#include "t3/admin/demo_site.hpp"
#include "t3/contract/launches.hpp"
#include "t3/contract/server.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace t3::cli {
namespace {

using admin::DemoSite;

constexpr int pieces = 20;
constexpr int pauseMs = 60;
/// About a quarter of the reply.
constexpr std::size_t bytesBeforeKill = 10;
constexpr auto demoTimeout = 60s;

/// What a child is to write, and what it writes at first.
struct Chore {
  std::string_view title;
  std::string_view file;
  std::string_view text;
  std::string_view firstTry;
};

constexpr std::array chores{Chore{"Greeting", "hello.txt", "Hello", "Hello"},
                            Chore{"Farewell", "goodbye.txt", "Goodbye", "Godbye"}};

volatile std::sig_atomic_t interrupted = 0;

/// These signals only set a flag, so that the demo lives to clean up.
void catchInterruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(signal, [](int) { interrupted = 1; });
  }
}

std::string expectedReply() {
  std::string reply;
  for (int piece = 0; piece < pieces; ++piece) {
    reply += fmt::format("{} ", piece);
  }
  return reply;
}

std::string checkOf(const Chore& chore) {
  return fmt::format("grep -x {} {}", chore.text, chore.file);
}

std::string delegation(const Chore& chore) {
  // With no space before it, a directive in the brief is not one of the parent's.
  const Json call{
      {"title", chore.title},
      {"clientRequestId", chore.title},
      {"isolation", "worktree"},
      {"task", fmt::format("@@write {0} {1}\n@@say Done.\n@@on its check\n@@write {0} {2}\n@@say Fixed.",
                           chore.file, chore.firstTry, chore.text)},
      {"verify", {{"command", checkOf(chore)}}}};
  return fmt::format("@@mcp t3-code delegate_task {}\n", dumpJson(call));
}

std::string parentScript() {
  std::string now;
  std::string onWake;
  for (const Chore& chore : chores) {
    now += delegation(chore);
    onWake +=
        fmt::format("@@on (\"{0}\"): completed\n@@mcp t3-code task_apply {{\"taskId\":\"${{{0}.taskId}}\"}}\n"
                    "@@say Woken with the result of {0}, and applied it.\n",
                    chore.title);
  }
  return fmt::format("{}@@stream {} {}\n{}", now, pieces, pauseMs, onWake);
}

class Demo {
public:
  Demo(DemoSite& site, std::FILE* stream)
      : site_(site), client_{.layout = site.layout(), .noStart = true}, stream_(stream), transcript_(stream) {
  }

  Result<> play() {
    T3_TRY(launch());
    RunWatcher watcher(client_, {.threadId = threadId_}, true);
    T3_TRY(watchUntil(watcher, [this] { return streamed_.size() >= bytesBeforeKill; }));
    const bool midReply = !state_.finished;
    T3_LET(agentBefore, agentPid());
    T3_TRY(killAndRestart());
    T3_TRY(watchUntil(watcher, [this] { return state_.finished; }));
    T3_LET(agentAfter, agentPid());
    T3_LET(tree, client_.call<ThreadTree>({threadId_}));
    say("");
    writeText(stream_, drawTree(tree) + '\n');
    T3_TRY(confirm(
        midReply && agentBefore != 0 && agentAfter == agentBefore,
        fmt::format("the same agent process (pid {}) worked before and after the kill", agentBefore)));
    T3_TRY(land());
    return confirmResults(tree.tasks);
  }

  [[nodiscard]] const Json& checks() const { return checks_; }

private:
  void say(std::string_view line) {
    transcript_.endLine();
    writeText(stream_, plainLine(line) + '\n');
  }

  Result<> launch() {
    T3_LET(pid, site_.startDaemon());
    say(fmt::format("Made a throwaway repository, {}, and started a daemon (pid {}).",
                    site_.repository().string(), pid));
    say("The scripted agent, which needs no account, will delegate two tasks and count. Each task has a");
    say("worktree and a check, and one makes a typo.");
    say("");
    T3_LET(launched,
           client_.call<ThreadLaunch>({.title = "Demo",
                                       .message = parentScript(),
                                       .projectPath = site_.repository().string(),
                                       .modelSelection = ModelChoice{"scripted"},
                                       .runtimeMode = core::RuntimeMode::FullAccess,
                                       .workspaceStrategy = WorkspaceChoice{core::StrategyType::Worktree}}));
    threadId_ = launched.threadId.value;
    return {};
  }

  Result<> watchUntil(RunWatcher& watcher, const std::function<bool()>& reached) {
    const auto deadline = Clock::now() + demoTimeout;
    while (!reached() && !state_.finished) {
      if (interrupted != 0 || Clock::now() > deadline) {
        return fail(ErrorCode::Unavailable, "The agent did not finish within {} s.", demoTimeout.count());
      }
      T3_LET(news, watcher.next(200ms));
      if (news) {
        state_ = std::move(*news);
        transcript_.show(state_);
        for (const WatchedItem& item : state_.items) {
          streamed_ += item.type == core::AssistantMessage::type ? item.text : "";
        }
      }
    }
    if (state_.finished && state_.status != core::ThreadStatus::Completed) {
      return fail(ErrorCode::Internal, "The demo's run ended as {}. {}", nameOf(state_.status),
                  state_.error.value_or(""));
    }
    return {};
  }

  Result<> land() {
    const std::string check = joined(chores, " && ", [](const Chore& chore) { return checkOf(chore); });
    T3_LET(queued, client_.call<ThreadLand>({.threadIds = {threadId_}, .verify = check}));
    T3_LET(landings, followLandings(Context{client_}, queued.landings, Clock::now() + demoTimeout));
    const LandingView& landing = landings.front();
    say(describeLanding(landing));
    return confirm(landing.status == LandingStatus::Landed,
                   fmt::format("the thread's change passed both checks on top of {}, and landed as {:.10}",
                               landing.target.value_or(""), landing.commit.value_or("")));
  }

  Result<> killAndRestart() {
    site_.endDaemon(SIGKILL);
    say("-- Killed the daemon with SIGKILL, in the middle of the reply.");
    T3_LET(pid, site_.startDaemon());
    say(fmt::format("-- Started a new one (pid {}).", pid));
    return {};
  }

  Result<std::int64_t> agentPid() const {
    T3_LET(status, client_.call<ServerStatus>());
    const auto agent =
        std::ranges::find(status.agents, core::ThreadId{threadId_}, &AgentProcessView::threadId);
    return agent == status.agents.end() ? 0 : agent->pid;
  }

  Result<> confirm(bool holds, const std::string& claim) {
    if (!holds) {
      return fail(ErrorCode::Internal, "The demo could not confirm that {}. Please report this as a bug.",
                  claim);
    }
    say(fmt::format("Checked: {}.", claim));
    checks_.push_back(claim);
    return {};
  }

  Result<> confirmResults(const vector<TaskBranch>& tasks) {
    const std::string expected = expectedReply();
    T3_TRY(confirm(streamed_.starts_with(expected + "Woken"),
                   fmt::format("all {} pieces of the reply were shown once, in order", pieces)));
    for (const Chore& chore : chores) {
      const auto task = std::ranges::find(
          tasks, chore.title, [](const TaskBranch& one) -> std::string_view { return one.outline.title; });
      const bool fixes = chore.firstTry != chore.text;
      const std::string written = readFile(site_.repository() / chore.file, 4096).value_or("");
      T3_TRY(confirm(
          task != tasks.end() && task->outline.attempt.status == core::RunStatus::Completed &&
              task->outline.attempt.verification.value_or(core::Verification{}).attempts == (fixes ? 2 : 1) &&
              trim(written) == chore.text,
          fmt::format("{} {}, and its {} is in the repository's own checkout", chore.title,
                      fixes ? "failed its check, fixed the typo" : "passed its check", chore.file)));
    }
    return {};
  }

  DemoSite& site_;
  Client client_;
  std::FILE* stream_;
  Transcript transcript_;
  std::string threadId_;
  RunState state_;
  std::string streamed_;
  Json checks_ = Json::array();
};

/// The claims that were checked.
Result<Json> playDemo(std::FILE* stream) {
  DemoSite site;
  T3_TRY(site.create());
  Demo demo(site, stream);
  T3_TRY(demo.play());
  return demo.checks();
}

Exit runDemo(const Context& context) {
  catchInterruptions();
  const auto checks = playDemo(context.json ? stderr : stdout);
  if (interrupted != 0) {
    return fail(ErrorCode::Unavailable, "The demo was interrupted. It left nothing behind.");
  }
  T3_TRY(checks);
  if (context.json) {
    printJson({{"ok", true}, {"checks", *checks}});
  } else {
    printText(
        "\nAll of it is removed again. With Claude Code or Codex installed, try this in a repository:\n\n"
        "  t3 thread start . \"fix the flaky test\" --verify \"make test\" --land --follow");
  }
  return ExitCode::Success;
}

} // namespace

Commands demoCommands() {
  return {command<runDemo>("demo", "See an agent work in a throwaway repository, through a killed daemon")};
}

} // namespace t3::cli
