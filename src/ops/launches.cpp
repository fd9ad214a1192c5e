// Launching and forking.

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/ops/views.hpp"
#include "t3/workflows/fork.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/messages.hpp"
#include "t3/workflows/output_schema.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::ops {
namespace {

using engine::Engine;

Result<ThreadLaunch::Result> describeLaunch(Engine& engine, const Launched& launched) {
  const store::Receipt& receipt = launched.accepted.receipt;
  T3_LET(record, engine.lookup().thread({receipt.subjectId}));
  return ThreadLaunch::Result{.threadId = record.thread.id,
                              .link = threadLink(engine.environmentId(), record.thread),
                              .projectId = record.thread.projectId,
                              .modelSelection = record.thread.modelSelection,
                              .runId = receipt.outcome.runId,
                              .status = receipt.outcome.status,
                              .warnings = launched.warnings,
                              .workspace =
                                  onlyIf(record.control.worktree.has_value(), workspaceView(record, "")),
                              .registeredProject = launched.registered};
}

/// A new, empty folder, to be registered as a project.
Async<Result<std::string>> makeScratch(Call& call, const ThreadLaunch::Args& args) {
  if (args.projectId || args.projectPath || args.workspaceStrategy || args.pullRequest) {
    co_return invalid(
        "scratch makes a folder of its own. Leave out projectId, workspaceStrategy and pullRequest.");
  }
  const auto key = call.key();
  const Path folder =
      call.engine.layout().scratch() / (key ? toHex(sha256(key->value)).substr(0, 32) : randomUuid());
  T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Chores, {},
                                                [&] { return makePrivateFolder(folder); }));
  co_return folder.string();
}

Reply<ThreadLaunch> launchTool(Call& call, const ThreadLaunch::Args& args) {
  T3_CO_LET(variables, readVariables(call, args.variables));
  Launch launch{.projectId = args.projectId,
                .projectPath = args.projectPath,
                .title = args.title,
                .generateTitle = args.generateTitle,
                .origin = call.origin(),
                .model = toCore(args.modelSelection).value_or(core::ModelRequest{}),
                .runtimeMode = args.runtimeMode,
                .interactionMode = args.interactionMode,
                .sandbox = args.confinement.sandbox,
                .network = args.confinement.network,
                .variables = std::move(variables),
                .check = toCore(args.verify),
                .skipsDefaultCheck = args.noVerify,
                .landing = onlyIf(args.landing.land || args.landing.push,
                                  core::LandingOptions{.push = args.landing.push}),
                .purpose = {.labels = onlyIf(!args.labels.empty(), args.labels), .grant = args.grant},
                .budget = toCore(args.caps, currentTime()),
                .strategy = toCore(args.workspaceStrategy),
                .pullRequest = args.pullRequest,
                .withProjects = args.withProjects,
                .key = call.key(),
                .caller = call.caller,
                .preset = args.preset};
  if (args.pullRequest && !launch.strategy) {
    launch.strategy = WorkspaceStrategy{.type = StrategyType::Worktree};
  }
  if (args.verify && args.noVerify) {
    co_return invalid("verify and noVerify say the opposite. Keep one.");
  }
  if (call.caller.reach && std::exchange(launch.generateTitle, false)) {
    call.warnings.emplace_back("No title is generated, since that runs an agent outside your sandbox.");
  }
  T3_CO_LET(attachments, co_await readAttachments(call.engine, args.attachments));
  T3_CO_LET(outputSchema, co_await readOutputSchema(call.engine, args.outputSchema));
  if (args.message || !attachments.empty()) {
    launch.message = call.message(args.message.value_or(""));
    launch.message->attachments = std::move(attachments);
    launch.outputSchema = std::move(outputSchema);
  } else if (outputSchema) {
    co_return invalid("outputSchema needs a message. Give one, or send both later.");
  } else if (launch.budget && launch.budget->deadline) {
    co_return invalid("deadlineMs is for the work that a message begins. Give a message.");
  }
  if (args.scratch) {
    T3_CO_LET(folder, co_await makeScratch(call, args));
    launch.projectPath = std::move(folder);
    launch.isScratch = true;
  } else if (!launch.projectId && !launch.projectPath) {
    T3_CO_LET(project, call.project());
    launch.projectId = project.id.value;
  }
  const auto scratch = launch.isScratch ? launch.projectPath : std::nullopt;
  const auto launched = co_await launchThread(call.engine, std::move(launch));
  if (std::error_code ignored; !launched && scratch && projectAt(call.engine, *scratch) == nullptr) {
    fs::remove(*scratch, ignored);
  }
  T3_CO_TRY(launched);
  co_return describeLaunch(call.engine, *launched);
}

Result<ThreadTransfer::Result> listTransfers(Reader& reader, const ThreadId& id) {
  T3_LET(record, reader.thread(id));
  std::vector<TransferView> transfers;
  const auto add = [&](const std::string& transferId, const ThreadId& from, const ThreadId& to,
                       bool consumed) {
    if (from == id || to == id) {
      transfers.push_back({transferId, from, to, consumed ? "consumed" : "pending"});
    }
  };
  std::vector<store::ThreadRecord> receivers{record};
  if (const auto& origin = record.thread.forkedFrom) {
    add("fork:" + id.value, origin->threadId, id, record.thread.latestRunStartedAt.has_value());
  }
  if (auto parent = reader.thread(record.thread.lineage.parentThreadId.value_or(ThreadId{}))) {
    receivers.push_back(std::move(*parent));
  }
  for (const auto& [thread, control] : receivers) {
    for (const Transfer& received : control.transfers) {
      add(received.id, received.sourceThreadId, thread.id, !received.text);
    }
  }
  return ThreadTransfer::Result{.transfers = std::move(transfers)};
}

Reply<ThreadTransfer> transfer(Call& call, const ThreadTransfer::Args& args) {
  T3_CO_LET(source, call.threadId());
  if (args.action == TransferAction::Status) {
    co_return listTransfers(call.engine.lookup(), source);
  }
  T3_CO_LET(runId, readSourcePoint(call.engine, source, args.sourcePoint.value_or(SourcePoint{})));
  Fork fork{source,
            args.targetThreadId,
            runId,
            args.title,
            toCore(args.modelSelection).value_or(core::ModelRequest{}),
            call.origin(),
            call.key(),
            call.caller};
  const auto act = args.action == TransferAction::Fork ? forkThread : mergeBack;
  T3_CO_LET(receipt, co_await act(call.engine, std::move(fork)));
  co_return ThreadTransfer::Result{receipt.sequence, receipt.subjectId};
}

} // namespace

Handlers launchHandlers() {
  return {serve<ThreadLaunch, launchTool>(), serve<ThreadTransfer, transfer>()};
}

} // namespace t3::ops
