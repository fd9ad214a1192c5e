#include "requests.hpp"

#include "../elicitation.hpp"
#include "../translate.hpp"
#include "items.hpp"

#include "t3/base/text.hpp"
#include "t3/config/shell_words.hpp"

namespace t3::drivers::codex {
namespace {

using namespace core;

constexpr std::size_t maxChangeBytes = 32U << 10U;
/// Nothing but an answer closes the questions that Codex does not wait for, so they would pile up.
constexpr std::size_t maxOpenQuestions = 16;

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

std::vector<std::string> pathsOf(const Json& changes) {
  auto paths = wordsIn(changes, "path");
  for (const Json& change : changes) {
    if (auto target = optionalTextAt(member(change, "kind"), "move_path")) {
      paths.push_back(std::move(*target));
    }
  }
  return dumpJson(paths).size() <= maxChangeBytes ? paths : std::vector<std::string>{};
}

/// The model can name the shell, and a program of its own that is called bash is none.
bool isSystemShell(const Path& program) {
  constexpr std::array<std::string_view, 4> folders{"/bin", "/usr/bin", "/usr/local/bin",
                                                    "/opt/homebrew/bin"};
  constexpr std::array<std::string_view, 4> shells{"bash", "zsh", "sh", "dash"};
  return std::ranges::find(folders, program.parent_path().string()) != folders.end() &&
         std::ranges::find(shells, program.filename().string()) != shells.end();
}

/// Codex shows the arguments of `bash -c SCRIPT` quoted for a shell. A request that grants more than
/// the running of that script has none, so that no rule for the command can allow it.
std::optional<std::string> scriptOf(const Json& params) {
  if (optionalTextAt(params, "kind").value_or("command") != "command" ||
      !member(params, "networkApprovalContext").is_null() ||
      !member(params, "additionalPermissions").is_null()) {
    return std::nullopt;
  }
  const auto words = config::splitShellWords(textAt(params, "command")).value_or(std::vector<std::string>{});
  if (words.size() == 3 && isSystemShell(words[0]) && (words[1] == "-c" || words[1] == "-lc")) {
    return words[2];
  }
  return std::nullopt;
}

/// Only approval-required asks about ordinary work, and gives no reason then. Any other request is to leave
/// the sandbox, for a command that Codex takes for dangerous, or by a `prompt` rule of the user's.
bool isRoutine(const Json& params, RuntimeMode mode) {
  constexpr std::array marks{"reason", "grantRoot", "permissions", "additionalPermissions",
                             "networkApprovalContext"};
  return mode == RuntimeMode::ApprovalRequired &&
         std::ranges::all_of(marks, [&](const char* key) { return member(params, key).is_null(); });
}

Json answersOf(const Answers& answers) {
  Json byId = Json::object();
  for (const auto& [id, labels] : answers) {
    byId[id]["answers"] = labels;
  }
  return {{"answers", std::move(byId)}};
}

Json resultOf(const OpenRequest& request, const Response& response) {
  if (request.kind == RequestKind::McpElicitation || !request.fields.empty()) {
    return elicitationResult(request.fields, response);
  }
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
    remember(changes, {textAt(item, "id"), describeChanges(arrayAt(item, "changes")),
                       pathsOf(arrayAt(item, "changes"))});
  }
}

bool Requests::onAsyncQuestions(const Json& item, Output& out) {
  const Json& questions = arrayAt(item, "questions");
  if (textAt(item, "delivery") != "async" || questions.empty() || questions.size() > maxOpenQuestions) {
    return false;
  }
  if (asked.size() >= maxOpenQuestions) {
    out.events.emplace_back(RequestWithdrawn{asked.front().key});
    asked.erase(asked.begin());
  }
  RequestOpened opened{.key = textAt(item, "id"),
                       .kind = RequestKind::UserInput,
                       .tool = "request_user_input_async",
                       .background = true};
  AsyncQuestions& kept = asked.emplace_back(AsyncQuestions{opened.key});
  for (const Json& entry : questions) {
    Question question{.id = std::to_string(opened.questions.size() + 1), .question = textAt(entry, "title")};
    for (std::string& label : wordsIn(arrayAt(entry, "options"))) {
      question.options.push_back({std::move(label)});
    }
    kept.titles.push_back(asLabel(question.question));
    opened.questions.push_back(std::move(question));
  }
  out.events.emplace_back(std::move(opened));
  return true;
}

std::optional<std::string> Requests::takeAsyncAnswer(const std::string& key, const Response& response) {
  const auto questions = takeEntry(asked, key);
  if (!questions || response.decision == Decision::Cancel) {
    return std::nullopt;
  }
  std::vector<std::string> parts;
  std::size_t number = 0;
  for (const std::string& title : questions->titles) {
    if (const auto answer = response.answers.find(std::to_string(++number));
        answer != response.answers.end()) {
      parts.push_back(fmt::format("Question: {}\nAnswer: {}", title, joinedText(answer->second, ", ")));
    }
  }
  parts.push_back(response.feedback);
  std::string text = joinedText(parts, "\n\n");
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

void Requests::onRequest(const rpc::Message& request, RuntimeMode mode, bool fromSubagent, Output& out) {
  FormFields fields;
  auto opened = open.size() < maxTracked ? translate(request, fields) : std::nullopt;
  if (!opened) {
    out.lines.push_back(
        writer.error(request.id, rpc_codes::methodNotFound, "This client cannot answer that."));
    return;
  }
  opened->key = dumpJson(request.id);
  opened->background = fromSubagent;
  if (const std::string& reason = textAt(request.body, "reason"); reason != opened->prompt) {
    opened->reason = reason;
  }
  opened->needsPerson = request.method.ends_with("/requestApproval") && !isRoutine(request.body, mode);
  open.push_back({opened->key, opened->kind, member(request.body, "permissions"), std::move(fields)});
  out.events.emplace_back(std::move(*opened));
}

std::optional<RequestOpened> Requests::translate(const rpc::Message& request, FormFields& fields) {
  const Json& params = request.body;
  const std::string& reason = textAt(params, "reason");
  if (request.method == "item/commandExecution/requestApproval") {
    return RequestOpened{.kind = RequestKind::Command,
                         .prompt = optionalTextAt(params, "command").value_or(reason),
                         .tool = "exec_command",
                         .command = scriptOf(params)};
  }
  if (request.method == "item/fileChange/requestApproval") {
    const auto change = takeEntry(changes, textAt(params, "itemId"));
    // With `grantRoot` it asks for a whole folder.
    const bool isExact = change && member(params, "grantRoot").is_null();
    return RequestOpened{.kind = RequestKind::FileChange,
                         .prompt = change ? change->description : reason,
                         .tool = "apply_patch",
                         .paths = isExact ? change->paths : std::vector<std::string>{}};
  }
  if (request.method == "item/permissions/requestApproval") {
    return RequestOpened{.kind = RequestKind::Permission,
                         .prompt = dumpJson(member(params, "permissions")),
                         .tool = "request_permissions"};
  }
  if (request.method == "item/tool/requestUserInput") {
    return RequestOpened{.kind = RequestKind::UserInput,
                         .questions = questionsOf(arrayAt(params, "questions")),
                         .tool = "request_user_input"};
  }
  if (request.method == "mcpServer/elicitation/request") {
    return requestOf({textAt(params, "serverName"), textAt(params, "message"), textAt(params, "url")},
                     member(params, "requestedSchema"), fields);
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
