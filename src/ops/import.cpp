// Conversations that were begun outside t3d.

#include "launch.hpp"
#include "table.hpp"
#include "views.hpp"

#include "t3/base/text.hpp"

#include <deque>

namespace t3::ops {
namespace {

using namespace core;
using drivers::NativeConversation;
using engine::Provider;

constexpr std::size_t maxMessagesKept = 2000;
constexpr std::size_t maxBytesKept = 8U << 20U;

/// The one that is named, or else all that are installed.
Result<std::vector<Provider>> candidates(const Call& call) {
  const auto providers = call.engine.providers();
  if (const auto named = call.get<std::string>("instanceId")) {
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

Reply conversationList(Call& call) {
  T3_CO_LET(providers, candidates(call));
  const auto limit = static_cast<std::size_t>(call.number("limit", 50, 500));
  Json found = Json::array();
  Json warnings = Json::array();
  for (const Provider& provider : providers) {
    std::vector<NativeConversation> conversations;
    const auto listed = co_await call.engine.catalogues().inquire(
        provider, [&](const drivers::Host& host, drivers::Errands& errands) -> Result<> {
          T3_LET(all, provider.driver->listConversations(provider.instance, host, errands, limit,
                                                         call.get<std::string>("cwd")));
          conversations = std::move(all);
          return {};
        });
    if (!listed) {
      T3_CO_TRY(call.arguments.contains("instanceId") ? listed : Result<>());
      warnings.push_back(fmt::format("{}: {}", provider.instance.id, listed.error().message));
    }
    for (NativeConversation& conversation : conversations) {
      T3_CO_LET(owner, call.engine.lookup().threadOfConversation(conversation.nativeId));
      conversation.title = titleOf(conversation);
      Json view = encode(conversation);
      view.update({{"providerInstanceId", provider.instance.id}, {"threadId", encode(owner)}});
      found.push_back(std::move(view));
    }
  }
  std::sort(found.begin(), found.end(),
            [](const Json& a, const Json& b) { return textAt(a, "updatedAt") > textAt(b, "updatedAt"); });
  co_return Json{{"conversations", std::move(found)}, {"warnings", std::move(warnings)}};
}

struct Read {
  NativeConversation conversation;
  AdoptConversation adoption;
};

Task<Result<Read>> conversationRead(Call& call, Provider provider) {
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
  const auto cwd = call.get<std::string>("cwd");
  T3_CO_TRY(co_await call.engine.catalogues().inquire(
      provider, [&](const drivers::Host& host, drivers::Errands& errands) -> Result<> {
        T3_LET(conversation, provider.driver->readConversation(provider.instance, host, errands,
                                                               call.text("nativeId"), cwd, keep));
        found.conversation = std::move(conversation);
        return {};
      }));
  found.adoption.nativeId = found.conversation.nativeId;
  found.adoption.messages.assign(std::move_iterator(latest.begin()), std::move_iterator(latest.end()));
  co_return found;
}

Result<Json> describeConversation(const Call& call, const ThreadId& id, bool isNew) {
  T3_LET(record, call.engine.lookup().thread(id));
  Json view = threadSummary(call.engine.environmentId(), record.thread);
  view["alreadyImported"] = !isNew;
  return view;
}

Reply adopt(Call& call) {
  T3_CO_LET(owner, call.engine.lookup().threadOfConversation(call.text("nativeId")));
  if (owner) {
    co_return describeConversation(call, *owner, false);
  }
  T3_CO_LET(variables, readVariables(call));
  T3_CO_LET(providers, candidates(call));
  for (const Provider& provider : providers) {
    auto found = co_await conversationRead(call, provider);
    if (!found) {
      T3_CO_TRY(call.arguments.contains("instanceId") ? std::move(found) : Read{});
      continue;
    }
    Launch launch{.projectPath = found->conversation.cwd,
                  .title = titleOf(found->conversation),
                  .origin = call.origin(),
                  .model = {.instanceId = provider.instance.id},
                  .runtimeMode = call.get<RuntimeMode>("runtimeMode"),
                  .adoption = std::move(found->adoption),
                  .key = call.key()};
    launch.variables = variables;
    T3_CO_LET(launched, co_await launchThread(call.engine, std::move(launch)));
    co_return describeConversation(call, {launched.accepted.receipt.subjectId}, !launched.accepted.repeated);
  }
  co_return fail(ErrorCode::ThreadNotFound,
                 "No provider has a conversation \"{}\". `t3 thread import` lists them.",
                 call.text("nativeId"));
}

} // namespace

Operations importOperations() {
  using namespace schema;
  return {
      // They show conversations that are not t3d's, so reading is not enough.
      {"conversation_list", "Lists the conversations in the providers' own storage, newest first.",
       Right::Operate,
       [] {
         return object({optional("instanceId", text(256)),
                        optional("cwd", text(), "For a provider that lists one project at a time."),
                        optional("limit", integer(1), "For each provider: 50 by default, 500 at most.")});
       },
       conversationList},
      {"conversation_import", "Makes a thread of a conversation that was begun outside, to go on with it.",
       Right::Operate,
       [] {
         return object(
             {required("nativeId", text(256)),
              optional("instanceId", text(256), "Without it each provider is tried."),
              optional("cwd", text(), "Where it was held, for a provider that cannot find it by its id."),
              optional("runtimeMode", choice<RuntimeMode>()), variablesArgument(), clientRequestId()});
       },
       adopt},
  };
}

} // namespace t3::ops
