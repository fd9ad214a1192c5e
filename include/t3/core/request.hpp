#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"
#include "t3/core/ids.hpp"

#include <map>
#include <string>
#include <vector>

namespace t3::core {

/// All but UserInput are approvals.
enum class RequestKind { Command, FileRead, FileChange, McpElicitation, Permission, UserInput };
T3_ENUM_NAMES(RequestKind, "command", "file-read", "file-change", "mcp-elicitation", "permission",
              "user_input")

enum class RequestStatus { Pending, Resolved, Expired, Cancelled };
T3_ENUM_NAMES(RequestStatus, "pending", "resolved", "expired", "cancelled")

/// Decline lets the turn go on; Cancel ends it.
enum class Decision { Accept, AcceptForSession, AcceptAlways, Decline, Cancel };
T3_ENUM_NAMES(Decision, "accept", "acceptForSession", "acceptAlways", "decline", "cancel")

struct QuestionOption {
  std::string label;
  std::string description;
};
T3_FIELDS(QuestionOption, label, description)

struct Question {
  std::string id;
  std::string header;
  std::string question;
  std::vector<QuestionOption> options;
  bool multiSelect = false;
};
T3_FIELDS(Question, id, header, question, options, multiSelect)

/// The chosen labels, or free text, by question id.
using Answers = std::map<std::string, std::vector<std::string>>;

/// The link that an agent would like to have.
struct RequestedLink {
  std::optional<std::string> environmentId;
  std::optional<std::string> url;
  std::string access;
};
T3_FIELDS(RequestedLink, environmentId, url, access)

/// What request_secret asks a person for. The answer is never part of a record.
struct SecretPrompt {
  std::string label;
  std::string reason;
  std::optional<std::string> url;
  std::optional<std::string> placeholder;
  std::vector<std::string> fields;
  /// The agent's own proposal, which a person may take.
  std::optional<std::string> suggested;
  /// The secret is a pairing code, which the daemon spends on this.
  std::optional<RequestedLink> link;
};
T3_FIELDS(SecretPrompt, label, reason, url, placeholder, fields, suggested, link)

/// A question is answered with Accept and `answers`, and dismissed with Decline.
struct Response {
  Decision decision = Decision::Decline;
  std::string feedback;
  Answers answers;
};
T3_FIELDS(Response, decision, feedback, answers)

/// Something that an agent waits for a person to say. It ends with its process.
struct Request {
  RequestId id;
  AgentId agentId;
  std::optional<RunId> runId;
  /// The item that shows it.
  std::int64_t itemOrdinal = 0;
  /// The driver's name for it.
  std::string key;
  RequestKind kind = RequestKind::Permission;
  RequestStatus status = RequestStatus::Pending;
  Time createdAt;
  std::optional<Time> resolvedAt;
  std::optional<Response> response;
  bool isSecret = false;
  /// For a command that t3d is to run outside the sandbox. Only a person on this machine answers it.
  bool isOutside = false;
  bool isForLanding = false;

  /// The daemon's own, which no agent waits for: for a check, a landing or a link.
  [[nodiscard]] bool isOwn() const { return agentId.value.empty(); }
  [[nodiscard]] bool isForCheck() const { return isOwn() && !isSecret && !isForLanding; }
};
T3_FIELDS(Request, id, agentId, runId, itemOrdinal, key, kind, status, createdAt, resolvedAt, response,
          isSecret, isOutside, isForLanding)

} // namespace t3::core
