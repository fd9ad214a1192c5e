#include "permissions.hpp"

#include "../elicitation.hpp"
#include "../tool_server.hpp"
#include "../translate.hpp"
#include "tools.hpp"

namespace t3::drivers::claude {
namespace {

using namespace core;

constexpr std::size_t maxKeptBytes = 16U << 10U;

void reply(const std::string& key, std::string_view subtype, Json fields, Output& out) {
  fields["subtype"] = subtype;
  fields["request_id"] = key;
  out.lines.push_back(dumpJson({{"type", "control_response"}, {"response", std::move(fields)}}));
}

void decide(const std::string& key, Json verdict, Output& out) {
  reply(key, "success", {{"response", std::move(verdict)}}, out);
}

Json denial(std::string_view message) {
  return {{"behavior", "deny"}, {"message", message}};
}

Json allowance(const std::vector<Json>& grants) {
  Json verdict = {{"behavior", "allow"}};
  if (!grants.empty()) {
    verdict["updatedPermissions"] = grants;
  }
  return verdict;
}

/// Only a person ends a thread's plan mode. One that the model entered by itself, it may leave.
Json verdictOnPlan(std::string_view permissionMode) {
  if (permissionMode == "plan") {
    return denial("The user has been shown your plan. End your turn now, and wait for their reply.");
  }
  const Json restoreMode = {{"type", "setMode"}, {"mode", permissionMode}, {"destination", "session"}};
  return allowance(std::vector<Json>(1, restoreMode));
}

RequestOpened approvalOf(const std::string& tool, const Json& input) {
  if (tool == "Bash") {
    return {.kind = RequestKind::Command,
            .prompt = textAt(input, "command"),
            .command = optionalTextAt(input, "command")};
  }
  if (changesFile(tool)) {
    const auto [path, diff] = requestedChange(input);
    const std::string_view scope = flagAt(input, "replace_all") ? " (every occurrence)" : "";
    return {.kind = RequestKind::FileChange,
            .prompt = fmt::format("{}{}\n{}", path, scope, diff),
            .paths = {path}};
  }
  const bool reads = tool == "Read" || tool == "Grep" || tool == "Glob";
  RequestOpened opened{.kind = reads ? RequestKind::FileRead : RequestKind::Permission,
                       .prompt = fmt::format("{} {}", tool, dumpJson(input))};
  // Which files a search reads is not known.
  if (tool == "Read") {
    opened.paths = {textAt(input, "file_path")};
  }
  return opened;
}

bool isAskedByRule(const Json& request) {
  return textAt(request, "decision_reason_type") == "rule" || member(request, "matched_ask_rule").is_object();
}

bool isForPerson(const Json& request) {
  constexpr std::array<std::string_view, 4> causes{"hook", "sandboxOverride", "safetyCheck", "classifier"};
  return isAskedByRule(request) || std::ranges::count(causes, textAt(request, "decision_reason_type")) > 0 ||
         // It is there if a part of a compound command failed a safety check.
         member(request, "classifier_approvable").is_boolean() || flagAt(request, "default_to_no") ||
         flagAt(request, "auto_mode_unchecked") || flagAt(request, "requires_user_interaction") ||
         flagAt(member(request, "input"), "dangerouslyDisableSandbox");
}

std::string reasonForAsking(const Json& request) {
  const std::string& reason = textAt(request, "decision_reason");
  if (!reason.empty() && reason != "This command requires approval") {
    return reason;
  }
  if (flagAt(member(request, "input"), "dangerouslyDisableSandbox")) {
    return "It would run outside Claude Code's sandbox.";
  }
  return isAskedByRule(request) ? "An ask rule in Claude Code's settings matches." : "";
}

/// The CLI's suggestions, kept out of its settings files. Allowing one command must not change the
/// mode, which it also suggests.
std::vector<Json> sessionGrantsOf(const Json& request, bool mayAcceptEdits) {
  std::vector<Json> grants;
  for (const Json& suggestion : arrayAt(request, "permission_suggestions")) {
    const std::string& type = textAt(suggestion, "type");
    if (type == "addRules" || type == "addDirectories" ||
        (mayAcceptEdits && type == "setMode" && textAt(suggestion, "mode") == "acceptEdits")) {
      grants.emplace_back(suggestion)["destination"] = "session";
    }
  }
  return dumpJson(grants).size() <= maxKeptBytes ? grants : std::vector<Json>{};
}

Json answered(Json input, const Answers& answers) {
  Json byText = Json::object();
  for (const Question& question : questionsOf(arrayAt(input, "questions"))) {
    if (const auto answer = answers.find(question.id); answer != answers.end()) {
      byText[question.question] = joinedText(answer->second, ", ");
    }
  }
  input["answers"] = std::move(byText);
  return {{"behavior", "allow"}, {"updatedInput", std::move(input)}};
}

Json verdictOf(const OpenRequest& request, const Response& response) {
  if (request.form) {
    return elicitationResult(*request.form, response);
  }
  if (response.decision == Decision::Decline || response.decision == Decision::Cancel) {
    Json verdict = denial(response.feedback.empty() ? "The user declined." : response.feedback);
    verdict["interrupt"] = response.decision == Decision::Cancel;
    return verdict;
  }
  if (request.questionInput) {
    return answered(*request.questionInput, response.answers);
  }
  return allowance(response.decision == Decision::Accept ? std::vector<Json>{} : request.sessionGrants);
}

} // namespace

void Permissions::onRequest(const Json& frame, std::string_view permissionMode, Output& out) {
  const std::string& key = textAt(frame, "request_id");
  const Json& request = member(frame, "request");
  const std::string& tool = textAt(request, "tool_name");
  const Json& input = member(request, "input");
  const auto announce = [&](RequestOpened opened) {
    opened.key = key;
    opened.tool = tool;
    opened.background = !textAt(request, "agent_id").empty();
    out.events.emplace_back(std::move(opened));
  };
  if (textAt(request, "subtype") == "elicitation") {
    onElicitation(key, request, out);
  } else if (textAt(request, "subtype") != "can_use_tool") {
    reply(key, "error", {{"error", "This host does not support that request."}}, out);
  } else if (hasOwnTools && namesOwnTool(tool) && !isAskedByRule(request)) {
    // Plan mode asks in spite of --allowedTools.
    decide(key, allowance({}), out);
  } else if (tool == "ExitPlanMode") {
    emitWholeText(key, TextKind::Plan, textAt(input, "plan"), out);
    decide(key, verdictOnPlan(permissionMode), out);
  } else if (open.size() >= maxTracked) {
    decide(key, denial("Too many requests are waiting for the user. Try again later."), out);
  } else if (tool != "AskUserQuestion") {
    const bool mayAcceptEdits = changesFile(tool) && permissionMode == "default";
    open.push_back({.key = key, .sessionGrants = sessionGrantsOf(request, mayAcceptEdits)});
    RequestOpened approval = approvalOf(tool, input);
    approval.reason = reasonForAsking(request);
    approval.needsPerson = isForPerson(request);
    announce(std::move(approval));
  } else if (arrayAt(input, "questions").empty() || dumpJson(input).size() > maxKeptBytes) {
    decide(key, denial("The questions are missing or too long. Ask again, briefly."), out);
  } else {
    open.push_back({.key = key, .questionInput = std::make_optional<Json>(input)});
    announce({.kind = RequestKind::UserInput, .questions = questionsOf(arrayAt(input, "questions"))});
  }
}

void Permissions::onElicitation(const std::string& key, const Json& request, Output& out) {
  FormFields fields;
  auto opened =
      requestOf({textAt(request, "mcp_server_name"), textAt(request, "message"), textAt(request, "url")},
                member(request, "requested_schema"), fields);
  if (!opened || open.size() >= maxTracked) {
    decide(key, elicitationResult({}, {}), out);
    return;
  }
  opened->key = key;
  open.push_back({.key = key, .form = std::move(fields)});
  out.events.emplace_back(std::move(*opened));
}

void Permissions::withdraw(const std::string& key, Output& out) {
  if (takeEntry(open, key)) {
    out.events.emplace_back(RequestWithdrawn{key});
  }
}

void Permissions::respond(const std::string& key, const Response& response, Output& out) {
  if (const auto request = takeEntry(open, key)) {
    decide(key, verdictOf(*request, response), out);
  }
}

} // namespace t3::drivers::claude
