#pragma once

#include "../forms.hpp"
#include "../saved_state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

struct OpenRequest {
  std::string key;
  /// Of a question: the tool's input, which the answer must repeat.
  std::optional<Json> questionInput;
  /// Of an approval: what "allow for the session" grants.
  std::vector<Json> sessionGrants;
  /// Of an MCP server's request.
  std::optional<FormFields> form;
};
T3_FIELDS(OpenRequest, key, questionInput, sessionGrants, form)

/// The CLI's control requests: approvals, questions, plans and what MCP servers ask.
struct Permissions {
  std::vector<OpenRequest> open;
  /// The server `toolServerName` is ours, and not one of the user's.
  bool hasOwnTools = false;

  void onRequest(const Json& frame, std::string_view permissionMode, Output& out);
  void withdraw(const std::string& key, Output& out);
  void respond(const std::string& key, const core::Response& response, Output& out);

private:
  void onElicitation(const std::string& key, const Json& request, Output& out);
};
T3_FIELDS(Permissions, open, hasOwnTools)

} // namespace t3::drivers::claude
