#include "../batch.hpp"
#include "../command.hpp"
#include "../inbox.hpp"
#include "../landing.hpp"
#include "../launch_flags.hpp"
#include "../lookup.hpp"
#include "../selection.hpp"
#include "../waiting.hpp"

#include "t3/contract/launches.hpp"
#include "t3/contract/machines.hpp"
#include "t3/contract/thread_reads.hpp"
#include "t3/daemon/serve.hpp"
#include "t3/git/git.hpp"
#include "t3/git/landing.hpp"

namespace t3::cli {
namespace {

T3_RECORD(StartFlags,
  (string, project, projectOrFolder)
  (ThreadLaunch::Args, args, inlined)
  (LaunchFlags, launch, inlined)
  (optional<string>, existing, flag("--in WORKTREE", "Work in a worktree that exists: its path, or a thread that works there"))
  (vector<string>, others, flag("--with PROJECT", "Also work in this project, in a new worktree beside the first; repeatable"))
  (vector<string>, files, attachFlag)
  (optional<string>, place,
    flag("--place MACHINE", "auto for the machine with most room, or a linked one's id or label"))
  (optional<string>, on, flag("--on PROVIDERS", "One attempt on each, like claude,codex/gpt-5; `batch pick` keeps one"))
  (bool, draft, flag("--draft", "Start nothing, and print a link to a filled-in composer"))
  (WaitFlags, waiting, inlined));

Result<string> worktreeNamed(const Context& context, const string& word) {
  if (const Path path = config::expandPath(word); !context.environment && isFolder(path)) {
    T3_LET(checkout, git::locate(path));
    return checkout ? checkout->top.string() : path.string();
  }
  const auto named = resolveThread(context, word);
  if (!named && named.error().code == ErrorCode::ThreadNotFound) {
    return invalid("--in \"{}\" is neither a folder nor a thread. `t3 worktree list` shows both.",
                   ellipsize(word, 80));
  }
  T3_TRY(named);
  T3_LET(read, context.call<ThreadRead>({.threadId = named->threadId.value}));
  const auto& path = read.thread.worktreePath;
  if (!path) {
    return invalid("Thread {} works in no worktree. Use --no-worktree for the project's folder.",
                   named->threadId.value);
  }
  if (!context.environment && !isFolder(*path)) {
    return invalid("The worktree {} is not there. Bring it back with `{}`.", *path,
                   context.suggest({"worktree", "restore", named->threadId.value}));
  }
  return *path;
}

/// Takes up --in, and what makes a worktree without saying so: --pr, and --branch alone.
Result<> chooseCheckout(const Context& context, StartFlags& flags, const optional<Path>& folder) {
  const auto refuseWith = [&](const char* own, std::initializer_list<const char*> others) -> Result<> {
    for (const char* other : others) {
      if (std::ranges::count(context.given, other) > 0) {
        return invalid("{} and {} both say where the thread works. Keep one.", own, other);
      }
    }
    return {};
  };
  LaunchFlags& launch = flags.launch;
  WorkspaceChoice& choice = launch.workspace;
  if (!flags.others.empty()) {
    T3_TRY(refuseWith("--with", {"--in", "--no-worktree", "--on", "--place"}));
    launch.newWorktree = launch.newWorktree || (!choice.baseRef && !choice.branch);
  }
  if (flags.existing) {
    return refuseWith("--in", {"--pr", "--worktree", "--new-worktree", "--no-worktree", "--branch",
                               "--from-origin", "--on", "--place"});
  }
  if (flags.args.pullRequest) {
    launch.newWorktree = true;
    return refuseWith("--pr", {"--worktree", "--no-worktree", "--on"});
  }
  if (choice.branch && !choice.baseRef && !launch.newWorktree && !launch.noWorktree) {
    if (folder && !git::localTip(*folder, *choice.branch).value_or(std::nullopt)) {
      return invalid(
          "There is no local branch {}. To make it, give --branch with --worktree <ref> or --new-worktree.",
          ellipsize(*choice.branch, 80));
    }
    choice.baseRef = choice.branch;
  }
  return {};
}

Result<> completeLaunch(const Context& context, StartFlags& flags) {
  T3_LET(folder, projectFolder(flags.project));
  T3_TRY(chooseCheckout(context, flags, folder));
  T3_TRY(applyLaunchFlags(flags.launch, flags.args));
  if (flags.existing) {
    T3_LET(path, worktreeNamed(context, *flags.existing));
    flags.args.workspaceStrategy =
        WorkspaceChoice{.type = core::StrategyType::ExistingWorktree, .worktreePath = path};
  }
  for (const string& other : flags.others) {
    T3_LET(place, projectFolder(other));
    T3_LET(name, place ? place->string() : wholeProjectId(context, other));
    flags.args.withProjects.push_back(std::move(name));
  }
  if (folder) {
    flags.args.projectPath = folder->string();
  } else {
    T3_LET(id, wholeProjectId(context, flags.project));
    flags.args.projectId = id;
  }
  return {};
}

void printWhatWasMade(const Answer<ThreadLaunch::Result>& launched) {
  if (launched.registeredProject) {
    printRegistered(*launched.registeredProject);
  }
  if (const auto& made = launched.workspace; made && made->opensBranch) {
    printNote("Worktree {} opens branch {} at {:.10}.", made->path, made->branch.value_or(""),
              made->baseCommit.value_or(""));
  } else if (made && !made->baseCommit.value_or("").empty()) {
    printNote("Worktree {} on branch {}, from {} at {:.10}, {} fetched.", made->path,
              made->branch.value_or(""), made->baseRef.value_or(""), *made->baseCommit,
              made->fetched ? "just" : "not");
  }
  printWarnings(launched.raw);
}

/// Points the context and the launch at the machine that is chosen, and gives that choice.
Result<Json> placeLaunch(Context& context, ThreadLaunch::Args& args, const string& place) {
  T3_LET(chosen, context.callOnce<EnvironmentPlace>({args.projectId, args.projectPath, args.modelSelection,
                                                     args.runtimeMode, args.workspaceStrategy, place,
                                                     args.clientRequestId}));
  printNote("Placed on {}. {}", chosen.placement.label, chosen.placement.reason);
  if (chosen.remoteProjectId) {
    context.environment = chosen.placement.environmentId;
    args.projectPath.reset();
    args.projectId = *chosen.remoteProjectId;
  }
  return std::move(chosen.raw);
}

string draftForm(const StartFlags& flags) {
  const ThreadLaunch::Args& args = flags.args;
  string form;
  const auto add = [&](std::string_view name, const Json& value) {
    if (value.is_string()) {
      form += fmt::format("{}{}={}", form.empty() ? "" : "&", name,
                          percentEncode(cleanUtf8(value.get<string>())));
    }
  };
  add("project", encode(args.projectId ? args.projectId : args.projectPath));
  add("message", encode(args.message));
  add("title", encode(args.title));
  add("runtimeMode", encode(args.runtimeMode));
  add("interactionMode", encode(args.interactionMode));
  add("provider", encode(flags.launch.model.choice.instanceId));
  add("model", encode(flags.launch.model.choice.model));
  for (const string& option : flags.launch.model.pairs) {
    add("option", option);
  }
  if (const auto& worktree = args.workspaceStrategy) {
    add("worktree", "true");
    add("baseRef", encode(worktree->baseRef));
    add("branch", encode(worktree->branch));
  }
  return form;
}

Exit printDraft(const Context& context, StartFlags& flags) {
  for (const char* name : {"--wait",        "--follow",     "--preset",  "--label",
                           "--no-worktree", "--timeout",    "--key",     "--generate-title",
                           "--from-origin", "--verify",     "--sandbox", "--network",
                           "--deadline",    "--max-tokens", "--place",   "--output-schema",
                           "--attach",      "--land",       "--push",    "--grant",
                           "--no-verify",   "--budget",     "--on",      "--pr",
                           "--in",          "--with"}) {
    if (std::ranges::count(context.given, name) > 0) {
      return invalid("--draft only prints a link, which cannot carry {}. Keep one of the two.", name);
    }
  }
  T3_TRY(completeLaunch(context, flags));
  T3_LET(running, findDaemon(context.layout));
  // A browser does not send the fragment, so the message reaches no server's log.
  const string link =
      fmt::format("{}/new#{}", running ? running->origin : likelyOrigin(context.layout), draftForm(flags));
  return context.report({{"link", link}}, link);
}

Exit startThread(const Context& here, StartFlags& flags) {
  if (flags.draft) {
    return printDraft(here, flags);
  }
  Context context = here;
  T3_LET(waits, asksToWait(flags.waiting));
  T3_TRY(completeLaunch(context, flags));
  T3_LET(placement, flags.place && !flags.on ? placeLaunch(context, flags.args, *flags.place) : Json());
  T3_LET(attachments, uploadFiles(context, flags.files));
  flags.args.attachments = attachments;
  flags.args.variables = variablesToPass(context);
  if (flags.on) {
    return startAlternatives(context, encodeArguments(flags.args), *flags.on, waits,
                             deadlineIn(flags.waiting.timeout));
  }
  T3_LET(launched, context.callOnce<ThreadLaunch>(flags.args));
  const string& id = launched.threadId.value;
  if (waits) {
    printNote("Thread " + id);
    printWhatWasMade(launched);
    const Deadline deadline = deadlineIn(flags.waiting.timeout);
    T3_LET(code, waitForRun(context, {id, launched.runId.optional()}, flags.waiting));
    const bool lands = flags.args.landing.land || flags.args.landing.push;
    return lands && code == ExitCode::Success ? waitForLanding(context, launched.threadId, deadline) : code;
  }
  printWhatWasMade(launched);
  Json started{{"threadId", id}, {"projectId", launched.projectId.value}, {"runId", encode(launched.runId)}};
  if (launched.workspace) {
    started["workspace"] = launched.raw["workspace"];
  }
  if (flags.place) {
    started.update({{"environmentId", placement["environmentId"]}, {"placement", placement}});
  }
  context.report(started, id);
  context.printNext("Follow it", {"thread", "watch", shortId(id)});
  return {};
}

} // namespace

Commands threadStartCommands() {
  return {command<startThread>("thread start", "Give an agent a task in a new thread")};
}

} // namespace t3::cli
