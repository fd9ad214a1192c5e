#pragma once

#include "t3/auth/authority.hpp"
#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

class Follower;
class Links;
class PullRequestPoller;
class RelayLink;
struct Automation;

/// The serving process, as operations see it.
class Daemon {
public:
  virtual ~Daemon() = default;

  /// Where this machine reaches it.
  [[nodiscard]] virtual std::string origin() const = 0;
  /// Where other machines reach it, if they can.
  [[nodiscard]] virtual std::optional<std::string> networkOrigin() const = 0;
  /// That of the port for webhooks alone, if there is one.
  [[nodiscard]] virtual std::optional<std::string> hooksOrigin() const = 0;
  [[nodiscard]] virtual std::uint16_t port() const = 0;
  [[nodiscard]] virtual const Path& cwd() const = 0;
  // Both begin once the current operation has been answered.
  virtual void stop(bool keepAgents) = 0;
  virtual Result<> restart() = 0;
};

struct Services {
  /// `daemon` is null when a command works on the store by itself.
  Services(engine::Engine& engine, std::string ownerToken, Daemon* daemon);
  Services(const Services&) = delete;
  ~Services();

  /// Begins the work that a daemon does unasked.
  void start() const;

  engine::Engine& engine;
  auth::Authority authority;
  Daemon* daemon;
  std::unique_ptr<Automation> automation;
  std::unique_ptr<PullRequestPoller> pullRequests;
  std::unique_ptr<RelayLink> relay;
  std::unique_ptr<Links> links;
  std::unique_ptr<Follower> follower;
};

struct Piece {
  std::string text;
  /// The pieces up to this one make one JSON value, or for a subscription several with commas between.
  bool last = true;
};

/// JSON text that is made as it is asked for, so that a slow reader costs little memory.
class Stream {
public:
  virtual ~Stream() = default;

  /// One call at a time. Nothing once it is cancelled.
  virtual Task<Result<std::optional<Piece>>> next() = 0;
  /// Ends a `next` that is waiting for news.
  virtual void cancel() {}
};

/// The bytes of live events that one client's subscriptions hold unsent.
using Backlog = std::shared_ptr<std::size_t>;

enum class Form {
  /// Has every door: REST, `t3 call`, and `t3d.<name>` on a socket.
  Tool,
  // The rest are T3's protocol, under its names.
  Method,
  /// One value that may be large, as a Stream.
  Document,
  Subscription,
};

struct Description {
  std::string_view name;
  std::string_view summary;
  auth::Right right = auth::Right::Maintain;
  Form form = Form::Tool;
};

/// In the order of their names.
std::vector<Description> allOperations();
std::optional<Description> findOperation(std::string_view name);
/// The scope that a caller who was refused with ScopeRequired lacks.
auth::Scope missingScope(const auth::Caller& caller, const Description& operation);
const Json& argumentSchema(const Description& operation);
/// The arguments of each type of `orchestration.dispatchCommand`.
Json commandSchemas();

/// An operation that agents are offered over MCP.
struct AgentTool {
  Description operation;
  /// Written for a model.
  std::string_view description;
  bool needsThread = false;
  bool readOnly = false;
  bool destructive = false;
  /// It is hidden while linked environments are off.
  bool managesLinks = false;
};

std::vector<AgentTool> agentTools();
/// Whether it is one of those, a retired name for one, or one that this caller has as a linked machine.
bool isAgentTool(const Services& services, const auth::Caller& caller, std::string_view name);

/// The caller that a thread's credential stands for.
Result<auth::Caller> threadCaller(const Services& services, std::string_view token);

/// The whole of `t3 check-json`, which a daemon runs so that no schema can harm it.
int runJsonCheck();

// The only ways in, for every door. They check the caller's right, then the arguments.

/// Runs a Tool or a Method.
Task<Result<Json>> call(Services& services, auth::Caller caller, Description operation, Json arguments);
/// Runs the Tool of this name.
Task<Result<Json>> call(Services& services, auth::Caller caller, std::string tool, Json arguments);
/// Opens a Document or a Subscription.
Result<std::shared_ptr<Stream>> open(Services& services, auth::Caller caller, const Description& operation,
                                     Json arguments, const Backlog& backlog);

// What anyone may know, before signing in.
Json environmentDescriptor(const Services& services);
Json authInfo(const Services& services);
std::string sessionCookieName(const Services& services);

} // namespace t3::ops
