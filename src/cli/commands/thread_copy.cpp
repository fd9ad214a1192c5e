// `t3 thread fork` and `t3 thread import`: new threads from conversations that exist.

#include "../input.hpp"
#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "commands.hpp"
#include "launch_options.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

/// The most that `conversation_list` gives, since t3d's own count against it.
constexpr int maxConversations = 500;

struct ForkOptions {
  std::string thread;
  std::optional<std::string> run;
  std::optional<std::string> title;
  ModelOptions model;
};

struct ImportOptions {
  std::optional<std::string> nativeId;
  std::optional<std::string> provider;
  bool all = false;
};

Result<ExitCode> forkThread(const Context& context, const ForkOptions& options) {
  Json arguments{{"action", "fork"}, {"threadId", options.thread}, {"clientRequestId", randomUuid()}};
  T3_TRY(options.model.addTo(arguments));
  T3_TRY(options.title ? checkTitle(*options.title) : Result<>());
  setIfGiven(arguments, "title", options.title);
  if (options.run) {
    T3_LET(runId, findRun(context, options.thread, *options.run));
    arguments["sourcePoint"] = {{"type", "run"}, {"runId", runId}};
  }
  T3_LET(forked, context.callRetrying("t3_thread_transfer", arguments, WithoutDaemon::UseStore));
  T3_LET(summary, readSummary(context, textAt(forked, "targetThreadId")));
  context.report(summary, textAt(summary, "threadId"));
  return ExitCode::Success;
}

void printImportable(const Json& conversation) {
  printLine(fmt::format("{}  {:<11}  {}", textAt(conversation, "nativeId"),
                        textAt(conversation, "providerInstanceId"), textAt(conversation, "title")));
  const auto updatedAt = optionalTextAt(conversation, "updatedAt");
  const auto threadId = optionalTextAt(conversation, "threadId");
  printLine(fmt::format("  {}{}{}", updatedAt ? *updatedAt + "  " : "", textAt(conversation, "cwd"),
                        threadId ? "  thread " + *threadId : ""));
}

Result<ExitCode> listConversations(const Context& context, const ImportOptions& options) {
  T3_LET(cwd, existingPath("."));
  Json arguments{{"limit", maxConversations}, {"cwd", cwd.string()}};
  setIfGiven(arguments, "instanceId", options.provider);
  T3_LET(result, context.callRetrying("conversation_list", arguments, WithoutDaemon::UseStore));
  printWarnings(result);
  auto conversations = arrayAt(result, "conversations").get<Json::array_t>();
  std::erase_if(conversations,
                [&](const Json& found) { return !options.all && !member(found, "threadId").is_null(); });
  if (context.json) {
    printJson(conversations);
    return ExitCode::Success;
  }
  std::ranges::for_each(conversations, printImportable);
  printNote(conversations.empty() ? "There is no conversation to import."
                                  : "Make a thread of one with `t3 thread import <id>`.");
  return ExitCode::Success;
}

Result<ExitCode> adoptConversation(const Context& context, const ImportOptions& options) {
  if (options.all) {
    return invalid("--all is for the list, and imports nothing. Leave out either it or the id.");
  }
  T3_LET(cwd, existingPath("."));
  Json arguments{
      {"nativeId", cleanUtf8(*options.nativeId)}, {"cwd", cwd.string()}, {"clientRequestId", randomUuid()}};
  setIfGiven(arguments, "instanceId", options.provider);
  addOwnVariables(context, arguments);
  T3_LET(thread, context.callRetrying("conversation_import", arguments, WithoutDaemon::UseStore));
  if (flagAt(thread, "alreadyImported")) {
    printNote("That conversation already has a thread.");
  }
  context.report(thread, textAt(thread, "threadId"));
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadForkCommand(Parser& parser) {
  ForkOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--run ID", options.run, "The last run to copy (default: the latest that has ended)");
  parser.option("--title TITLE", options.title, "Default: the thread's, with \"(fork)\"");
  options.model.declare(parser);
  return parser.run([&](const Context& context) { return forkThread(context, options); });
}

Result<ExitCode> threadImportCommand(Parser& parser) {
  ImportOptions options;
  parser.argument("id", options.nativeId, "The provider's own, whole; without it, they are listed");
  parser.option("--provider INSTANCE", options.provider, "Only this one's (default: all that are installed)");
  parser.flag("--all", options.all, "Also list those that have a thread");
  return parser.run([&](const Context& context) {
    return options.nativeId ? adoptConversation(context, options) : listConversations(context, options);
  });
}

} // namespace t3::cli
