// Conversations that were begun outside t3d, or go on there.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/agent_cli.hpp"
#include "t3/contract/launches.hpp"
#include "t3/engine/takeovers.hpp"
#include "t3/ops/views.hpp"
#include "t3/process/foreground.hpp"
#include "t3/workflows/launch.hpp"

#include <functional>

namespace t3::ops {
namespace {

using drivers::NativeConversation;
using engine::Provider;

/// The one that is named, or else all that are installed.
Result<std::vector<Provider>> candidates(const Call& call, const std::optional<std::string>& named) {
  const auto providers = call.engine.providers();
  if (named) {
    T3_LET(provider, providers->find(*named));
    return std::vector{provider};
  }
  std::vector<Provider> installed = providers->all();
  std::erase_if(installed, [&](const Provider& provider) {
    return !provider.instance.enabled || !providers->isInstalled(provider);
  });
  return installed;
}

std::string titleOf(const NativeConversation& conversation) {
  const std::string title = ellipsize(oneLine(firstLine(conversation.title)), 80);
  return title.empty() ? "Imported conversation" : title;
}

Reply<ConversationList> conversationList(Call& call, const ConversationList::Args& args) {
  T3_CO_LET(providers, candidates(call, args.instanceId));
  const auto limit = static_cast<std::size_t>(args.limit);
  ConversationList::Result found;
  for (const Provider& provider : providers) {
    std::vector<NativeConversation> conversations;
    const auto listed = co_await call.engine.catalogues().runQuery(
        provider, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
          T3_LET(all, provider.driver->listConversations(provider.instance, host, io, limit, args.cwd));
          conversations = std::move(all);
          return {};
        });
    if (!listed) {
      T3_CO_TRY(args.instanceId ? listed : Result<>());
      found.warnings.push_back(fmt::format("{}: {}", provider.instance.id, listed.error().message));
    }
    for (NativeConversation& conversation : conversations) {
      T3_CO_LET(owner, call.engine.lookup().threadOfConversation(conversation.nativeId));
      conversation.title = titleOf(conversation);
      found.conversations.push_back({std::move(conversation), provider.instance.id, owner});
    }
  }
  std::ranges::sort(found.conversations, std::greater(),
                    [](const ConversationView& view) { return view.conversation.updatedAt; });
  co_return found;
}

struct Read {
  NativeConversation conversation;
  AdoptConversation adoption;
};

Async<Result<Read>> conversationRead(Call& call, const ConversationImport::Args& args, Provider provider) {
  Read found;
  engine::LatestMessages latest;
  const auto keep = std::bind_front(&engine::LatestMessages::add, &latest);
  T3_CO_TRY(co_await call.engine.catalogues().runQuery(
      provider, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
        T3_LET(conversation,
               provider.driver->readConversation(provider.instance, host, io, args.nativeId, args.cwd, keep));
        found.conversation = std::move(conversation);
        return {};
      }));
  found.adoption.nativeId = found.conversation.nativeId;
  found.adoption.messages = latest.take();
  found.adoption.leftOut = latest.leftOut;
  co_return found;
}

Result<ConversationImport::Result> describeConversation(const Call& call, const ThreadId& id, bool isNew) {
  T3_LET(record, call.engine.lookup().thread(id));
  return ConversationImport::Result{threadSummary(call.engine.environmentId(), record.thread), !isNew};
}

Reply<ConversationImport> adopt(Call& call, const ConversationImport::Args& args) {
  T3_CO_LET(owner, call.engine.lookup().threadOfConversation(args.nativeId));
  if (owner) {
    co_return describeConversation(call, *owner, false);
  }
  T3_CO_LET(variables, readVariables(call, args.variables));
  T3_CO_LET(providers, candidates(call, args.instanceId));
  for (const Provider& provider : providers) {
    auto found = co_await conversationRead(call, args, provider);
    if (!found) {
      T3_CO_TRY(args.instanceId ? std::move(found) : Read{});
      continue;
    }
    Launch launch{.projectPath = found->conversation.cwd,
                  .title = titleOf(found->conversation),
                  .origin = call.origin(),
                  .model = {.instanceId = provider.instance.id},
                  .runtimeMode = args.runtimeMode,
                  .adoption = std::move(found->adoption),
                  .key = call.key()};
    launch.variables = variables;
    T3_CO_LET(launched, co_await launchThread(call.engine, std::move(launch)));
    co_return describeConversation(call, {launched.accepted.receipt.subjectId}, !launched.accepted.repeated);
  }
  co_return fail(ErrorCode::ThreadNotFound,
                 "No provider has a conversation \"{}\". `t3 thread import` lists them.", args.nativeId);
}

Reply<ThreadAttach> attachThread(Call& call, const ThreadAttach::Args& args) {
  const bool isOwner = !call.caller.ceiling && call.caller.id == auth::Caller::owner().id;
  if (!isOwner || args.lock.find_first_not_of("0123456789abcdef-") != std::string::npos ||
      !process::isLockHeld(engine::takeoverLockOf(call.engine.layout(), args.lock))) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "Only `t3 thread attach`, run by the owner on this machine, may attach a thread.");
  }
  T3_CO_LET(record, call.thread());
  T3_CO_LET(taken, co_await engine::takeOver(call.engine, record.thread.id, args.lock,
                                             args.variables.value_or(process::Environment())));
  co_return ThreadAttach::Result{record.thread.id, taken.runId, taken.command.argv, taken.command.environment,
                                 taken.command.cwd};
}

} // namespace

Handlers importHandlers() {
  return {serve<ConversationList, conversationList>(), serve<ConversationImport, adopt>(),
          serve<ThreadAttach, attachThread>()};
}

} // namespace t3::ops
