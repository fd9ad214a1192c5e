#include "requests.hpp"

#include "../translate.hpp"
#include "items.hpp"

#include "t3/base/text.hpp"

namespace t3::drivers::codex {
namespace {

using namespace core;

constexpr std::size_t maxChangeBytes = 32U << 10U;

/// A cut takes from the diffs, so every file is still named.
std::string describeChanges(const Json& changes) {
  std::string text;
  for (const Json& change : changes) {
    text += fmt::format("{}\n{}", textAt(change, "path"),
                        keepHeadAndTail(diffOf(change), maxChangeBytes / changes.size()));
    text += text.ends_with('\n') ? "" : "\n";
  }
  return text;
}

/// A form to fill in, or a page to visit, cannot be answered with a yes.
bool isPlainConsent(const Json& elicitation) {
  const Json& schema = member(elicitation, "requestedSchema");
  return schema.is_object() && arrayAt(schema, "required").empty();
}

Json answersOf(const Answers& answers) {
  Json byId = Json::object();
  for (const auto& [id, labels] : answers) {
    byId[id]["answers"] = labels;
  }
  return {{"answers", std::move(byId)}};
}

Json resultOf(const OpenRequest& request, const Response& response) {
  // Granting for good would write to the user's Codex rules.
  const Decision decision =
      response.decision == Decision::AcceptAlways ? Decision::AcceptForSession : response.decision;
  const bool accepted = decision == Decision::Accept || decision == Decision::AcceptForSession;
  switch (request.kind) {
  case RequestKind::UserInput:
    return answersOf(accepted ? response.answers : Answers{});
  case RequestKind::Permission:
    return {{"permissions", accepted ? request.permissions : Json::object()},
            {"scope", decision == Decision::AcceptForSession ? "session" : "turn"}};
  case RequestKind::McpElicitation:
    return {{"action", nameOf(accepted ? Decision::Accept : decision)},
            {"content", accepted ? Json::object() : Json()}};
  default:
    return {{"decision", nameOf(decision)}};
  }
}

} // namespace

void Requests::onItem(const Json& item, bool completed) {
  if (textAt(item, "type") != "fileChange") {
    return;
  }
  takeEntry(changes, textAt(item, "id"));
  if (!completed) {
    remember(changes, {textAt(item, "id"), describeChanges(arrayAt(item, "changes"))});
  }
}

void Requests::onRequest(const rpc::Message& request, Output& out) {
  auto opened = open.size() < maxTracked ? translate(request) : std::nullopt;
  if (!opened) {
    out.lines.push_back(writer.error(request.id, rpc::methodNotFound, "This client cannot answer that."));
    return;
  }
  opened->key = dumpJson(request.id);
  open.push_back({opened->key, opened->kind, member(request.body, "permissions")});
  out.events.emplace_back(std::move(*opened));
}

std::optional<RequestOpened> Requests::translate(const rpc::Message& request) {
  const Json& params = request.body;
  const std::string& reason = textAt(params, "reason");
  if (request.method == "item/commandExecution/requestApproval") {
    return RequestOpened{.kind = RequestKind::Command,
                         .prompt = optionalTextAt(params, "command").value_or(reason)};
  }
  if (request.method == "item/fileChange/requestApproval") {
    const auto change = takeEntry(changes, textAt(params, "itemId"));
    return RequestOpened{.kind = RequestKind::FileChange, .prompt = change ? change->description : reason};
  }
  if (request.method == "item/permissions/requestApproval") {
    return RequestOpened{.kind = RequestKind::Permission,
                         .prompt = fmt::format("{}\n{}", dumpJson(member(params, "permissions")), reason)};
  }
  if (request.method == "item/tool/requestUserInput") {
    return RequestOpened{.kind = RequestKind::UserInput,
                         .questions = questionsOf(arrayAt(params, "questions"))};
  }
  if (request.method == "mcpServer/elicitation/request" && isPlainConsent(params)) {
    return RequestOpened{.kind = RequestKind::McpElicitation,
                         .prompt =
                             fmt::format("{}: {}", textAt(params, "serverName"), textAt(params, "message"))};
  }
  return std::nullopt;
}

void Requests::withdraw(const Json& id, Output& out) {
  if (auto request = takeEntry(open, dumpJson(id))) {
    out.events.emplace_back(RequestWithdrawn{std::move(request->key)});
  }
}

bool Requests::respond(const std::string& key, const Response& response, Output& out) {
  const auto request = takeEntry(open, key);
  if (request) {
    out.lines.push_back(writer.result(parseJson(key).value_or(Json()), resultOf(*request, response)));
  }
  return request.has_value();
}

} // namespace t3::drivers::codex
