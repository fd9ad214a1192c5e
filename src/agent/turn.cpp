#include "turn.hpp"

#include "script.hpp"
#include "subagents.hpp"
#include "tools.hpp"

#include "t3/base/text.hpp"
#include "t3/base/time.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <csignal>

namespace t3::agent {
namespace {

/// An unpaced stream is sent, and a cancel looked for, after this much.
constexpr std::size_t streamBatchBytes = 32U << 10U;
constexpr double defaultLimitSeconds = 3600;
constexpr double dollarsPerInputToken = 1e-6;
constexpr double dollarsPerOutputToken = 1e-5;
constexpr int windowMinutes = 300;
constexpr double maxWaitSeconds = 1e9;

Clock::duration secondsOf(double count) {
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(std::min(count, maxWaitSeconds)));
}

std::string timeAfter(double seconds) {
  return formatTime(currentTime() + std::chrono::duration_cast<Duration>(secondsOf(seconds)));
}

/// A step that starts with "+" is done, and one with ">" is in progress.
Json todoUpdate(std::string_view steps) {
  Json entries = Json::array();
  for (const std::string_view step : splitAtBars(steps)) {
    const bool marked = step.starts_with('+') || step.starts_with('>');
    const char* markedStatus = step.starts_with('+') ? "completed" : "in_progress";
    entries.push_back({{"content", trim(step.substr(marked ? 1 : 0))},
                       {"priority", "medium"},
                       {"status", marked ? markedStatus : "pending"}});
  }
  return {{"sessionUpdate", "plan"}, {"entries", std::move(entries)}};
}

class Turn {
public:
  Turn(Agent& agent, Session& session) : agent_(agent), session_(session) {}

  Answer run(std::string_view prompt) {
    auto script = parseScript(prompt);
    if (script && script->empty()) {
      script = reactionsTo(prompt, session_.reactions);
    }
    if (!script) {
      say("SCRIPT ERROR: " + script.error().message);
    } else if (script->empty()) {
      say("This is the scripted agent, not a model: it only follows directives such as \"@@say hello\".");
    } else {
      follow(*script);
    }
    account();
    if (refusal_) {
      return std::unexpected(*refusal_);
    }
    return Json{{"stopReason", agent_.cancelled() ? "cancelled" : "end_turn"},
                {"usage",
                 {{"inputTokens", inputTokens_},
                  {"outputTokens", outputTokens_},
                  {"totalTokens", inputTokens_ + outputTokens_}}}};
  }

private:
  void follow(const std::vector<Directive>& script) {
    for (const Directive& directive : script) {
      if (directive.verb == Verb::On) {
        break;
      }
      perform(directive);
      if (refusal_ || agent_.cancelled() || directive.verb == Verb::Empty) {
        return;
      }
    }
    if (closingWords_) {
      say(*std::exchange(closingWords_, std::nullopt));
    }
  }

  void perform(const Directive& directive) {
    const std::string& argument = directive.argument;
    switch (directive.verb) {
    case Verb::Say:
      return say(withLineEnds(argument));
    case Verb::Stream:
      return stream(static_cast<std::int64_t>(directive.number(0)), directive.number(1) / 1000);
    case Verb::Think:
      return sendUpdate(agent_, session_, textChunk("agent_thought_chunk", argument));
    case Verb::Sleep:
      agent_.waitUntil(Clock::now() + secondsOf(directive.number(0)));
      return;
    case Verb::Shell:
      return keepResult(runShell(agent_, session_, argument));
    case Verb::Write:
      return keepResult(writeFile(agent_, session_, argument));
    case Verb::Ask:
      return keepResult(askQuestion(agent_, session_, argument));
    case Verb::Echo:
      return say(session_.lastResult);
    case Verb::Seen:
      return say(session_.history.contains(argument) ? "SEEN" : "UNSEEN");
    case Verb::Limit:
      return hitLimit(directive.number(0, defaultLimitSeconds));
    case Verb::Error:
      return failWith(static_cast<int>(directive.number(0, 500)));
    case Verb::Usage:
      inputTokens_ = static_cast<std::int64_t>(directive.number(0));
      outputTokens_ = static_cast<std::int64_t>(directive.number(1));
      return;
    case Verb::Crash:
      return crash(static_cast<int>(directive.number(0, 1)));
    case Verb::Hang:
      return hang();
    case Verb::Info:
      return say(dumpJson({{"model", nameOf(session_.model)},
                           {"effort", nameOf(session_.effort)},
                           {"prompts", session_.totals.prompts},
                           {"images", session_.totals.images}}));
    case Verb::Plan:
      return propose(withLineEnds(argument));
    case Verb::Todo:
      return sendUpdate(agent_, session_, todoUpdate(argument));
    case Verb::Subagent:
      return keepResult(runSubagent(agent_, session_, argument));
    case Verb::Background:
      return keepResult(startJob(agent_, session_, Clock::now() + secondsOf(directive.number(0)), argument));
    case Verb::Window:
      return reportWindow(directive.number(0), directive.number(1, defaultLimitSeconds));
    case Verb::Mcp:
      return callTool(argument);
    case Verb::On:
    case Verb::Empty:
      return;
    }
  }

  void account() {
    if (!refusal_) {
      session_.totals.tokens += inputTokens_ + outputTokens_;
      session_.totals.costUsd += static_cast<double>(inputTokens_) * dollarsPerInputToken +
                                 static_cast<double>(outputTokens_) * dollarsPerOutputToken;
      sendUpdate(agent_, session_, session_.usageUpdate());
    }
    session_.record(Role::Reply, std::move(reply_));
  }

  void reportWindow(double percent, double secondsLeft) {
    Json update = session_.usageUpdate();
    update["_meta"]["usageWindows"].push_back({{"id", "five_hour"},
                                               {"usedPercent", percent},
                                               {"durationMinutes", windowMinutes},
                                               {"resetsAt", timeAfter(secondsLeft)}});
    sendUpdate(agent_, session_, std::move(update));
  }

  void propose(const std::string& plan) {
    if (!agent_.clientShowsPlans()) {
      return say(plan);
    }
    sendUpdate(agent_, session_,
               {{"sessionUpdate", "plan_update"},
                {"plan", {{"type", "markdown"}, {"planId", "plan"}, {"content", plan}}}});
    noteSaid(plan);
  }

  void noteSaid(std::string_view text) {
    session_.remember(text);
    if (reply_.size() < maxRecordBytes) {
      reply_ += text;
    }
    closingWords_.reset();
  }

  void say(std::string_view text) {
    sendUpdate(agent_, session_, textChunk("agent_message_chunk", text));
    noteSaid(text);
  }

  // Benchmarks run this, so its lines are pasted together and written in batches.
  void stream(std::int64_t count, double secondsApart) {
    const std::string head =
        fmt::format(R"({{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":{},)"
                    R"("update":{{"sessionUpdate":"agent_message_chunk",)"
                    R"("content":{{"type":"text","text":")",
                    dumpJson(session_.id));
    std::string& queue = agent_.channel().queue();
    const auto start = Clock::now();
    for (std::int64_t index = 0; index < count && !agent_.cancelled(); ++index) {
      const std::string text = std::to_string(index) + ' ';
      queue.append(head).append(text).append("\"}}}}\n");
      noteSaid(text);
      if (secondsApart > 0 || queue.size() >= streamBatchBytes) {
        agent_.waitUntil(start + secondsOf(secondsApart * static_cast<double>(index + 1)));
      }
    }
  }

  void callTool(std::string_view argument) {
    McpCall call;
    call.server = takeWord(argument);
    call.tool = takeWord(argument);
    call.arguments = parseJson(session_.withResults(argument)).value_or(Json::object());
    keepResult(runMcpTool(agent_, session_, call), call.key());
  }

  void keepResult(std::string result, std::optional<std::string> key = {}) {
    session_.remember("\n" + result + "\n");
    session_.record(Role::Result, result, std::move(key));
    closingWords_ = "RESULT: " + result;
    session_.lastResult = std::move(result);
  }

  void hitLimit(double seconds) {
    refusal_ = {rpc_codes::internalError, "The scripted usage limit is reached.", timeAfter(seconds)};
  }

  void failWith(int status) {
    refusal_ = {status == 401 ? Refusal::authenticationRequired : rpc_codes::internalError,
                fmt::format("Scripted error {}.", status)};
  }

  [[noreturn]] void crash(int code) {
    agent_.channel().flush();
    std::ignore = writeAll(STDERR_FILENO, "The scripted agent crashes, as its prompt says.\n");
    _exit(code);
  }

  [[noreturn]] void hang() {
    // Before the flush, so that whoever has seen the earlier output can count on it.
    std::signal(SIGTERM, SIG_IGN);
    agent_.channel().flush();
    while (true) {
      pause();
    }
  }

  Agent& agent_;
  Session& session_;
  /// What to say at the end, unless the script has said something since its last tool call.
  std::optional<std::string> closingWords_ = "OK";
  /// The start of what it has said.
  std::string reply_;
  std::optional<Refusal> refusal_;
  std::int64_t inputTokens_ = 100;
  std::int64_t outputTokens_ = 10;
};

} // namespace

Answer runTurn(Agent& agent, Session& session, std::string_view prompt) {
  return Turn(agent, session).run(prompt);
}

} // namespace t3::agent
