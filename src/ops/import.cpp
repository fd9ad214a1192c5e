// Conversations that were begun outside t3d.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/launches.hpp"
#include "t3/ops/views.hpp"
#include "t3/workflows/launch.hpp"

#include <deque>

namespace t3::ops {
namespace {

using drivers::NativeConversation;
using engine::Provider;

constexpr std::size_t maxMessagesKept = 2000;
constexpr std::size_t maxBytesKept = 8U << 20U;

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
  std::deque<ImportedMessage> latest;
  std::size_t bytes = 0;
  const auto keep = [&](bool fromUser, std::string text, std::optional<Time> time) {
    bytes += latest.emplace_back(fromUser ? Role::User : Role::Assistant, std::move(text), time).text.size();
    for (; latest.size() > maxMessagesKept || (bytes > maxBytesKept && latest.size() > 1);
         ++found.adoption.leftOut) {
      bytes -= latest.front().text.size();
      latest.pop_front();
    }
  };
  T3_CO_TRY(co_await call.engine.catalogues().runQuery(
      provider, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
        T3_LET(conversation,
               provider.driver->readConversation(provider.instance, host, io, args.nativeId, args.cwd, keep));
        found.conversation = std::move(conversation);
        return {};
      }));
  found.adoption.nativeId = found.conversation.nativeId;
  found.adoption.messages.assign(std::move_iterator(latest.begin()), std::move_iterator(latest.end()));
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

} // namespace

Handlers importHandlers() {
  return {serve<ConversationList, conversationList>(), serve<ConversationImport, adopt>()};
}

} // namespace t3::ops
