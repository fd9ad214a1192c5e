#include "../output.hpp"
#include "../run_display.hpp"
#include "commands.hpp"
#include "demo_site.hpp"

#include "t3/base/text.hpp"

#include <csignal>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;

constexpr int pieces = 40;
constexpr int pauseMs = 75;
/// About a quarter of the reply.
constexpr std::size_t bytesBeforeKill = 24;
constexpr std::string_view fileName = "hello.txt";
constexpr std::string_view fileText = "Hello from the scripted agent.";
constexpr auto patience = 60s;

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

class Demo {
public:
  Demo(DemoSite& site, std::FILE* stream)
      : site_(site), context_{.layout = site.layout(), .noStart = true}, stream_(stream),
        transcript_(stream) {}

  Result<> play() {
    T3_TRY(launch());
    RunWatcher watcher(context_, {.threadId = threadId_}, true);
    T3_TRY(watchUntil(watcher, [this] { return streamed_.size() >= bytesBeforeKill; }));
    const bool midReply = !state_.finished;
    T3_LET(agentBefore, agentPid());
    T3_TRY(killAndRestart());
    T3_TRY(watchUntil(watcher, [this] { return state_.finished; }));
    T3_LET(agentAfter, agentPid());
    say("");
    T3_TRY(confirm(
        midReply && agentBefore != 0 && agentAfter == agentBefore,
        fmt::format("the same agent process (pid {}) worked before and after the kill", agentBefore)));
    return confirmResults();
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
    say("The scripted agent, which needs no account, will write a file in a new worktree and count.");
    say("");
    const Json arguments{
        {"projectPath", site_.repository().string()},
        {"title", "Demo"},
        {"message", fmt::format("@@write {} {}\n@@stream {} {}", fileName, fileText, pieces, pauseMs)},
        {"modelSelection", {{"instanceId", "scripted"}}},
        {"runtimeMode", "auto-accept-edits"},
        {"workspaceStrategy", {{"type", "worktree"}, {"baseRef", "main"}, {"startFromOrigin", false}}}};
    T3_LET(launched, context_.call("t3_thread_launch", arguments, WithoutDaemon::Refuse));
    threadId_ = textAt(launched, "threadId");
    return {};
  }

  Result<> watchUntil(RunWatcher& watcher, const std::function<bool()>& reached) {
    const auto deadline = Clock::now() + patience;
    while (!reached() && !state_.finished) {
      if (interrupted != 0 || Clock::now() > deadline) {
        return fail(ErrorCode::Unavailable, "The agent did not finish within {} s.", patience.count());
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
    if (state_.finished && state_.status != "completed") {
      return fail(ErrorCode::Internal, "The demo's run ended as {}. {}", state_.status,
                  state_.error.value_or(""));
    }
    return {};
  }

  Result<> killAndRestart() {
    site_.endDaemon(SIGKILL);
    say("-- Killed the daemon with SIGKILL, in the middle of the reply.");
    T3_LET(pid, site_.startDaemon());
    say(fmt::format("-- Started a new one (pid {}).", pid));
    return {};
  }

  Result<std::int64_t> agentPid() const {
    T3_LET(status, context_.call("server_status", Json::object(), WithoutDaemon::Refuse));
    const Json& agents = arrayAt(status, "agents");
    return agents.empty() ? 0 : integerAt(agents[0], "pid").value_or(0);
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

  Result<> confirmResults() {
    T3_LET(read, context_.call("t3_thread_read", {{"threadId", threadId_}}, WithoutDaemon::Refuse));
    T3_TRY(confirm(integerAt(member(read, "thread"), "runCount") == 1, "the task completed as one run"));
    const std::string expected = expectedReply();
    T3_TRY(confirm(trim(streamed_) == trim(expected) && trim(state_.reply.value_or("")) == trim(expected),
                   fmt::format("all {} pieces of the reply were shown and stored once, in order", pieces)));
    const std::string written =
        readFile(Path(textAt(state_.workspace, "path")) / fileName, 4096).value_or("");
    return confirm(trim(written) == fileText && !pathExists(site_.repository() / fileName),
                   fmt::format("{} is in the worktree, and not in the main checkout", fileName));
  }

  DemoSite& site_;
  Context context_;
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

Result<ExitCode> runDemo(const Context& context) {
  catchInterruptions();
  const auto checks = playDemo(context.json ? stderr : stdout);
  if (interrupted != 0) {
    return fail(ErrorCode::Unavailable, "The demo was interrupted. It left nothing behind.");
  }
  if (!checks) {
    return std::unexpected(checks.error());
  }
  if (context.json) {
    printJson({{"ok", true}, {"checks", *checks}});
  } else {
    printText(
        "\nAll of it is removed again. With Claude Code or Codex installed, try this in a repository:\n\n"
        "  t3 thread start . \"fix the flaky test\" --new-worktree --follow");
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> demoCommand(Parser& parser) {
  return parser.run(runDemo);
}

} // namespace t3::cli
