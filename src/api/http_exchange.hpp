#pragma once

#include "t3/net/server.hpp"
#include "t3/ops/operations.hpp"

namespace t3::api {

/// One HTTP request, as the doors see it.
struct HttpExchange {
  ops::Services& services;
  std::shared_ptr<net::Exchange> exchange;

  [[nodiscard]] const net::Request& request() const { return exchange->request(); }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const {
    return valueOf(request().headers, name);
  }
  /// An empty body is `{}`. A long one is parsed off the loop.
  [[nodiscard]] Async<Result<Json>> jsonBody() const;

  [[nodiscard]] bool isRemote() const;
  [[nodiscard]] std::optional<std::string_view> bearerToken() const;
  [[nodiscard]] bool hasThreadToken() const;
  /// The caller, able to tell whether the answer to this request can still reach it.
  [[nodiscard]] auth::Caller listening(auth::Caller caller) const;
  /// The daemon's origin as this client knows it.
  [[nodiscard]] std::string origin() const;
  /// True also for a request that no browser page made.
  [[nodiscard]] bool isSameOrigin() const;
  /// Keeps out pages whose name has been pointed at this machine.
  [[nodiscard]] bool hasAllowedHost() const;

  void respond(net::Response response) const;
  void respondJson(const Json& body, int status = 200, Pairs headers = {}) const;
  /// As `{code, message}`.
  void respondError(const Error& error) const;
  /// Sends a Document's pieces. Fails only if the first could not be made.
  [[nodiscard]] Async<Result<>> respondDocument(std::shared_ptr<ops::Stream> document) const;
};

/// A door's handler answers the http itself, or gives the error to answer it with.
using Handled = Async<Result<>>;

} // namespace t3::api
