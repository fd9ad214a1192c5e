#include "client.hpp"
#include "gemini.hpp"
#include "own_tools.hpp"

#include "t3/base/text.hpp"

namespace t3::drivers::acp {
namespace {

constexpr int maxPages = 100;
constexpr std::size_t maxSearched = 5000;
constexpr std::size_t maxMessageBytes = 16U << 20U;

Result<std::vector<NativeConversation>> listSessions(const ProviderQuery& query, std::size_t limit,
                                                     const std::optional<Path>& cwd) {
  T3_LET(client, Client::connect(query, cwd));
  std::vector<NativeConversation> all;
  Json params = Json::object();
  bool more = offersSessionMethod(client.greeting(), "list");
  for (int page = 0; more && page < maxPages && all.size() < limit; ++page) {
    T3_LET(answer, client.call("session/list", params));
    for (const Json& session : arrayAt(answer, "sessions")) {
      const auto time = parseTime(textAt(session, "updatedAt"));
      // Those in our own folder are left from probes.
      if (!textAt(session, "sessionId").empty() && textAt(session, "cwd") != query.io.folder()) {
        all.push_back({textAt(session, "sessionId"), textAt(session, "title"), textAt(session, "cwd"),
                       time ? std::optional(*time) : std::nullopt});
      }
    }
    params["cursor"] = textAt(answer, "nextCursor");
    more = !textAt(answer, "nextCursor").empty();
  }
  std::ranges::sort(all, std::greater{}, &NativeConversation::updatedAt);
  all.resize(std::min(all.size(), limit));
  return all;
}

/// Joins the chunks of a replay into messages.
class Replay {
public:
  Replay(Dialect dialect, const MessageSink& each) : dialect_(dialect), each_(each) {}

  void take(const Json& update) {
    const std::string& type = textAt(update, "sessionUpdate");
    const bool fromUser = type == "user_message_chunk";
    const std::string_view text = withoutInstructions(textAt(member(update, "content"), "text"));
    if (type == "tool_call") {
      flush();
    }
    if ((!fromUser && type != "agent_message_chunk") ||
        (dialect_ == Dialect::Gemini && isGeminiContext(text))) {
      return;
    }
    // Gemini CLI replays whole messages, without ids.
    if (fromUser != fromUser_ || textAt(update, "messageId") != messageId_ || dialect_ == Dialect::Gemini ||
        text_.size() > maxMessageBytes) {
      flush();
    }
    fromUser_ = fromUser;
    messageId_ = textAt(update, "messageId");
    text_ += text;
  }

  void flush() {
    if (!trim(text_).empty()) {
      each_(fromUser_, std::move(text_), std::nullopt);
    }
    text_.clear();
  }

private:
  Dialect dialect_;
  const MessageSink& each_;
  bool fromUser_ = false;
  std::string messageId_;
  std::string text_;
};

} // namespace

Result<std::vector<NativeConversation>> listConversations(const ProviderQuery& query, std::size_t limit,
                                                          const std::optional<Path>& cwd) {
  if (query.preset.findConversations != nullptr) {
    return query.preset.findConversations(query.program, query.io, limit);
  }
  return listSessions(query, limit, cwd);
}

Result<NativeConversation> readConversation(const ProviderQuery& query, const std::string& nativeId,
                                            const std::optional<Path>& cwd, const MessageSink& each) {
  T3_LET(all, listConversations(query, maxSearched, cwd));
  const auto listed = std::ranges::find(all, nativeId, &NativeConversation::nativeId);
  if (listed == all.end() && !cwd) {
    return fail(ErrorCode::ThreadNotFound, "{} lists no conversation {}. Check the id, or name its folder.",
                query.preset.traits.displayName, nativeId);
  }
  NativeConversation found = listed == all.end() ? NativeConversation{nativeId, "", cwd->string()} : *listed;
  T3_LET(client, Client::connect(query, Path(found.cwd)));
  if (!offersSessionMethod(client.greeting(), "load")) {
    return invalid("{} cannot replay a conversation. Start a new thread instead.",
                   query.preset.traits.displayName);
  }
  const MessageSink titled = [&](bool fromUser, std::string text, std::optional<Time> time) {
    if (fromUser && found.title.empty()) {
      found.title = firstLine(text);
    }
    each(fromUser, std::move(text), time);
  };
  Replay replay(query.preset.dialect, titled);
  const auto loaded = client.call(
      "session/load", {{"sessionId", nativeId}, {"cwd", found.cwd}, {"mcpServers", Json::array()}},
      [&](const Json& update) { replay.take(update); });
  if (!loaded) {
    const bool unknown =
        listed == all.end() && client.refusal() && client.refusal()->code != core::FailureCode::NotSignedIn;
    return fail(unknown ? ErrorCode::ThreadNotFound : loaded.error().code,
                "The conversation {} cannot be read. {}", nativeId, loaded.error().message);
  }
  replay.flush();
  return found;
}

} // namespace t3::drivers::acp
