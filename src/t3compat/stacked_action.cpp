// Branch, commit, push and pull request in one go. In a thread's own worktree they are that thread's
// operations.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/switching.hpp"
#include "t3/ops/checkouts.hpp"
#include "t3/workflows/folder_git.hpp"

namespace t3::t3compat {
namespace {

enum class StackedKind { Commit, Push, CreatePr, CommitPush, CommitPushPr };
T3_ENUM_NAMES(StackedKind, "commit", "push", "create_pr", "commit_push", "commit_push_pr")

enum class Phase { Branch, Commit, Push, Pr };
T3_ENUM_NAMES(Phase, "branch", "commit", "push", "pr")

T3_RECORD(StackedOrder,
  (string, actionId, trimmed(4096)) (string, cwd, trimmed()) (StackedKind, action)
  (optional<string>, commitMessage, trimmed(10'000)) (bool, featureBranch) (optional<vector<string>>, filePaths));

struct RunStackedAction : JsonMethod<StackedOrder> {
  static constexpr Spec spec = method("git.runStackedAction", "Commits, pushes and opens a pull request.",
                                      Right::WriteSource, Form::Subscription);
};

std::vector<Phase> phasesOf(const StackedOrder& order) {
  const std::string_view name = nameOf(order.action);
  std::vector<Phase> phases(order.featureBranch ? 1 : 0, Phase::Branch);
  phases.insert(phases.end(), name.starts_with("commit") ? 1 : 0, Phase::Commit);
  phases.insert(phases.end(), name == "commit" ? 0 : 1, Phase::Push);
  phases.insert(phases.end(), name.ends_with("pr") ? 1 : 0, Phase::Pr);
  return phases;
}

/// Each chunk says what begins next, and that is done when the client asks for the one after.
class StackedAction final : public Stream {
public:
  StackedAction(const Call& call, StackedOrder order)
      : engine_(call.engine), operations_(call), order_(std::move(order)), phases_(phasesOf(order_)) {
    for (const std::string_view phase : enumNames(Phase{})) {
      result_[phase]["status"] = "skipped_not_requested";
    }
    result_["action"] = nameOf(order_.action);
  }

  Async<Result<std::optional<Piece>>> next() override {
    T3_CO_TRY(outcome_);
    if (begun_ > phases_.size()) {
      co_return std::nullopt;
    }
    auto step = begun_ == 0                            ? prepare()
                : phases_[begun_ - 1] == Phase::Branch ? branch()
                : phases_[begun_ - 1] == Phase::Commit ? commit()
                : phases_[begun_ - 1] == Phase::Push   ? push()
                                                       : openPullRequest();
    outcome_ = co_await std::move(step);
    co_return Piece{report()};
  }

private:
  [[nodiscard]] std::string event(std::string_view kind, Json fields) const {
    fields["actionId"] = order_.actionId;
    fields["cwd"] = order_.cwd;
    fields["action"] = nameOf(order_.action);
    fields["kind"] = kind;
    return dumpJson(fields);
  }

  std::string report() {
    constexpr std::array labels{"Making a branch...", "Committing...", "Pushing...",
                                "Opening a pull request..."};
    const std::string start =
        begun_ == 0 ? event("action_started", objectWith("phases", encode(phases_))) + "," : "";
    if (!outcome_) {
      Json fields = objectWith("message", outcome_.error().message);
      fields["phase"] = begun_ == 0 ? Json() : encode(phases_[begun_ - 1]);
      return start + event("action_failed", std::move(fields));
    }
    if (begun_++ == phases_.size()) {
      result_["toast"]["title"] = title_;
      if (!notes_.empty()) {
        result_["toast"]["description"] = oneLine(notes_);
      }
      result_["toast"].emplace("cta", objectWith("kind", "none"));
      return event("action_finished", objectWith("result", result_));
    }
    Json fields = objectWith("phase", encode(phases_[begun_ - 1]));
    fields["label"] = labels.at(static_cast<std::size_t>(phases_[begun_ - 1]));
    return start + event("phase_started", std::move(fields));
  }

  Async<Result<>> prepare() {
    T3_CO_LET(site, co_await folderSiteOf(engine_, order_.cwd));
    site_ = std::move(site);
    T3_CO_LET(read, co_await readStatus(engine_, site_.checkout.top));
    const auto& files = read.status.local.workingTree.files;
    if (order_.action == StackedKind::CreatePr && !files.empty()) {
      co_return invalid("There are uncommitted changes. Commit them before you open a pull request.");
    }
    if (order_.featureBranch && order_.action == StackedKind::Commit && files.empty()) {
      co_return invalid("There is nothing to commit, so no branch was made.");
    }
    isPushed_ = read.status.remote.hasUpstream && read.status.remote.aheadCount == 0 && !order_.featureBranch;
    const auto paths = order_.filePaths.value_or(mapped(files, [](const auto& file) { return file.path; }));
    const std::string touched = paths.size() == 1 ? oneLine(paths.front()) : "files";
    message_ = order_.commitMessage.value_or(site_.owner ? site_.owner->title : "Update " + touched);
    co_return Result<>();
  }

  /// Runs an operation for the worktree's thread.
  Async<Result<Json>> forThread(std::string operation, Json arguments = {}) {
    arguments["threadId"] = site_.owner.value().id.value;
    T3_CO_LET(result, co_await operations_.run(std::move(operation), std::move(arguments)));
    for (const Json& warning : arrayAt(result, "warnings")) {
      notes_ += warning.get<std::string>() + " ";
    }
    co_return result;
  }

  Async<Result<>> branch() {
    const std::string name =
        engine_.settings()->threadDefaults.branchNamePrefix + "/" + uniqueName(firstLine(message_));
    site_.checkout.branch = name;
    result_["branch"] = objectWith("status", "created");
    result_["branch"]["name"] = name;
    return changeFolder(engine_, site_,
                        [this, name] { return git::createBranch(site_.checkout.top, name, true); });
  }

  Async<Result<>> commit() {
    FolderCommit made;
    if (site_.owner && !order_.filePaths) {
      T3_CO_LET(result, co_await forThread("thread_commit", objectWith("message", message_)));
      made.commit = optionalTextAt(result, "commit");
      arrayAt(result, "leftOut").get_to(made.leftOut);
    } else {
      T3_CO_LET(result, co_await commitFolder(engine_, site_, message_, order_.filePaths));
      made = std::move(result);
    }
    Json& shown = result_["commit"];
    shown["status"] = made.commit ? "created" : "skipped_no_changes";
    title_ = made.commit ? fmt::format("Committed {:.7}", *made.commit) : "Nothing to commit";
    if (made.commit) {
      isPushed_ = false;
      shown["commitSha"] = *made.commit;
      shown["subject"] = firstLine(message_);
    }
    if (!made.leftOut.empty()) {
      notes_ += fmt::format("Not committed, as too large or a repository of its own: {}. ",
                            listOfNames(made.leftOut));
    }
    co_return Result<>();
  }

  Async<Result<>> push() {
    git::Pushed pushed;
    if (site_.owner) {
      T3_CO_LET(result, co_await forThread("thread_push"));
      pushed = {textAt(result, "remote"), textAt(result, "branch")};
    } else {
      T3_CO_TRY(co_await exchangeFrom(engine_, site_, [&]() -> Result<> {
        T3_LET(result, git::push(site_.checkout.top));
        pushed = result;
        return {};
      }));
    }
    const std::string upstream = pushed.remote + "/" + pushed.branch;
    Json& shown = result_["push"];
    shown["status"] = isPushed_ ? "skipped_up_to_date" : "pushed";
    shown["branch"] = pushed.branch;
    shown["upstreamBranch"] = upstream;
    title_ = isPushed_ ? upstream + " is up to date" : "Pushed to " + upstream;
    co_return Result<>();
  }

  Async<Result<>> openPullRequest() {
    Json& shown = result_["pr"];
    bool isNew = false;
    // A thread's own would also commit the files that were left out.
    if (site_.owner && !order_.filePaths) {
      T3_CO_LET(result, co_await forThread("pull_request_create"));
      shown["url"] = result["url"];
      shown["number"] = result["number"];
      isNew = flagAt(result, "created");
    } else {
      T3_CO_LET(opened, co_await openPullRequestOf(engine_, site_));
      shown["url"] = opened.id.url();
      shown["number"] = opened.id.number;
      isNew = opened.isNew;
    }
    shown["status"] = isNew ? "created" : "opened_existing";
    title_ = fmt::format("Pull request #{} is {}", shown["number"].dump(), isNew ? "open" : "up to date");
    Json& action = result_["toast"]["cta"] = objectWith("kind", "open_pr");
    action["label"] = "View";
    action["url"] = shown["url"];
    co_return Result<>();
  }

  engine::Engine& engine_;
  OperationCaller operations_;
  StackedOrder order_;
  std::vector<Phase> phases_;
  /// How many phases the client has been told of.
  std::size_t begun_ = 0;
  Result<> outcome_;
  FolderSite site_;
  std::string message_;
  /// The branch has no commit that its upstream lacks.
  bool isPushed_ = false;
  Json result_;
  std::string title_;
  std::string notes_;
};

Opened openStackedAction(const Call& call, const StackedOrder& args, const Backlog& /*backlog*/) {
  return std::make_shared<StackedAction>(call, args);
}

} // namespace

Handlers stackedActionMethods() {
  return {serveStream<RunStackedAction, openStackedAction>()};
}

} // namespace t3::t3compat
