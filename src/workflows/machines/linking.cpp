#include "t3/workflows/linking.hpp"

#include "t3/base/text.hpp"
#include "t3/net/addresses.hpp"
#include "t3/net/certificate.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using namespace core;
using remote::Link;

constexpr Duration shortCall = 10s;

LinkView viewOf(const Link& link) {
  return {link.environmentId, link.label, link.access, link.urls, link.expiresAt, LinkStatus::Reachable};
}

Async<bool> endThere(Links& links, Link link) {
  const auto answer = co_await links.call(link, "link_end", Json::object(), {}, shortCall);
  co_return answer || links.wasRefused(link);
}

/// The key whose fingerprint follows the dot in a pairing code, if it has one.
Result<std::optional<std::string>> pinInCode(std::string_view code) {
  const std::size_t dot = code.find('.');
  if (dot == std::string_view::npos) {
    return std::nullopt;
  }
  auto pin = net::pinOf(trim(code.substr(dot + 1)));
  if (!pin) {
    return invalid("The fingerprint after the pairing code's dot is damaged. Copy the whole code again.");
  }
  return pin;
}

} // namespace

Async<LinkView> checkLink(Links& links, Link link) {
  const auto answer = co_await links.call(link, "t3_environment_read", Json::object(), {}, shortCall);
  LinkView view = viewOf(links.find(link.environmentId).value_or(link));
  if (!answer) {
    view.status = links.wasRefused(link) || link.expiresAt <= currentTime() ? LinkStatus::Expired
                                                                            : LinkStatus::Unreachable;
    view.lastError = answer.error().message;
  }
  co_return view;
}

Reply<EnvironmentLink> makeLink(Services& services, EnvironmentLink::Args order,
                                std::optional<std::string> expectedId) {
  T3_CO_TRY(checkLinksEnabled(services.engine));
  Links& links = *services.links;
  T3_CO_LET(pin, pinInCode(order.pairingCode));
  std::vector<std::string> urls;
  for (const std::string& address : order.urls) {
    T3_CO_LET(origin, remote::originOf(address));
    // Such a daemon takes plain HTTP only on loopback, where an SSH tunnel ends.
    if (pin && origin.starts_with("http://") && !net::isLoopback(config::hostOf(origin))) {
      origin.replace(0, origin.find(':'), "https");
    }
    if (order.certificate && !origin.starts_with("https://")) {
      co_return invalid("A certificate is for https, and {} is not. Change the address, or leave it out.",
                        origin);
    }
    if (std::ranges::count(urls, origin) == 0) {
      urls.push_back(std::move(origin));
    }
  }
  if (!order.certificate) {
    order.certificate = std::move(pin);
  }
  T3_CO_LET(met,
            co_await links.limited(remote::meet(services.engine.loop().http(), urls, order.certificate)));
  const remote::LinkRequest request{order.pairingCode, order.access, ownMachine(services.engine)};
  if (met.environmentId == request.from.environmentId) {
    co_return invalid("{} is this machine itself, or a copy of its data. Give another's address.",
                      met.urls.front());
  }
  if (expectedId.value_or(met.environmentId) != met.environmentId) {
    co_return invalid("{} is not the environment that was asked for, so the code was not sent.",
                      met.urls.front());
  }
  const auto old = links.find(met.environmentId);
  if (old && order.keepExisting) {
    if (LinkView view = co_await checkLink(links, *old); view.status == LinkStatus::Reachable) {
      co_return EnvironmentLink::Result{std::move(view), false};
    }
  }
  T3_CO_LET(link, co_await links.limited(remote::pair(services.engine.loop().http(), met, request)));
  link.label = order.label ? oneLine(*order.label) : old ? old->label : link.label;
  T3_CO_TRY(co_await links.put(link.environmentId, link));
  if (old) {
    Link ended = link;
    ended.token = old->token;
    co_await endThere(links, std::move(ended));
  }
  co_return EnvironmentLink::Result{viewOf(link), true};
}

Reply<EnvironmentUnlink> endLink(Context& context, const EnvironmentUnlink::Args& args) {
  T3_CO_TRY(context.caller.ceiling ? checkMayReach(context) : Result<>());
  Links& links = *context.services.links;
  T3_CO_TRY(links.all());
  const auto link = links.find(args.environmentId);
  if (!link) {
    T3_CO_TRY(link.error().code == ErrorCode::TargetRequired ? Result<>(std::unexpected(link.error()))
                                                             : Result<>());
    co_return EnvironmentUnlink::Result{args.environmentId};
  }
  T3_CO_TRY(co_await links.put(link->environmentId, std::nullopt));
  const bool ended = co_await endThere(links, *link);
  co_return EnvironmentUnlink::Result{link->environmentId, true, ended};
}

} // namespace t3::workflows
