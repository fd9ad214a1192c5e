
#include "t3/contract/messages.hpp"

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/ops/views.hpp"
#include "t3/workflows/delegation.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/messages.hpp"
#include "t3/workflows/output_schema.hpp"
#include "t3/workflows/review.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::ops {
namespace {

Reply<ThreadSend> send(Call& call, const ThreadSend::Args& args) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(attachments, co_await readAttachments(call.engine, args.attachments));
  Configure change{.runtimeMode = args.runtimeMode, .interactionMode = args.interactionMode};
  if (const auto request = toCore(args.modelSelection)) {
    T3_CO_LET(before, call.engine.lookup().thread(id));
    T3_CO_LET(selection, call.engine.providers()->choose(*request, before.thread.modelSelection));
    change.modelSelection = std::move(selection);
  }
  if (change.modelSelection || change.runtimeMode || change.interactionMode) {
    T3_CO_TRY(co_await checkConfiguration(call.engine, id, change));
  }
  T3_CO_LET(outputSchema, co_await readOutputSchema(call.engine, args.outputSchema));
  T3_CO_LET(target, currentThread(call.engine, id));
  // What a person has set for a thread is its ceiling too, even for a freer caller.
  if (auth::Caller asTarget{.ceiling = powersOf(target.thread)}; call.caller.ceiling) {
    T3_CO_TRY(checkWithin({change.runtimeMode.value_or(target.thread.runtimeMode),
                           change.interactionMode.value_or(target.thread.interactionMode),
                           target.thread.sandbox, target.thread.network},
                          asTarget));
  }
  engine::Command command = call.command(id);
  T3_CO_TRY(args.verify ? addCheckChange(call, *args.verify, command) : Result<>());
  if (change.runtimeMode || change.interactionMode) {
    command.inputs.emplace_back(
        Configure{.runtimeMode = change.runtimeMode, .interactionMode = change.interactionMode});
  }
  SendMessage send{.message = call.message(args.message),
                   .mode = args.mode,
                   .modelSelection = std::move(change.modelSelection),
                   .freshContext = args.freshContext,
                   .outputSchema = outputSchema};
  send.message.attachments = std::move(attachments);
  if (isDelegated(target.thread) && target.thread.lineage.parentThreadId.optional() == call.caller.threadId) {
    send.task = {.id = {randomUuid()}, .parentThreadId = *call.caller.threadId, .outputSchema = outputSchema};
    command.guard = [&call, rights = std::move(command.guard)](const ThreadState& child) -> Result<> {
      T3_TRY(rights(child));
      return child.control.task ? Result<>() : checkRoom(call.engine, *call.caller.threadId, {});
    };
  }
  command.inputs.emplace_back(std::move(send));
  T3_CO_LET(accepted, co_await call.engine.dispatch(std::move(command)));
  const store::Receipt& receipt = accepted.receipt;
  T3_CO_LET(record, call.engine.lookup().thread({receipt.subjectId}));
  const Outcome& outcome = receipt.outcome;
  if (record.thread.attachedAt) {
    call.warnings.emplace_back("The thread is attached in a terminal. The message waits until that is left.");
  }
  co_return ThreadSend::Result{.threadId = record.thread.id,
                               .link = threadLink(call.engine.environmentId(), record.thread),
                               .messageId = outcome.messageId.value(),
                               .runId = outcome.runId.value(),
                               .delivery = outcome.delivery.value(),
                               .status = outcome.status.value(),
                               .taskId = outcome.taskId,
                               .warnings = standingWarnings(call.engine)};
}

Reply<ThreadInterrupt> interrupt(Call& call, const ThreadInterrupt::Args& args) {
  const bool stops = args.stop;
  const auto named = stops ? std::nullopt : args.runId;
  T3_CO_LET(threadId, call.threadId());
  if (named) {
    T3_CO_TRY(call.engine.lookup().run(threadId, *named));
  }
  T3_CO_TRY(stops ? checkMayStopTasks(call.engine, call.caller, threadId) : Result<>());
  T3_CO_LET(before, call.engine.lookup().thread(threadId));
  T3_CO_LET(receipt, co_await call.dispatch(Interrupt{named, args.reason, stops, !call.caller.threadId}));
  const Outcome& outcome = receipt.outcome;
  std::string_view status = !outcome.status               ? "no_active_run"
                            : isTerminal(*outcome.status) ? nameOf(*outcome.status)
                                                          : "interrupt_requested";
  if (named && !outcome.status) {
    T3_CO_LET(ended, call.engine.lookup().run(threadId, *named));
    status = nameOf(ended.status);
  }
  ThreadInterrupt::Result result{threadId, named ? named : outcome.runId, std::string(status)};
  if (stops && !outcome.status && before.control.agent) {
    result.endedIdleAgent = true;
    const auto isGone = [](const ThreadState& state) {
      return !state.control.agent || state.control.agent->phase != AgentPhase::Stopping;
    };
    T3_CO_TRY(co_await engine::awaitThread(call.engine, threadId, isGone, std::chrono::seconds(5)));
  }
  co_return result;
}

QueuedMessage queuedView(const Run& run, std::size_t characters) {
  const std::string_view whole = run.message ? std::string_view(run.message->text) : "";
  const std::string_view shown = firstCharacters(whole, characters);
  return {run.id, std::string(shown), shown.size() < whole.size(), run.queueHeld};
}

Reply<ThreadQueue> readQueue(Call& call, const ThreadQueue::Args& args) {
  T3_CO_LET(threadId, call.threadId());
  T3_CO_LET(runs,
            co_await call.engine.read([&](store::Reader& reader) { return reader.openRuns(threadId); }));
  std::erase_if(runs, [](const Run& run) { return run.status != RunStatus::Queued; });
  if (args.action == QueueAction::Read) {
    T3_CO_LET(id, need(args.queuedRunId, "queuedRunId"));
    if (const auto found = std::ranges::find(runs, id, &Run::id); found != runs.end()) {
      co_return ThreadQueue::Result{.message = queuedView(*found, 16'000)};
    }
    co_return fail(ErrorCode::RunNotFound,
                   "Run {} is not in the thread's queue. It may have started or ended.", id.value);
  }
  std::vector<QueuedMessage> items;
  std::int64_t next = args.cursor.value_or(0);
  for (; next < std::ssize(runs) && std::ssize(items) < args.limit; ++next) {
    items.push_back(queuedView(runs[static_cast<std::size_t>(next)], 1000));
  }
  co_return ThreadQueue::Result{.items = std::move(items),
                                .nextCursor = Nullable(onlyIf(next < std::ssize(runs), next))};
}

Result<Input> queueInput(const Call& call, const ThreadQueue::Args& args) {
  const QueueAction action = args.action;
  if (action == QueueAction::Resume) {
    return ResumeQueue{!call.caller.threadId};
  }
  T3_LET(id, need(args.queuedRunId, "queuedRunId"));
  if (action == QueueAction::Edit) {
    T3_LET(text, need(args.text, "text"));
    return EditQueued{id, std::move(text)};
  }
  if (action == QueueAction::Reorder) {
    return ReorderQueued{id, args.beforeRunId};
  }
  return action == QueueAction::Cancel ? Input(CancelQueued{id}) : PromoteQueued{id, args.targetRunId};
}

Reply<ThreadQueue> queue(Call& call, const ThreadQueue::Args& args) {
  if (!ThreadQueue::writes(args)) {
    co_return co_await readQueue(call, args);
  }
  T3_CO_LET(input, queueInput(call, args));
  T3_CO_LET(receipt, co_await call.dispatch(std::move(input)));
  co_return ThreadQueue::Result{receipt.sequence};
}

Reply<AttachmentUpload> upload(Call& call, const AttachmentUpload::Args& args) {
  const std::uint64_t quota = call.engine.settings()->limits.attachmentBytes;
  T3_CO_LET(stored, co_await call.engine.loop().offload(
                        engine::Pool::Chores, "attachments", [&]() -> Result<core::Attachment> {
                          const auto bytes = fromBase64(args.dataBase64);
                          if (!bytes) {
                            return invalid("dataBase64 is not base64. Encode the file, without line breaks.");
                          }
                          T3_TRY(engine::checkAttachmentRoom(call.engine.layout(), bytes->size(), quota));
                          return engine::storeAttachment(call.engine.layout(), args.name, *bytes);
                        }));
  co_return std::move(stored);
}

} // namespace

Handlers messageHandlers() {
  return {serve<ThreadSend, send>(), serve<AttachmentUpload, upload>(), serve<ThreadInterrupt, interrupt>(),
          serve<ThreadQueue, queue>()};
}

} // namespace t3::ops
