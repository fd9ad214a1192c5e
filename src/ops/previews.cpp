#include "t3/ops/previews.hpp"

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/terminals.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::ops {
namespace {

constexpr std::size_t maxPreviews = 32;
/// A port that stays the same can be forwarded, and keeps the page's storage.
constexpr int previewPortShift = 20'000;

Result<int> firstPortOfThread(engine::Engine& engine, const ThreadId& id) {
  T3_LET(record, engine.lookup().thread(id));
  T3_LET(folder, folderOfThread(engine, record));
  const auto first = engine::firstPortOf(engine.layout(), record.thread.worktreePath.value_or(folder));
  return first ? Result<int>(*first) : invalid("The thread has no ports. The daemon's log says why.");
}

Result<> checkAmongPorts(Int port, int first) {
  if (port < first || port >= first + portsPerWorktree) {
    return invalid("Port {} is not the thread's. Use one from {} to {}.", port, first,
                   first + portsPerWorktree - 1);
  }
  return {};
}

std::string previewPassUntil(auth::Authority& authority, PassUse use, int port, std::string_view sessionId,
                             Int end) {
  const std::string claims =
      fmt::format("preview {} {} {} {}", std::to_underlying(use), port, end, sessionId);
  return fmt::format("{}.{}.{}", end, sessionId, authority.sign(claims));
}

Reply<PreviewOpen> openPreview(Call& call, const PreviewOpen::Args& args) {
  const auto settings = call.engine.settings();
  if (const auto& policy = settings->policy.document;
      policy && !flagAt(member(*policy, "limits"), "previewTunnel", true)) {
    co_return settings->policy.forbid("previews");
  }
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(first, firstPortOfThread(call.engine, id));
  T3_CO_TRY(checkAmongPorts(args.port.value_or(first), first));
  const auto listening = process::listeningPorts(process::makeSocket(process::SocketKind::Survey));
  PreviewOpen::Result result{.firstPort = first, .port = args.port};
  for (int port = first; port < first + portsPerWorktree; ++port) {
    if (!listening || listening->contains(port)) {
      result.listening.push_back(port);
      result.port = result.port.value_or(port);
    }
  }
  if (result.port) {
    const PreviewTarget target{id, static_cast<std::uint16_t>(*result.port)};
    T3_CO_LET(port, dynamic_cast<ops::Services&>(call.services).previews->listenFor(target));
    result.previewPort = port;
    result.path = fmt::format(
        "{}?pass={}", previewEntrance,
        issuePreviewPass(call.services.authority, PassUse::Entrance, target.port, call.caller.id));
  }
  co_return result;
}

} // namespace

void Previews::serveAs(net::ListenOptions options, Door door) {
  options_ = std::move(options);
  door_ = std::move(door);
}

Result<std::uint16_t> Previews::listenFor(const PreviewTarget& target) {
  if (!door_) {
    return fail(ErrorCode::Unavailable, "Previews need a daemon that serves. Start one with `t3 restart`.");
  }
  const auto known =
      std::ranges::find_if(open_, [&](const Listener& each) { return each.target.port == target.port; });
  if (known != open_.end()) {
    known->target = target;
    open_.splice(open_.end(), open_, known);
    return known->server->port();
  }
  Listener& made = open_.emplace_back(target);
  const auto listenAt = [&](int port) {
    options_.port = static_cast<std::uint16_t>(port);
    return net::Server::listen(loop_.io(), options_,
                               [this, &made](const auto& exchange) { door_(exchange, made.target); });
  };
  auto server = listenAt(target.port + previewPortShift);
  server = server ? std::move(server) : listenAt(0);
  if (!server) {
    open_.pop_back();
    return std::unexpected(server.error());
  }
  made.server = std::move(*server);
  if (open_.size() > maxPreviews) {
    open_.pop_front();
  }
  return made.server->port();
}

Result<> checkPreviewTarget(engine::Engine& engine, const PreviewTarget& target) {
  T3_LET(first, firstPortOfThread(engine, target.threadId));
  return checkAmongPorts(target.port, first);
}

std::string issuePreviewPass(auth::Authority& authority, PassUse use, int port,
                             const std::string& sessionId) {
  const Time end = currentTime() + (use == PassUse::Cookie ? previewCookieLife : auth::ticketLife);
  return previewPassUntil(authority, use, port, sessionId, end.time_since_epoch().count());
}

std::optional<auth::Session> redeemPreviewPass(auth::Authority& authority, PassUse use, int port,
                                               std::string_view pass) {
  const auto parts = split(pass, '.');
  const Int end = asNumber<Int>(parts.front()).value_or(0);
  if (parts.size() != 3 || Time(Duration(end)) < currentTime() ||
      !secretsEqual(pass, previewPassUntil(authority, use, port, parts[1], end))) {
    return std::nullopt;
  }
  auto session = authority.peek(std::string(parts[1]));
  return session ? std::optional(std::move(*session)) : std::nullopt;
}

Handlers previewHandlers() {
  return {serve<PreviewOpen, openPreview>()};
}

} // namespace t3::ops
