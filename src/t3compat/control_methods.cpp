// Methods of later clients that are each one of t3d's operations under another name.

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(ThreadAndRun, (ThreadId, threadId, anId) (optional<RunId>, runId, anId));

struct ForceStop : JsonMethod<ThreadAndRun> {
  static constexpr Spec spec = method("orchestration.forceStopThread", "Stops a thread.", Right::Operate);
};

struct CancelSetup : JsonMethod<ThreadAndRun> {
  static constexpr Spec spec =
      method("worktreeSetup.cancel", "Stops a thread that is preparing.", Right::Operate);
};

struct ShareWithGuest : JsonMethod<ThreadAndRun> {
  static constexpr Spec spec = method("guestShare.create", "Makes a guest link.", Right::Operate);
};

T3_RECORD(SecretAnswer, (ThreadId, threadId, anId) (string, turnItemId, trimmed()) (Json, answer, anyObject));

struct AnswerSecret : JsonMethod<SecretAnswer> {
  static constexpr Spec spec = method("secrets.answerRequest", "Gives or declines a secret.", Right::Operate);
};

T3_RECORD(NewProjectName, (string, name, trimmed(200)));

struct CreateNewProject : JsonMethod<NewProjectName> {
  static constexpr Spec spec =
      method("projects.createNew", "Makes a project in a new repository.", Right::Operate);
};

struct EnsureScratch : JsonMethod<Nothing> {
  static constexpr Spec spec =
      method("projects.ensureScratch", "Gives a project for threads that need none.", Right::Operate);
};

// A stop ends the agent's whole tree if the agent does not obey, so there is no stronger one.
Reply<ForceStop> forceStop(Call& call, const ThreadAndRun& args) {
  T3_CO_LET(record, call.engine.lookup().thread(args.threadId));
  if (args.runId && record.thread.activeRunId.value_or(*args.runId) != *args.runId) {
    co_return invalid("Another turn has started, so nothing was stopped.");
  }
  T3_CO_TRY(co_await call.dispatch(args.threadId, Interrupt{.holdQueue = true}));
  Json result = objectWith("outcome", "releasing");
  result["sharedWithThreadIds"] = Json::array();
  co_return result;
}

Reply<CancelSetup> cancelSetup(Call& call, const ThreadAndRun& args) {
  const ThreadState* state = call.engine.liveThread(args.threadId);
  const bool isPreparing = state != nullptr && state->control.preparing;
  if (isPreparing) {
    T3_CO_TRY(co_await call.dispatch(args.threadId, Interrupt{.holdQueue = true}));
  }
  co_return objectWith("cancelled", isPreparing);
}

Reply<ShareWithGuest> shareWithGuest(Call& call, const ThreadAndRun& args) {
  T3_CO_LET(made,
            co_await OperationCaller(call).run("thread_share", objectWith("threadId", args.threadId.value)));
  const std::string& url = textAt(made, "url");
  Json result = parseJson(R"({"share":{"historyStartRunOrdinal":0,"guestName":null,"messages":[]}})").value();
  result["url"] = url;
  result["share"]["id"] = derivedId(url);
  result["share"]["host"] = config::hostOf(url.substr(0, url.rfind('/')));
  result["share"]["createdAt"] = formatTime(currentTime());
  result["share"]["expiresAt"] = made["expiresAt"];
  co_return result;
}

Reply<AnswerSecret> answerSecret(Call& call, const SecretAnswer& args) {
  T3_CO_LET(item, call.engine.lookup().item(args.threadId,
                                            ordinalOfItem(args.threadId, args.turnItemId).value_or(-1)));
  const auto* asked = item ? std::get_if<UserInputRequest>(&item->detail) : nullptr;
  const std::string& type = textAt(args.answer, "type");
  if (asked == nullptr || !asked->secret || (type != "save" && type != "decline")) {
    co_return invalid("That item asks for no secret, or the answer is neither save nor decline.");
  }
  Json order = objectWith("id", asked->requestId.value);
  order["action"] = type == "save" ? "answer" : "deny";
  for (const std::string& field : type == "save" ? asked->secret->fields : std::vector<std::string>()) {
    const bool hasValues = args.answer.contains("values");
    order["answers"].push_back(hasValues ? textAt(args.answer["values"], field)
                                         : textAt(args.answer, "secret"));
    if (!hasValues) {
      break;
    }
  }
  T3_CO_TRY(co_await OperationCaller(call).run("inbox_respond", std::move(order)));
  co_return Json();
}

Reply<CreateNewProject> createNewProject(Call& call, const NewProjectName& args) {
  T3_CO_LET(project, co_await OperationCaller(call).run("t3_project_create", objectWith("title", args.name)));
  project["projectId"] = textAt(project, "id");
  co_return std::move(project);
}

Reply<EnsureScratch> ensureScratch(Call& call) {
  const std::string root = realPath(call.engine.layout().scratch() / "shared").string();
  if (const Project* known = projectAt(call.engine, root)) {
    co_return objectWith("projectId", known->id.value);
  }
  ProjectChange folder{.title = "No project", .workspaceRoot = root, .createWorkspaceRootIfMissing = true};
  T3_CO_LET(project, co_await createProject(call.engine, std::nullopt, std::move(folder), std::nullopt));
  co_return objectWith("projectId", project.id.value);
}

} // namespace

Handlers controlMethods() {
  return {serve<ForceStop, forceStop>(),
          serve<CancelSetup, cancelSetup>(),
          serve<ShareWithGuest, shareWithGuest>(),
          serve<AnswerSecret, answerSecret>(),
          serve<CreateNewProject, createNewProject>(),
          serve<EnsureScratch, ensureScratch>()};
}

} // namespace t3::t3compat
