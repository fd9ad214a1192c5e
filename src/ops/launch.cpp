#include "launch.hpp"

#include "attachments.hpp"
#include "projects.hpp"
#include "table.hpp"
#include "views.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::ops {
namespace {

using engine::Engine;

Result<core::AgentSetup> chooseSetup(Engine& engine, const core::Project& project, const Launch& launch) {
  const auto providers = engine.providers();
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  T3_LET(selection, providers->choose(launch.model, project.defaultModelSelection
                                                        ? project.defaultModelSelection.optional()
                                                        : defaults.defaultModelSelection));
  // Not every provider allows full access as root.
  const auto usualMode =
      providers->host().isRoot ? core::RuntimeMode::AutoAcceptEdits : core::RuntimeMode::FullAccess;
  core::AgentSetup setup{std::move(selection),
                         launch.runtimeMode.value_or(defaults.defaultRuntimeMode.value_or(usualMode)),
                         launch.interactionMode, project.workspaceRoot};
  T3_TRY(providers->command({.setup = setup}));
  return setup;
}

Task<Result<Launched>> launchAnew(Engine& engine, Launch launch) {
  if (launch.message) {
    T3_CO_TRY(core::checkPrompt(launch.message->text, !launch.message->attachments.empty()));
  }
  if (!launch.title && (!launch.message || trim(launch.message->text).empty())) {
    co_return invalid("title is missing. Give the thread a title or a message.");
  }
  const std::string title = launch.title ? *launch.title : ellipsize(firstLine(launch.message->text), 80);

  Launched launched{.warnings = standingWarnings(engine)};
  PathOwner owner;
  if (launch.projectId) {
    T3_CO_LET(named, projectByPrefix(engine, *launch.projectId));
    owner.root = named.workspaceRoot;
  } else {
    T3_CO_LET(found, co_await ownerOfPath(engine, launch.projectPath.value()));
    owner = std::move(found);
  }
  const auto currentProject = [&] {
    const core::Project* known = projectAt(engine, owner.root);
    return known != nullptr ? *known : newProject(engine, owner.root);
  };
  T3_CO_LET(setup, chooseSetup(engine, currentProject(), launch));
  T3_CO_TRY(co_await engine.catalogues().check(setup.modelSelection));
  if (launch.adoption) {
    launch.strategy = {.type = owner.otherCheckout ? StrategyType::ExistingWorktree : StrategyType::Root,
                       .worktreePath = owner.otherCheckout};
  }
  T3_CO_LET(workspace,
            co_await planWorkspace(engine, currentProject(), launch.strategy, title, launch.baseCheck));
  std::ranges::move(workspace.warnings, std::back_inserter(launched.warnings));
  if (owner.otherCheckout && !workspace.plan && !workspace.worktreePath) {
    launched.warnings.push_back(fmt::format("The thread works in its project's folder, {}.", owner.root));
  }

  // Another launch may have registered the folder meanwhile.
  const core::Project project = currentProject();
  if (!launch.projectId && engine.findProject(project.id) == nullptr) {
    launched.registered = project;
  }
  const core::Thread thread{.id = launch.threadId.value_or(core::ThreadId{randomUuid()}),
                            .projectId = project.id,
                            .title = oneLine(title),
                            .createdBy = launch.origin.createdBy,
                            .creationSource = launch.origin.creationSource,
                            .modelSelection = setup.modelSelection,
                            .runtimeMode = setup.runtimeMode,
                            .interactionMode = setup.interactionMode,
                            .branch = workspace.branch,
                            .worktreePath = workspace.worktreePath};
  engine::Command command{
      .threadId = thread.id, .key = launch.key, .madeUpId = !launch.threadId, .project = launched.registered};
  command.inputs.emplace_back(
      core::CreateThread{thread, std::move(workspace.plan), std::move(workspace.subdirectory), launch.reuse});
  if (launch.message) {
    command.inputs.emplace_back(core::SendMessage{.message = *launch.message});
  }
  if (launch.adoption) {
    command.inputs.emplace_back(std::move(*launch.adoption));
  }
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  if (accepted.repeated) {
    co_return Launched{std::move(accepted)};
  }
  if (launch.generateTitle && launch.message) {
    engine.generateTitle(thread, launch.message->text);
  }
  launched.accepted = std::move(accepted);
  co_return launched;
}

Result<Json> describe(Engine& engine, const Launched& launched) {
  const store::Receipt& receipt = launched.accepted.receipt;
  T3_LET(record, engine.lookup().thread({receipt.subjectId}));
  Json result = {{"threadId", receipt.subjectId},
                 {"link", threadLink(engine.environmentId(), record.thread)},
                 {"projectId", record.thread.projectId.value},
                 {"modelSelection", encode(record.thread.modelSelection)},
                 {"runId", encode(receipt.outcome.runId)},
                 {"status", encode(receipt.outcome.status)},
                 {"warnings", launched.warnings}};
  if (record.control.worktree) {
    result["workspace"] = workspaceView(record, "");
  }
  if (launched.registered) {
    result["registeredProject"] = encode(*launched.registered);
  }
  return result;
}

Reply launchTool(Call& call) {
  Launch launch{
      .projectId = call.get<std::string>("projectId"),
      .projectPath = call.get<std::string>("projectPath"),
      .title = call.get<std::string>("title"),
      .generateTitle = call.flag("generateTitle"),
      .origin = toolOrigin,
      .model = call.get<engine::ModelWish>("modelSelection").value_or(engine::ModelWish{}),
      .runtimeMode = call.get<core::RuntimeMode>("runtimeMode"),
      .interactionMode =
          call.get<core::InteractionMode>("interactionMode").value_or(core::InteractionMode::Default),
      .strategy = call.get<WorkspaceStrategy>("workspaceStrategy"),
      .key = call.key()};
  if (!launch.projectId && !launch.projectPath) {
    co_return fail(ErrorCode::TargetRequired,
                   "projectId is missing. Name the project; t3_project_list shows them.");
  }
  T3_CO_LET(attachments, co_await readAttachments(call.engine, call.arguments));
  if (call.arguments.contains("message") || !attachments.empty()) {
    launch.message = core::Message{{randomUuid()}, call.text("message"), toolOrigin, std::move(attachments)};
  }
  T3_CO_LET(launched, co_await launchThread(call.engine, std::move(launch)));
  co_return describe(call.engine, launched);
}

Json launchArguments() {
  using namespace schema;
  return object(
      {optional("title", text(core::maxTitleCharacters), "The message's first line by default."),
       optional("message", anyText(), "The first prompt. Without one the thread is idle."),
       attachmentsArgument(), projectId(),
       optional("projectPath", text(),
                "Instead of projectId: an absolute path, which is registered if it is in no project."),
       optional("generateTitle", boolean(), "Replace the title later with one that the provider writes."),
       optional("modelSelection", modelSelection(false),
                "The project's default, or else the first ready provider."),
       optional("runtimeMode", choice<core::RuntimeMode>(), "What the agent may do without asking."),
       optional("interactionMode", choice<core::InteractionMode>(),
                "In plan mode the agent proposes and changes nothing."),
       optional("workspaceStrategy", workspaceStrategySchema(), "Where the agent works."),
       clientRequestId()});
}

} // namespace

Task<Result<Launched>> launchThread(Engine& engine, Launch launch) {
  const auto key = launch.key;
  const auto threadId = launch.threadId;
  T3_CO_LET(earlier, co_await engine.recall(key));
  auto launched = earlier ? Launched{*earlier} : co_await launchAnew(engine, std::move(launch));
  if (!launched) {
    // A twin of this call may have won meanwhile, and taken the branch.
    T3_CO_LET(twin, co_await engine.recall(key));
    launched = twin ? Launched{*twin} : std::move(launched);
  }
  if (launched && threadId && launched->accepted.receipt.subjectId != threadId->value) {
    co_return invalid("That key was already used for another thread. Use a new key.");
  }
  co_return launched;
}

Operations launchOperations() {
  return {{"t3_thread_launch", "Makes a thread and starts its first run.", Right::Launch, launchArguments,
           launchTool, Form::Tool, nullptr,
           // A path may register a project.
           [](const Json& arguments) { return !member(arguments, "projectPath").is_null(); }}};
}

} // namespace t3::ops
