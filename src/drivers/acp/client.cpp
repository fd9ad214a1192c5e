#include "client.hpp"

#include "../command_files.hpp"
#include "outcomes.hpp"
#include "requests.hpp"

namespace t3::drivers::acp {

Json initializeParams() {
  const Json offered = Json::object();
  return {{"protocolVersion", protocolVersion},
          {"clientInfo", {{"name", "t3d"}, {"version", T3_VERSION}}},
          {"clientCapabilities",
           {{"elicitation", {{"form", offered}}},
            {"plan", offered},
            {"subagents", offered},
            {"session",
             {{"compaction", offered}, {"configOptions", {{"boolean", offered}}}, {"notices", offered}}}}}};
}

bool offersSessionMethod(const Json& greeting, std::string_view method) {
  const Json& capabilities = member(greeting, "agentCapabilities");
  return method == "load" ? flagAt(capabilities, "loadSession")
                          : member(member(capabilities, "sessionCapabilities"), method).is_object();
}

Result<Client> Client::connect(const ProviderQuery& query, const std::optional<Path>& cwd) {
  T3_LET(dialogue, query.io.talk(query.program, cwd));
  Client client(std::move(dialogue));
  T3_LET(greeting, client.call("initialize", initializeParams()));
  if (integerAt(greeting, "protocolVersion") != protocolVersion) {
    return fail(ErrorCode::ProviderUnavailable, "{}", wrongVersion);
  }
  client.greeting_ = std::move(greeting);
  return client;
}

Result<Json> Client::call(std::string_view method, Json params, const UpdateSink& onUpdate) {
  refusal_.reset();
  const Json session = member(params, "sessionId");
  T3_TRY(dialogue_->send(wire.request(++lastId_, method, std::move(params))));
  while (true) {
    T3_LET(line, dialogue_->receive());
    auto message = rpc::parse(line).value_or(rpc::Message{});
    if (message.kind == rpc::Kind::Request) {
      T3_TRY(dialogue_->send(wire.error(message.id, rpc_codes::methodNotFound, "No turn is running.")));
    } else if (message.kind == rpc::Kind::Notification) {
      takeCommands(member(message.body, "update"));
      if (onUpdate && message.method == "session/update" && member(message.body, "sessionId") == session) {
        onUpdate(member(message.body, "update"));
      }
    } else if (message.id == lastId_ && message.kind == rpc::Kind::Result) {
      return Result<Json>(std::in_place, std::move(message.body));
    } else if (message.id == lastId_) {
      refusal_ = failureOf(message.body, method, core::FailureCode::ProviderError);
      return fail(ErrorCode::ProviderUnavailable, "{}", refusal_->message);
    }
  }
}

void Client::takeCommands(const Json& update) {
  if (textAt(update, "sessionUpdate") == "available_commands_update") {
    commands_.emplace();
    for (const Json& entry : arrayAt(update, "availableCommands")) {
      addCommand(*commands_, {textAt(entry, "name"), textAt(entry, "description"), CommandKind::Command,
                              textAt(member(entry, "input"), "hint")});
    }
  }
}

} // namespace t3::drivers::acp
