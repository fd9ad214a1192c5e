#pragma once

// JSON-RPC messages, one per line.

#include "t3/base/json.hpp"
#include "t3/base/rpc_codes.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::rpc {

/// Builds outgoing lines. Null `params` are left out.
struct Writer {
  /// Whether messages carry `"jsonrpc": "2.0"`.
  bool withVersion = true;

  [[nodiscard]] std::string request(Json id, std::string_view method, Json params) const;
  [[nodiscard]] std::string notification(std::string_view method, Json params) const;
  [[nodiscard]] std::string result(Json id, Json value) const;
  [[nodiscard]] std::string error(Json id, int code, std::string_view message) const;
};

enum class Kind { Request, Notification, Result, Error };

struct Message {
  Kind kind = Kind::Notification;
  /// A number or a string; null for a notification. Each side numbers its own requests.
  Json id;
  /// Empty for a result or an error.
  std::string method;
  /// The `params`, the `result` or the `error` object.
  Json body;
};

/// Nothing if the line is not a JSON-RPC message. The `jsonrpc` member is not required.
std::optional<Message> parse(std::string_view line);

} // namespace t3::drivers::rpc
