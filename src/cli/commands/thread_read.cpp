#include "../command.hpp"
#include "../inbox.hpp"
#include "../lookup.hpp"
#include "../run_display.hpp"
#include "../selection.hpp"
#include "../thread_table.hpp"

namespace t3::cli {
namespace {

// The most that `t3_thread_read` gives at once.
constexpr Int maxPageItems = 100;
constexpr Int maxItemCharacters = 20'000;
constexpr Int maxRecentRuns = 50;

T3_RECORD(ShowFlags,
  (string, threadId, namesThread)
  (Int, messages,
    atLeast(0).upTo(1'000'000).flag("--messages COUNT", "How many of the latest to print"), 10));

/// `agent` is null if its run is not a recent one.
T3_RECORD(ShownMessage,
  (string, role) (Nullable<core::RunId>, runId) (string, text) (core::ItemStatus, status)
  (Nullable<string>, agent));
/// What `thread show` adds to the thread. The messages are whole, and oldest first.
T3_RECORD(ShownConversation,
  (string, agent) (vector<ShownMessage>, messages) (vector<string>, notices) (Nullable<string>, error)
  (Nullable<core::Verification>, verification) (Nullable<string>, resumeCommand));

std::string_view roleOf(const ItemView& item) {
  if (item.type == core::UserMessage::type) {
    return "user";
  }
  return item.type == core::AssistantMessage::type || item.type == core::ProposedPlan::type ? "assistant"
                                                                                            : "system";
}

Result<string> wholeText(const Context& context, const string& threadId, ItemView item) {
  string text = item.text;
  while (item.textTruncated) {
    T3_LET(rest, context.call<ThreadRead>({.threadId = threadId,
                                           .maxCharsPerItem = maxItemCharacters,
                                           .itemId = item.itemId,
                                           .textOffset = item.nextTextOffset.optional()}));
    if (rest.items.empty() || rest.items[0].text.empty()) {
      break;
    }
    item = rest.items[0];
    text += item.text;
  }
  return text;
}

/// The provider's own command that goes on with the conversation, for a shell.
string resumeLine(const ResumeCommand& resume) {
  string line = fmt::format("cd {} &&", quoteForShell(resume.cwd));
  for (const auto& [name, value] : resume.environment) {
    line += fmt::format(" {}={}", name, quoteForShell(value));
  }
  for (const string& word : resume.argv) {
    line += ' ' + quoteForShell(word);
  }
  return line;
}

/// Those since the latest message of a user, such as what became of a revert that was cut short.
Result<vector<string>> latestNotices(const Context& context, const string& id) {
  T3_LET(page,
         context.call<ThreadRead>(
             {.threadId = id, .view = ItemSet::Activity, .limit = maxPageItems, .maxCharsPerItem = 2000}));
  vector<string> notices;
  for (const ItemView& item : page.items) {
    if (item.type == core::SystemNotice::type) {
      notices.push_back(item.attachments.empty() ? item.text
                                                 : fmt::format("Rendered: {} (t3 file link {})", item.text,
                                                               item.attachments.front().id));
    } else if (item.type == core::UserMessage::type) {
      notices.clear();
    }
  }
  return notices;
}

/// Such as "codex/gpt-5.5", with the model that ran if the provider named it.
string agentOf(const Attempt& run) {
  return fmt::format("{}/{}", run.providerInstanceId, run.executedModel.value_or(run.model));
}

/// The latest run that had the thread's present choice says which model that is. The newest run is first.
string currentAgent(const ThreadOutline& thread, const vector<RunView>& runs) {
  for (const RunView& each : runs) {
    if (const Attempt& run = each.attempt; run.executedModel && run.model == thread.model &&
                                           run.providerInstanceId == thread.providerInstanceId) {
      return agentOf(run);
    }
  }
  return fmt::format("{}/{}", thread.providerInstanceId, thread.model);
}

/// `page` is the newest one, which `args` gave.
Result<ShownConversation> readConversation(const Context& context, ThreadRead::Args args,
                                           ThreadRead::Result page, Int count) {
  const string id = page.thread.summary.outline.threadId.value;
  const vector<RunView> runs = page.recentRuns;
  T3_LET(notices, latestNotices(context, id));
  ShownConversation shown{.agent = currentAgent(page.thread.summary.outline, runs),
                          .notices = notices,
                          .error = page.thread.lastError,
                          .resumeCommand = page.thread.resumeCommand.transform(resumeLine)};
  for (const RunView& run : runs) {
    if (!shown.verification && run.attempt.status != core::RunStatus::RolledBack) {
      shown.verification = run.attempt.verification;
    }
  }
  for (;;) {
    for (auto item = page.items.rbegin(); item != page.items.rend() && std::ssize(shown.messages) < count;
         ++item) {
      T3_LET(text, wholeText(context, id, *item));
      const auto run = std::ranges::find(runs, item->runId.value_or(core::RunId{}), &RunView::runId);
      shown.messages.push_back({string(roleOf(*item)), item->runId, text, item->status,
                                run == runs.end() ? std::nullopt : optional(agentOf(run->attempt))});
    }
    if (std::ssize(shown.messages) == count || page.items.empty() || !page.earlierPosition) {
      std::ranges::reverse(shown.messages);
      return shown;
    }
    args.limit = std::min(count - std::ssize(shown.messages), maxPageItems);
    args.beforePosition = page.earlierPosition.optional();
    // They take room from the items.
    args.runLimit = 1;
    T3_LET(earlier, context.call<ThreadRead>(args));
    page = earlier;
  }
}

void printActivity(const ThreadDetail& thread) {
  printLine("State: {} ({})", nameOf(thread.summary.state), thread.summary.explanation);
  if (const auto& conflicts = thread.summary.outcome.conflicts) {
    vector<string> names =
        mapped(conflicts->threadIds, [](const core::ThreadId& id) { return shortId(id.value); });
    names.insert(names.begin(), conflicts->withTarget ? 1 : 0, "its target");
    printLine("Conflicts with: " + listOfNames(names));
  }
  if (const auto& fill = thread.contextWindow; fill && fill->maxTokens > 0) {
    printLine("Context: {} of {} tokens ({:.0f}%)", fill->usedTokens, fill->maxTokens,
              100.0 * static_cast<double>(fill->usedTokens) / static_cast<double>(fill->maxTokens));
  }
  for (const core::BackgroundTask& task : thread.summary.pendingBackgroundTasks) {
    printLine("In the background: " + task.description);
  }
  if (thread.pendingRequestCount > 0) {
    printLine("Pending requests: {} (`t3 inbox` shows how to answer)", thread.pendingRequestCount);
  }
}

void printMessages(const vector<ShownMessage>& messages) {
  string agent;
  for (const ShownMessage& message : messages) {
    string heading = message.role;
    if (heading == "user" && message.status != core::ItemStatus::Completed) {
      heading += message.status == core::ItemStatus::Pending ? ", not delivered yet" : ", not delivered";
    }
    // Only a reply tells for sure who ran.
    if (heading == "assistant" && message.agent) {
      if (const string before = std::exchange(agent, *message.agent); !before.empty() && before != agent) {
        heading += fmt::format(", now {} after {}", agent, before);
      }
    }
    printText(fmt::format("\n[{}]\n{}", heading, message.text));
  }
}

void printConversation(const ThreadDetail& thread, const ShownConversation& shown) {
  const auto printIfSet = [](const char* label, const optional<string>& value) {
    if (value) {
      printLine(label + *value);
    }
  };
  const ThreadOutline& outline = thread.summary.outline;
  printLine(outline.title);
  printLine("{}  {}  {}", outline.threadId.value, nameOf(outline.status), shown.agent);
  printIfSet("Branch: ", thread.branch);
  printIfSet("Worktree: ", thread.worktreePath);
  printIfSet("Resume in a terminal: ", shown.resumeCommand);
  printActivity(thread);
  if (shown.verification) {
    printLine("The {}.", describeCheck(shown.verification));
    writeText(stdout, listEdits(shown.verification));
  }
  printIfSet("Error: ", shown.error);
  printMessages(shown.messages);
  for (const string& notice : shown.notices) {
    printText("\n[notice]\n" + notice);
  }
}

Exit showThread(const Context& context, const ShowFlags& flags) {
  const ThreadRead::Args args{.threadId = flags.threadId,
                              .limit = std::clamp<Int>(flags.messages, 1, maxPageItems),
                              .runLimit = maxRecentRuns,
                              .maxCharsPerItem = maxItemCharacters};
  T3_LET(newest, context.call<ThreadRead>(args));
  T3_LET(shown, readConversation(context, args, newest, flags.messages));
  if (context.json) {
    Json whole = encode(shown);
    whole["thread"] = newest.raw["thread"];
    printJson(whole);
  } else {
    printConversation(newest.thread, shown);
  }
  return {};
}

void printListedThread(const ThreadSummary& thread) {
  const string edits = core::describeEdits(thread.checkEdits.value_or(core::CheckEditCounts{}));
  printLine("{}  {:<11}  {}{}", thread.outline.threadId.value, nameOf(thread.state), thread.outline.title,
            edits.empty() ? "" : "  (" + edits + ")");
}

T3_RECORD(ThreadListFlags, (ThreadFilterFlags, filter, inlined) (bool, archived, flag("--archived", "List the archive instead")));

Result<Answer<ThreadFind::Result>> readThreadList(const Context& context, const ThreadListFlags& flags) {
  T3_LET(args, findArgsOf(context, flags.filter, false));
  args.archived = flags.archived;
  if (narrows(flags.filter)) {
    return findThreads(context, args);
  }
  const auto& projectId = args.selection.projectId;
  T3_LET(all, context.listAll<ThreadList>("threads", {.projectId = projectId,
                                                      .allProjects = !projectId,
                                                      .includeSubagents = false,
                                                      .archived = flags.archived,
                                                      .limit = maxPageItems}));
  return Answer<ThreadFind::Result>{{std::move(all.threads)}, std::move(all.raw["threads"])};
}

Exit listThreads(const Context& context, const ThreadListFlags& flags) {
  T3_LET(found, readThreadList(context, flags));
  if (context.drawsTables() && !found.threads.empty()) {
    printText(drawThreads(found.threads));
    return {};
  }
  return context.list(found.raw, found.threads, printListedThread,
                      narrows(flags.filter) ? "No thread matches."
                      : flags.archived      ? "No archived threads."
                                       : "No threads yet. Start one with `t3 thread start . \"<task>\"`.");
}

void printTree(const Context& /*context*/, const ThreadTree::Result& tree) {
  printText(drawTree(tree));
  if (tree.truncated) {
    printNote("There are more tasks than these. Ask for the tree of one of the children.");
  }
}

} // namespace

Commands threadReadCommands() {
  return {
      command<ThreadRead, showThread>("thread show", "Print a thread's state and latest messages"),
      command<ThreadList, listThreads>("thread list", "List a project's threads, newest first"),
      printing<ThreadTree, printTree>("thread tree",
                                      "Print the tasks and threads that a thread has started, and theirs"),
  };
}

} // namespace t3::cli
