#pragma once

#include "t3/daemon/client.hpp"

namespace t3::daemon {

/// One JSON-RPC message on its way to /mcp.
class McpMessage {
public:
  /// Gives a call a key if its tool takes one, so that it can be sent again. For the main thread only.
  explicit McpMessage(Json message);

  /// The daemon's answer, or null if none is due. Any thread may call this.
  [[nodiscard]] Result<Json> send(const Client& client, bool readOnly) const;

  [[nodiscard]] const Json& id() const { return member(message_, "id"); }

private:
  Json message_;
  bool repeatable_ = true;
};

} // namespace t3::daemon
