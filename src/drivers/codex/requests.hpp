#pragma once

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
};
T3_FIELDS(OpenRequest, key, kind, permissions)

struct RunningChange {
  std::string key;
  std::string description;
};
T3_FIELDS(RunningChange, key, description)

/// Codex's requests: approvals and questions.
struct Requests {
  std::vector<OpenRequest> open;
  /// The approval of a file change names only its item, which came before.
  std::vector<RunningChange> changes;

  void onItem(const Json& item, bool completed);
  void onRequest(const rpc::Message& request, Output& out);
  void withdraw(const Json& id, Output& out);
  /// Whether the request was open.
  bool respond(const std::string& key, const core::Response& response, Output& out);

private:
  std::optional<core::RequestOpened> translate(const rpc::Message& request);
};
T3_FIELDS(Requests, open, changes)

} // namespace t3::drivers::codex
