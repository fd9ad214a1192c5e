#include "rig.hpp"

#include "t3/base/codec.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace t3::core {
namespace {

using namespace std::chrono_literals;

/// Makes inputs of every kind, whether or not they suit the state.
class Dice {
public:
  Dice(unsigned seed, const Rig& rig) : random_(seed), rig_(rig) {}

  unsigned below(std::size_t count) { return static_cast<unsigned>(random_() % count); }

  Input input() {
    const unsigned kind = below(18);
    return kind < 2    ? message()
           : kind < 4  ? command()
           : kind < 6  ? happening()
           : kind < 10 ? AgentSaid{agentEvent()}
           : kind < 13 ? workspaceEvent()
           : kind < 15 ? taskEvent()
           : kind < 17 ? recoveryEvent()
                       : takeoverEvent();
  }

private:
  RunId someRun() {
    const auto& queue = rig_.state.queue;
    return queue.empty() ? rig_.state.thread.latestRunId.value_or(RunId{}) : queue[below(queue.size())].id;
  }

  Input message() {
    SendMessage send = Rig::message(fmt::format("message {}", ++messages_), static_cast<SendMode>(below(4)));
    send.freshContext = below(8) == 0;
    send.cause = below(2) == 0 ? SendCause::Caller : static_cast<SendCause>(below(3));
    if (below(3) == 0) {
      send.message.sender = ThreadId{"parent"};
      send.task = {.id = {std::to_string(messages_)}, .parentThreadId = {"parent"}, .maxTokens = below(1000)};
    }
    return send;
  }

  Input command() {
    const auto& asked = rig_.state.thread.pendingRuntimeRequest;
    const std::array<Input, 12> all{
        Interrupt{.runId = someRun()}, Interrupt{.holdQueue = below(2) == 0}, ResumeQueue{},
        CancelQueued{someRun()}, ReorderQueued{someRun(), someRun()}, StartQueued{someRun()},
        PromoteQueued{someRun()}, Respond{asked ? asked->id : RequestId{}, {Decision::Accept}},
        Configure{.modelSelection = ModelSelection{below(2) == 0 ? "plain" : "steerable"}}, Configure{},
        Organize{Arrangement::Unarchive},
        // Any but Delete, after which the engine lets no command through.
        Organize{static_cast<Arrangement>(below(11)), rig_.context.now + 1h}};
    return all.at(below(all.size()));
  }

  Input takeoverEvent() {
    if (rig_.state.control.takeover) {
      return HandBack{"terminal",
                      {{Role::User, "typed"}, {Role::Assistant, "said"}},
                      0,
                      onlyIf(below(2) == 0, std::string("new"))};
    }
    const auto& conversation = rig_.state.providerThread;
    const bool hasOne = conversation && conversation->nativeThreadRef;
    return TakeOver{{"terminal", "plain", hasOne ? conversation->nativeThreadRef->nativeId : ""}};
  }

  Failure failure() {
    constexpr std::array codes{FailureCode::AgentExited, FailureCode::AgentLost, FailureCode::ResumeFailed};
    return {codes.at(below(codes.size())), "It failed."};
  }

  Input happening() {
    const std::array<Input, 10> all{Tick{},
                                    FlushText{},
                                    Recover{},
                                    DaemonStopping{},
                                    BaseResolved{"main", "abc"},
                                    WorktreeMade{},
                                    WorktreeFailed{"No."},
                                    AgentExited{failure()},
                                    AgentExited{failure()},
                                    AgentSaid{AgentFailed{failure()}}};
    return all.at(below(all.size()));
  }

  Input workspaceEvent() {
    const auto& orders = rig_.state.control.checkpointOrders;
    const CheckpointTaken taken{orders.empty() ? 0 : orders.front().turn};
    const std::array<Input, 12> all{
        taken,
        taken,
        taken,
        WorktreeMade{},
        WorktreePopulated{std::vector<Script>(below(3))},
        WorktreePopulated{},
        JobOutput{"text"},
        JobEnded{"exited", below(2), below(4) == 0},
        RestoreWorktree{},
        StopIdleAgent{},
        MoveToWorktree{{.path = "/tree"}, {.graceMs = below(1000)}},
        MoveToWorktree{{.path = "/tree"}, {.continuation = Message{{"go on"}, "go on"}}}};
    return all.at(below(all.size()));
  }

  Input taskEvent() {
    const Control& control = rig_.state.control;
    const TaskId child = control.children.empty() ? TaskId{} : control.children.front().taskId;
    const std::array<Input, 8> all{
        TaskOpened{{.id = {fmt::format("child {}", ++messages_)}}},
        TaskEnded{{.id = child, .status = RunStatus::Completed}},
        TaskEnded{{.id = child, .status = RunStatus::Failed}},
        TaskAsked{{child, true}},
        CancelChild{child},
        Acknowledge{child, true},
        JobEnded{"exited", below(2)},
        StopTask{control.task ? control.task->id : TaskId{}, {FailureCode::Stopped, "Stopped."}}};
    return all.at(below(all.size()));
  }

  Input recoveryEvent() {
    const TurnEnded limited{TurnOutcome::Failed,
                            Failure{FailureCode::UsageLimit, "Limit.", rig_.context.now + 1ms}};
    const auto& asked = rig_.state.thread.pendingRuntimeRequest;
    const std::array<Input, 8> all{AgentSaid{limited},
                                   AgentSaid{AgentFailed{*limited.failure}},
                                   ResumeAfterLimit{},
                                   ResumeAfterLimit{},
                                   ChooseLimitRecovery{below(2) == 0, below(2) == 0},
                                   AgentExited{{FailureCode::AgentLost, "Gone."}, below(3) == 0},
                                   AskSecret{{fmt::format("secret {}", ++messages_)}},
                                   ExpireSecret{asked ? asked->id : RequestId{}}};
    return all.at(below(all.size()));
  }

  AgentEvent agentEvent() {
    const std::string key = std::to_string(below(2));
    const std::array<AgentEvent, 17> all{
        PromptSettled{std::nullopt, static_cast<PromptFate>(below(3))},
        UsageAdded{Usage{below(100)}},
        TurnBegan{},
        BackgroundChanged{std::vector<BackgroundTask>(below(2))},
        ItemUpdated{.key = key, .detail = Subagent{}, .background = true},
        AgentReady{},
        AgentReady{},
        AgentReady{},
        SessionBound{key},
        ModelReported{key},
        TextDelta{key, static_cast<TextKind>(below(3)), "text"},
        TextEnded{key},
        ItemUpdated{key, static_cast<ItemStatus>(below(5)), CommandExecution{"ls"}},
        RequestOpened{key},
        RequestWithdrawn{key},
        TurnEnded{},
        TurnEnded{static_cast<TurnOutcome>(below(3)), std::nullopt, Usage{below(100)}}};
    return all.at(below(all.size()));
  }

  std::mt19937 random_;
  const Rig& rig_;
  int messages_ = 0;
};

void checkMessages(const Rig& rig, const std::vector<std::string>& accepted) {
  std::multiset<std::string> visible;
  for (const auto& [ordinal, item] : rig.items) {
    // One that is cancelled went back to the queue.
    if (item.is<UserMessage>() && item.status != ItemStatus::Cancelled) {
      visible.insert(item.text);
    }
  }
  for (const auto& [id, run] : rig.runs) {
    if (run.message && !run.firstItem) {
      visible.insert(run.message->text);
    }
  }
  for (const std::string& text : accepted) {
    CAPTURE(text);
    REQUIRE(visible.count(text) == 1);
    const auto isReturned = [&](const auto& entry) {
      return entry.second.text == text && entry.second.status == ItemStatus::Cancelled;
    };
    REQUIRE(std::ranges::count(rig.prompts, text) <= 1 + std::ranges::count_if(rig.items, isReturned));
  }
  for (const auto& [id, run] : rig.runs) {
    if (run.status == RunStatus::Completed && rig.state.control.check && !run.awaitsTasks) {
      REQUIRE((run.verification && run.verification->status == Verdict::Passed));
    }
    if (run.status == RunStatus::Completed && !run.selfStarted &&
        run.userMessageId.value.starts_with("message ")) {
      // Messages that were not taken come ahead of it.
      const std::string& text = run.userMessageId.value;
      REQUIRE(std::ranges::count_if(rig.prompts, [&](const std::string& prompt) {
                return prompt == text || prompt.ends_with("\n" + text);
              }) == 1);
    }
  }
}

TEST_CASE("Whatever happens, the rig's checks hold, Stop works and no message is lost or doubled") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  Rig rig(seed % 3 == 0 ? std::optional(WorktreePlan{.path = "/tree"}) : std::nullopt);
  rig.skipsCheckpoints = seed % 4 == 0;
  if (seed % 3 == 1) {
    rig.give(
        CreateThread{.thread = rig.state.thread, .reuse = true, .check = Check{.approved = seed % 2 == 0}});
  }
  rig.context.automaticTurns = 3;
  rig.context.continuesAfterRestart = seed % 5 != 0;
  rig.context.resumesAfterLimit = seed % 2 == 0;
  rig.context.fallback = [seed](const std::vector<std::string>& exhausted) {
    return seed % 7 < 2 && exhausted.size() == 1 ? std::optional(ModelSelection{"spare"}) : std::nullopt;
  };
  Dice dice(seed, rig);
  std::vector<std::string> accepted;
  for (int step = 0; step < 120; ++step) {
    rig.context.now += dice.below(20) == 0 ? 11min : Duration(dice.below(500));
    rig.context.placeFree = dice.below(6) != 0;
    rig.context.online = dice.below(20) != 0;
    Input input = dice.input();
    const std::string kind = input.visit([](const auto& held) { return typeid(held).name(); });
    CAPTURE(step, kind);
    const auto outcome = rig.attempt(input);
    if (outcome && outcome->messageId) {
      accepted.push_back(outcome->messageId->value);
    }
  }
  rig.skipsCheckpoints = true;
  rig.give(WorktreeFailed{"No."});
  rig.give(Interrupt{.holdQueue = true});
  rig.wait(interruptGrace);
  if (rig.state.control.takeover) {
    rig.give(HandBack{"terminal"});
  }
  if (const auto& job = rig.state.control.job) {
    REQUIRE_FALSE(job->deadline);
    rig.give(JobEnded{"was killed"});
  }
  if (rig.state.control.agent) {
    REQUIRE(rig.state.control.agent->phase == AgentPhase::Stopping);
    rig.exit();
  }
  INFO(dumpJson(encode(rig.state.control)));
  REQUIRE_FALSE(rig.state.isActive());
  for (const auto& [id, task] : rig.tasks) {
    REQUIRE(task.completedAt);
  }
  checkMessages(rig, accepted);
}

} // namespace
} // namespace t3::core
