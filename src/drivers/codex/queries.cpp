#include "queries.hpp"

#include "../translate.hpp"
#include "commands.hpp"
#include "failures.hpp"
#include "params.hpp"

namespace t3::drivers::codex {
namespace {

constexpr std::size_t pageSize = 50;
constexpr int maxPages = 2000;

/// A result or an error. Calls are made one at a time, so the method can be the id.
Result<rpc::Message> exchange(Dialogue& dialogue, std::string_view method, Json params) {
  T3_TRY(dialogue.send(writer.request(method, method, std::move(params))));
  while (true) {
    T3_LET(line, dialogue.receive());
    auto message = rpc::parse(line).value_or(rpc::Message{});
    if (message.method.empty() && message.id == Json(method)) {
      return message;
    }
    if (const auto failure = configFailure(message.body); failure && message.method == "configWarning") {
      return fail(ErrorCode::ProviderUnavailable, "{}", failure->message);
    }
  }
}

std::unexpected<Error> refusal(std::string_view method, const Json& error) {
  return fail(ErrorCode::ProviderUnavailable,
              "Codex refused {}: {} Check its version, config.toml and launchArgs.", method,
              asSentence(textAt(error, "message")));
}

Result<rpc::Message> call(Dialogue& dialogue, std::string_view method, Json params) {
  auto reply = exchange(dialogue, method, std::move(params));
  if (reply && reply->kind == rpc::Kind::Error) {
    return refusal(method, reply->body);
  }
  return reply;
}

/// Calls `each` for the entries of every page, until it says false.
Result<> page(Dialogue& dialogue, std::string_view method, Json params,
              const std::function<bool(const Json&)>& each) {
  params["limit"] = pageSize;
  for (int pages = 0; pages < maxPages; ++pages) {
    T3_LET(reply, call(dialogue, method, params));
    const std::string& cursor = textAt(reply.body, "nextCursor");
    const Json& entries = arrayAt(reply.body, "data");
    if (!std::all_of(entries.begin(), entries.end(), each) || cursor.empty()) {
      return {};
    }
    params["cursor"] = cursor;
  }
  return fail(ErrorCode::TooLarge, "Codex's answer to {} has more than {} pages.", method, maxPages);
}

Result<std::unique_ptr<Dialogue>> connect(const Program& server, ProviderIo& io) {
  T3_LET(dialogue, io.talk(server));
  T3_TRY(call(*dialogue, "initialize", initializeParams()));
  T3_TRY(dialogue->send(writer.notification("initialized", nullptr)));
  return std::move(dialogue);
}

ModelInfo modelOf(const Json& entry) {
  ModelInfo model{.slug = optionalTextAt(entry, "model").value_or(textAt(entry, "id")),
                  .isDefault = flagAt(entry, "isDefault")};
  model.name = optionalTextAt(entry, "displayName").value_or(model.slug);
  if (auto efforts = wordsIn(arrayAt(entry, "supportedReasoningEfforts"), "reasoningEffort");
      !efforts.empty()) {
    model.options.push_back({.id = "reasoningEffort",
                             .label = "Reasoning effort",
                             .values = std::move(efforts),
                             .defaultValue = optionalTextAt(entry, "defaultReasoningEffort")});
  }
  auto tiers = wordsIn(arrayAt(entry, "serviceTiers"), "id");
  for (std::string& tier : wordsIn(arrayAt(entry, "additionalSpeedTiers"))) {
    if (std::ranges::find(tiers, tier) == tiers.end()) {
      tiers.push_back(std::move(tier));
    }
  }
  if (!tiers.empty()) {
    model.options.push_back({.id = "serviceTier",
                             .label = "Service tier",
                             .values = std::move(tiers),
                             .defaultValue = optionalTextAt(entry, "defaultServiceTier")});
  }
  return model;
}

void selectModel(std::vector<ModelInfo>& models, const std::string& slug) {
  if (std::ranges::find(models, slug, &ModelInfo::slug) == models.end()) {
    models.push_back({.slug = slug,
                      .name = slug,
                      .options = {{.id = "reasoningEffort", .label = "Reasoning effort"},
                                  {.id = "serviceTier", .label = "Service tier"}}});
  }
  for (ModelInfo& model : models) {
    model.isDefault = model.slug == slug;
  }
}

NativeConversation conversationOf(const Json& thread) {
  return {.nativeId = textAt(thread, "id"),
          .title = asLabel(optionalTextAt(thread, "name").value_or(textAt(thread, "preview"))),
          .cwd = textAt(thread, "cwd"),
          .updatedAt = unixTimeAt(thread, "updatedAt")};
}

void passMessages(const Json& turn, const MessageSink& each) {
  for (const Json& item : arrayAt(turn, "items")) {
    const std::string& type = textAt(item, "type");
    const bool fromUser = type == "userMessage";
    std::string text = joinedText(member(item, fromUser ? "content" : "text"));
    if ((fromUser || type == "agentMessage" || type == "plan") && !text.empty()) {
      each(fromUser, std::move(text), unixTimeAt(turn, "startedAt"));
    }
  }
}

} // namespace

Result<Catalogue> readCatalogue(const Program& server, ProviderIo& io) {
  using enum Capability;
  Catalogue catalogue{.capabilities = {Steer, Resume, Fork, Import, Images, Questions, Plan, Subagents,
                                       ContextFill, UsageWindows}};
  T3_LET(dialogue, connect(server, io));
  T3_LET(account, exchange(*dialogue, "account/read", Json::object()));
  if (isSignedOut(account.body)) {
    catalogue.signIn = SignIn::No;
    catalogue.advice = "Run `codex login`.";
  } else if (account.kind == rpc::Kind::Result) {
    catalogue.signIn = SignIn::Yes;
  }
  T3_LET(settings, exchange(*dialogue, "config/read", Json::object()));
  const std::string& selected = textAt(member(settings.body, "config"), "model");
  const auto add = [&](const Json& entry) {
    if (ModelInfo model = modelOf(entry); !flagAt(entry, "hidden") || model.slug == selected) {
      catalogue.models.push_back(std::move(model));
    }
    return true;
  };
  T3_TRY(page(*dialogue, "model/list", {{"includeHidden", true}}, add));
  if (!selected.empty()) {
    selectModel(catalogue.models, selected);
  }
  catalogue.commands = ownCommands();
  if (const auto skills = exchange(*dialogue, "skills/list", Json::object())) {
    addSkills(catalogue.commands, skills->body);
  }
  return catalogue;
}

Result<std::vector<NativeConversation>> listThreads(const Program& server, ProviderIo& io,
                                                    std::size_t limit) {
  T3_LET(dialogue, connect(server, io));
  // Without the filters, it lists only the interactive threads of the present model provider.
  const Json params = {{"sortKey", "updated_at"},
                       {"modelProviders", Json::array()},
                       {"sourceKinds", {"cli", "vscode", "exec", "appServer"}}};
  std::vector<NativeConversation> found;
  const auto add = [&](const Json& thread) {
    if (found.size() < limit) {
      found.push_back(conversationOf(thread));
    }
    return found.size() < limit;
  };
  T3_TRY(page(*dialogue, "thread/list", params, add));
  return found;
}

Result<NativeConversation> readThread(const Program& server, ProviderIo& io, const std::string& id,
                                      const MessageSink& each) {
  T3_LET(dialogue, connect(server, io));
  T3_LET(reply, exchange(*dialogue, "thread/read", {{"threadId", id}}));
  if (reply.kind == rpc::Kind::Error) {
    return isUnknownThread(textAt(reply.body, "message"))
               ? fail(ErrorCode::ThreadNotFound,
                      "Codex has no conversation \"{}\". Check the id and the instance.", asLabel(id))
               : refusal("thread/read", reply.body);
  }
  const auto pass = [&](const Json& turn) {
    passMessages(turn, each);
    return true;
  };
  T3_TRY(page(*dialogue, "thread/turns/list",
              {{"threadId", id}, {"sortDirection", "asc"}, {"itemsView", "full"}}, pass));
  return conversationOf(member(reply.body, "thread"));
}

} // namespace t3::drivers::codex
