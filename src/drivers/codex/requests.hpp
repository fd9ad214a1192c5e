#pragma once

#include "../forms.hpp"
#include "../json_rpc.hpp"
#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

inline constexpr rpc::Writer writer{.withVersion = false};

struct OpenRequest {
  /// Its id, as JSON text.
  std::string key;
  core::RequestKind kind = core::RequestKind::Permission;
  /// What a request for permissions asks for, which the grant must repeat.
  Json permissions;
  /// Of an MCP server's form.
  FormFields fields;
};
T3_FIELDS(OpenRequest, key, kind, permissions, fields)

struct RunningChange {
  std::string key;
  std::string description;
  /// Empty if they are too many to keep.
  std::vector<std::string> paths;
};
T3_FIELDS(RunningChange, key, description, paths)

/// Questions that Codex asked without waiting. They have no request to answer.
struct AsyncQuestions {
  std::string key;
  /// The start of each.
  std::vector<std::string> titles;
};
T3_FIELDS(AsyncQuestions, key, titles)

/// Codex's requests: approvals and questions.
struct Requests {
  std::vector<OpenRequest> open;
  /// The approval of a file change names only its item, which came before.
  std::vector<RunningChange> changes;
  std::vector<AsyncQuestions> asked;

  void onItem(const Json& item, bool completed);
  /// Whether the completed item was a message that asks questions.
  bool onAsyncQuestions(const Json& item, Output& out);
  /// The message that answers such questions. Nothing if they are dismissed, or the key is another's.
  std::optional<std::string> takeAsyncAnswer(const std::string& key, const core::Response& response);
  void onRequest(const rpc::Message& request, core::RuntimeMode mode, bool fromSubagent, Output& out);
  void withdraw(const Json& id, Output& out);
  /// Whether the request was open.
  bool respond(const std::string& key, const core::Response& response, Output& out);

private:
  std::optional<core::RequestOpened> translate(const rpc::Message& request, FormFields& fields);
};
T3_FIELDS(Requests, open, changes, asked)

} // namespace t3::drivers::codex
