// `t3 thread show`, `list` and `tree`.

#include "../input.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "../run_display.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"
#include "t3/core/item.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

// The most that `t3_thread_read` gives at once.
constexpr std::size_t maxPageItems = 100;
constexpr int maxItemCharacters = 20'000;
constexpr int maxRecentRuns = 50;

constexpr std::uint32_t maxMessages = 1'000'000;

struct ShowOptions {
  std::string thread;
  std::optional<std::string> messages;
};

struct ListOptions {
  std::optional<std::string> project;
  bool all = false;
  bool archived = false;
};

std::string_view roleOf(const Json& item) {
  const std::string& type = textAt(item, "type");
  if (type == core::UserMessage::type) {
    return "user";
  }
  return type == core::AssistantMessage::type || type == core::ProposedPlan::type ? "assistant" : "system";
}

Result<std::string> wholeText(Client& client, const std::string& threadId, Json item) {
  std::string text = textAt(item, "text");
  while (flagAt(item, "textTruncated")) {
    T3_LET(rest, client.call("t3_thread_read", {{"threadId", threadId},
                                                {"itemId", member(item, "itemId")},
                                                {"textOffset", member(item, "nextTextOffset")},
                                                {"maxCharsPerItem", maxItemCharacters}}));
    const Json& items = arrayAt(rest, "items");
    if (items.empty() || textAt(items[0], "text").empty()) {
      break;
    }
    item = items[0];
    text += textAt(item, "text");
  }
  return text;
}

/// The provider's own command that goes on with the conversation, for a shell; or null.
Json resumeCommand(const Json& thread) {
  const Json& command = member(thread, "resumeCommand");
  if (command.is_null()) {
    return nullptr;
  }

  std::string line = fmt::format("cd {} &&", quoteForShell(textAt(command, "cwd")));
  for (const auto& variable : member(command, "environment").items()) {
    line += fmt::format(" {}={}", variable.key(), quoteForShell(variable.value().get<std::string>()));
  }
  for (const Json& word : arrayAt(command, "argv")) {
    line += ' ' + quoteForShell(word.get<std::string>());
  }
  return line;
}

/// Those since the latest message of a user, such as what became of a revert that was cut short.
Result<Json> latestNotices(Client& client, const std::string& id) {
  T3_LET(page,
         client.call(
             "t3_thread_read",
             {{"threadId", id}, {"view", "activity"}, {"limit", maxPageItems}, {"maxCharsPerItem", 2000}}));
  Json notices = Json::array();
  for (const Json& item : arrayAt(page, "items")) {
    if (textAt(item, "type") == core::SystemNotice::type) {
      notices.push_back(member(item, "text"));
    } else if (textAt(item, "type") == core::UserMessage::type) {
      notices.clear();
    }
  }
  return notices;
}

/// Such as "codex/gpt-5.5", with the model that ran if the provider named it.
std::string agentOf(const Json& run) {
  return fmt::format("{}/{}", textAt(run, "providerInstanceId"),
                     optionalTextAt(run, "executedModel").value_or(textAt(run, "model")));
}

/// Null if its run is not among these.
Json agentOfItem(const Json& item, const Json& runs) {
  const auto run = std::ranges::find_if(
      runs, [&](const Json& each) { return member(each, "runId") == member(item, "runId"); });
  return run == runs.end() ? Json() : Json(agentOf(*run));
}

/// The latest run that had the thread's present choice says which model that is.
std::string currentAgent(const Json& thread, const Json& runs) {
  const Json* latest = &thread;
  for (const Json& run : runs) {
    if (optionalTextAt(run, "executedModel") && member(run, "model") == member(thread, "model") &&
        member(run, "providerInstanceId") == member(thread, "providerInstanceId") &&
        integerAt(run, "ordinal") > integerAt(*latest, "ordinal")) {
      latest = &run;
    }
  }
  return agentOf(*latest);
}

/// That of the latest run which has one, and was not reverted. The newest run is first.
Json latestVerification(const Json& runs) {
  const auto checked = std::ranges::find_if(runs, [](const Json& run) {
    return !member(run, "verification").is_null() && textAt(run, "status") != "rolled_back";
  });
  return checked == runs.end() ? Json() : member(*checked, "verification");
}

/// `{thread, agent, messages, notices, error, verification, resumeCommand}`, with the last `count` messages
/// whole and oldest first.
Result<Json> readConversation(const Context& context, const std::string& id, std::size_t count) {
  Client client(context.layout, WithoutDaemon::UseStore, context.environment);
  Json arguments{{"threadId", id},
                 {"view", "messages"},
                 {"maxCharsPerItem", maxItemCharacters},
                 {"runLimit", maxRecentRuns}};
  Json thread;
  Json runs;
  Json::array_t messages;
  do {
    arguments["limit"] = std::clamp<std::size_t>(count - messages.size(), 1, maxPageItems);
    T3_LET(page, client.call("t3_thread_read", arguments));
    if (thread.is_null()) {
      runs = arrayAt(page, "recentRuns");
      // They take room from the items.
      arguments["runLimit"] = 1;
    }
    thread = member(page, "thread");
    const Json& items = arrayAt(page, "items");
    for (auto item = items.rbegin(); item != items.rend() && messages.size() < count; ++item) {
      T3_LET(text, wholeText(client, textAt(thread, "threadId"), *item));
      messages.push_back({{"role", roleOf(*item)},
                          {"runId", member(*item, "runId")},
                          {"text", text},
                          {"status", member(*item, "status")},
                          {"agent", agentOfItem(*item, runs)}});
    }
    arguments["beforePosition"] = items.empty() ? Json() : member(page, "earlierPosition");
  } while (messages.size() < count && !arguments["beforePosition"].is_null());
  std::ranges::reverse(messages);
  T3_LET(notices, latestNotices(client, textAt(thread, "threadId")));
  return Json{{"thread", thread},
              {"notices", notices},
              {"agent", currentAgent(thread, runs)},
              {"messages", messages},
              {"error", member(thread, "lastError")},
              {"verification", latestVerification(runs)},
              {"resumeCommand", resumeCommand(thread)}};
}

void printActivity(const Json& thread) {
  printLine(fmt::format("State: {} ({})", textAt(thread, "state"), textAt(thread, "explanation")));
  const Json& fill = member(thread, "contextWindow");
  const auto used = integerAt(fill, "usedTokens").value_or(0);
  if (const auto room = integerAt(fill, "maxTokens").value_or(0); room > 0) {
    printLine(fmt::format("Context: {} of {} tokens ({:.0f}%)", used, room,
                          100.0 * static_cast<double>(used) / static_cast<double>(room)));
  }
  for (const Json& task : arrayAt(thread, "pendingBackgroundTasks")) {
    printLine("In the background: " + textAt(task, "description"));
  }
  if (const auto pending = integerAt(thread, "pendingRequestCount").value_or(0); pending > 0) {
    printLine(fmt::format("Pending requests: {} (`t3 inbox` shows how to answer)", pending));
  }
}

void printMessages(const Json& messages) {
  std::string agent;
  for (const Json& message : messages) {
    std::string heading = textAt(message, "role");
    const std::string& status = textAt(message, "status");
    if (heading == "user" && status != "completed") {
      heading += status == "pending" ? ", not delivered yet" : ", not delivered";
    }
    // Only a reply tells for sure who ran.
    if (const std::string& now = textAt(message, "agent"); heading == "assistant" && !now.empty()) {
      if (const std::string before = std::exchange(agent, now); !before.empty() && before != now) {
        heading += fmt::format(", now {} after {}", now, before);
      }
    }
    printText(fmt::format("\n[{}]\n{}", heading, textAt(message, "text")));
  }
}

void printConversation(const Json& conversation) {
  const Json& thread = member(conversation, "thread");
  printLine(textAt(thread, "title"));
  printLine(fmt::format("{}  {}  {}", textAt(thread, "threadId"), textAt(thread, "status"),
                        textAt(conversation, "agent")));
  for (const auto& [key, label] :
       {std::pair{"branch", "Branch: "}, std::pair{"worktreePath", "Worktree: "}}) {
    if (const auto value = optionalTextAt(thread, key)) {
      printLine(label + *value);
    }
  }
  if (const auto command = optionalTextAt(conversation, "resumeCommand")) {
    printLine("Resume in a terminal: " + *command);
  }
  printActivity(thread);
  if (const Json& verification = member(conversation, "verification"); !verification.is_null()) {
    printLine(fmt::format("The {}.", describeCheck(verification)));
    writeText(stdout, listEdits(verification));
  }
  if (const auto error = optionalTextAt(conversation, "error")) {
    printLine("Error: " + *error);
  }
  printMessages(arrayAt(conversation, "messages"));
  for (const Json& notice : arrayAt(conversation, "notices")) {
    printText("\n[notice]\n" + notice.get<std::string>());
  }
}

Result<ExitCode> showThread(const Context& context, const ShowOptions& options) {
  T3_LET(count, parseNumber("--messages", options.messages.value_or("10"), maxMessages));
  T3_LET(conversation, readConversation(context, options.thread, count));
  if (context.json) {
    printJson(conversation);
  } else {
    printConversation(conversation);
  }
  return ExitCode::Success;
}

Result<ExitCode> listThreads(const Context& context, const ListOptions& options) {
  if (options.all && options.project) {
    return invalid("--all and --project both say which threads to list. Keep one.");
  }
  Json arguments{{"includeSubagents", false}, {"archived", options.archived}};
  // This folder says nothing of another machine's projects.
  if (options.all || (context.environment && !options.project)) {
    arguments["allProjects"] = true;
  } else {
    T3_LET(project, findProject(context, options.project.value_or(".")));
    arguments["projectId"] = textAt(project, "id");
  }
  T3_LET(threads, listAll(context, "t3_thread_list", arguments, "threads"));
  if (context.json) {
    printJson(threads);
    return ExitCode::Success;
  }
  for (const Json& thread : threads) {
    const std::string edits = describeCheckEdits(thread);
    printLine(fmt::format("{}  {:<11}  {}{}", textAt(thread, "threadId"), textAt(thread, "state"),
                          textAt(thread, "title"), edits.empty() ? "" : "  (" + edits + ")"));
  }
  if (threads.empty()) {
    printNote(options.archived ? "No archived threads."
                               : "No threads yet. Start one with `t3 thread start . \"<task>\"`.");
  }
  return ExitCode::Success;
}

Result<ExitCode> showTree(const Context& context, const std::string& id) {
  T3_LET(tree, context.call("thread_tree", {{"threadId", id}}, WithoutDaemon::UseStore));
  if (context.json) {
    printJson(tree);
    return ExitCode::Success;
  }
  printText(drawTree(tree));
  if (flagAt(tree, "truncated")) {
    printNote("There are more tasks than these. Ask for the tree of one of the children.");
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadShowCommand(Parser& parser) {
  ShowOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--messages COUNT", options.messages, "How many of the latest to print (default: 10)");
  return parser.run([&](const Context& context) { return showThread(context, options); });
}

Result<ExitCode> threadListCommand(Parser& parser) {
  ListOptions options;
  parser.option("--project PROJECT", options.project, "A project's id, or a path inside it (default: .)");
  parser.flag("--all", options.all, "The threads of every project");
  parser.flag("--archived", options.archived, "The archived threads instead");
  return parser.run([&](const Context& context) { return listThreads(context, options); });
}

Result<ExitCode> threadTreeCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) { return showTree(context, thread); });
}

} // namespace t3::cli
