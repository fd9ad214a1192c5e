#include "t3/remote/peer.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/rpc_codes.hpp"
#include "t3/base/text.hpp"
#include "t3/net/url.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

constexpr Duration meetingTime = 4s;
constexpr std::size_t maxShortAnswerBytes = 64U << 10U;

/// Another machine's words end up in terminals and prompts.
std::string shortText(const Json& holder, std::string_view key, std::size_t characters) {
  return ellipsize(oneLine(textAt(holder, key)), characters);
}

Json bodyOf(const net::Response& response) {
  return parseJson(response.body).value_or(Json());
}

std::string complaintIn(const net::Response& response) {
  const std::string message = shortText(bodyOf(response), "message", 500);
  return message.empty() ? fmt::format("It answered with status {}.", response.status) : message;
}

Async<Result<core::LinkOrigin>> describe(net::Client& http, const std::string& url,
                                         const std::optional<std::string>& certificate) {
  net::ClientRequest call{.url = url + "/.well-known/t3/environment",
                          .timeout = meetingTime,
                          .maxResponseBytes = maxShortAnswerBytes,
                          .pinnedCertificate = certificate};
  T3_CO_LET(response, co_await http.fetch(std::move(call)));
  const Json descriptor = bodyOf(response);
  if (response.status != 200 || textAt(descriptor, "environmentId").empty()) {
    co_return fail(ErrorCode::Unavailable, "No t3 daemon answers at {}. {} Check the address.", url,
                   complaintIn(response));
  }
  if (integerAt(descriptor, "orchestrationProtocolVersion") != 2 ||
      !flagAt(member(descriptor, "capabilities"), linkCapability)) {
    co_return fail(
        ErrorCode::Unavailable,
        "The server at {} is version {}, which this t3d ({}) cannot link to. Run the same version of "
        "t3d on both.",
        url, shortText(descriptor, "serverVersion", 40), T3_VERSION);
  }
  co_return core::LinkOrigin{shortText(descriptor, "environmentId", 256), shortText(descriptor, "label", 80)};
}

Async<Result<>> findAddress(net::Client& http, Link& link) {
  std::string problems;
  for (auto url = link.urls.begin(); url != link.urls.end(); ++url) {
    const auto found = co_await describe(http, *url, link.certificate);
    if (found && found->environmentId == link.environmentId) {
      std::rotate(link.urls.begin(), url, url + 1);
      co_return Result<>();
    }
    problems += found ? fmt::format(" Another environment is at {} now, so nothing was sent to it.", *url)
                      : " " + found.error().message;
  }
  co_return fail(ErrorCode::Unavailable, "{} cannot be reached.{}", link.label, problems);
}

Result<Json> resultOf(const Link& link, std::string_view tool, const net::Response& response) {
  const Json body = bodyOf(response);
  if (response.status == 401) {
    return fail(ErrorCode::Unauthenticated,
                "The link to {} has expired, or was ended there. Link again with a new pairing code.",
                link.label);
  }
  if (response.status != 200) {
    return fail(body.is_object() && response.status < 429 ? ErrorCode::CapabilityDenied
                                                          : ErrorCode::Unavailable,
                "{}: {}", link.label, complaintIn(response));
  }
  // Arguments that do not fit give a result, so this is a tool that it does not know.
  if (integerAt(member(body, "error"), "code") == rpc_codes::invalidParams) {
    return fail(ErrorCode::UnknownOperation, "{} runs an older t3d, which has no {}. Update t3d there.",
                link.label, tool);
  }
  if (body.contains("error")) {
    return invalid("{}: {}", link.label, shortText(member(body, "error"), "message", 2000));
  }
  const Json& result = member(body, "result");
  if (member(result, "structuredContent").is_object()) {
    return member(result, "structuredContent");
  }
  const Json& blocks = arrayAt(result, "content");
  const Json failure = blocks.empty() ? Json() : parseJson(textAt(blocks.front(), "text")).value_or(Json());
  return fail(enumFromName<ErrorCode>(textAt(failure, "code")).value_or(ErrorCode::Internal), "{}: {}",
              link.label, shortText(failure, "message", 2000));
}

} // namespace

Result<std::string> originOf(std::string_view address) {
  address = trim(address);
  T3_LET(url, net::parseUrl(fmt::format("{}{}", address.contains("://") ? "" : "http://",
                                        address.substr(0, address.find('#')))));
  return fmt::format("{}://{}", url.secure ? "https" : "http", lowerAscii(url.authority));
}

Async<Result<Link>> meet(net::Client& http, std::vector<std::string> urls,
                         std::optional<std::string> certificate) {
  Link link{.certificate = std::move(certificate)};
  std::optional<Error> problem;
  for (std::string& url : urls) {
    const auto found = co_await describe(http, url, link.certificate);
    if (!found) {
      problem = problem.value_or(found.error());
    } else if (link.environmentId.empty()) {
      link.environmentId = found->environmentId;
      link.label = found->label;
      link.urls.insert(link.urls.begin(), std::move(url));
      continue;
    } else if (found->environmentId != link.environmentId) {
      co_return invalid("{} and {} are different environments. Give only addresses of one.",
                        link.urls.front(), url);
    }
    link.urls.push_back(std::move(url));
  }
  co_return link.environmentId.empty() ? Result<Link>(std::unexpected(problem.value())) : link;
}

Async<Result<Link>> pair(net::Client& http, Link link, const LinkRequest& request) {
  net::ClientRequest call{.method = "POST",
                          .url = link.urls.front() + "/api/auth/link",
                          .headers = {{"content-type", "application/json"}},
                          .body = dumpJson(encode(request)),
                          .maxResponseBytes = maxShortAnswerBytes,
                          .pinnedCertificate = link.certificate};
  T3_CO_LET(response, co_await http.fetch(std::move(call)));
  if (response.status == 401) {
    co_return invalid(
        "{} does not know that pairing code: it is wrong, used or expired. Run `t3 pair` there for "
        "a new one.",
        link.label);
  }
  const Json granted = bodyOf(response);
  const auto expiresAt = parseTime(textAt(granted, "expiresAt"));
  if (response.status != 200 || !expiresAt) {
    co_return invalid("{} refused the link. {}", link.label, complaintIn(response));
  }
  link.token = shortText(granted, "token", 256);
  link.access = request.access;
  link.expiresAt = *expiresAt;
  co_return link;
}

Async<Result<Json>> callPeer(net::Client& http, Link& link, std::string_view tool, const Json& arguments,
                             const core::Powers& limit, Duration timeout,
                             const std::optional<core::Reach>& reach) {
  T3_CO_TRY(co_await findAddress(http, link));
  const Json message = {{"jsonrpc", "2.0"},
                        {"id", 1},
                        {"method", "tools/call"},
                        {"params", {{"name", tool}, {"arguments", arguments}}}};
  net::ClientRequest call{
      .method = "POST",
      .url = link.urls.front() + "/mcp",
      .headers = {{"authorization", "Bearer " + link.token},
                  {"content-type", "application/json"},
                  {"accept", "application/json, text/event-stream"},
                  {std::string(modeLimitHeader),
                   fmt::format("{}/{}", nameOf(limit.runtimeMode), nameOf(limit.interactionMode))},
                  {std::string(sandboxLimitHeader), std::string(nameOf(limit.sandbox))},
                  {std::string(networkLimitHeader), std::string(nameOf(limit.network))}},
      .body = dumpJson(message),
      .timeout = timeout,
      .pinnedCertificate = link.certificate};
  if (reach) {
    call.headers.emplace_back(reachHeader, toBase64(dumpJson(encode(*reach))));
  }
  const auto response = co_await http.fetch(std::move(call));
  if (!response) {
    co_return fail(response.error().code, "{} cannot be reached. {}", link.label, response.error().message);
  }
  co_return resultOf(link, tool, *response);
}

} // namespace t3::remote
