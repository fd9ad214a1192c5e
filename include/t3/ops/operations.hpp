#pragma once

#include "t3/workflows/context.hpp"

namespace t3::engine {
class Terminals;
}

namespace t3::workers {
struct Workers;
}

namespace t3::ops {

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
  virtual Async<Result<std::optional<Piece>>> next() = 0;
  /// Ends a `next` that is waiting for news.
  virtual void cancel() {}
};

/// The bytes of live events that one client's subscriptions hold unsent.
using Backlog = std::shared_ptr<std::size_t>;

struct Call;
class Previews;

using Opened = Result<std::shared_ptr<Stream>>;

/// An operation, and the code that does it.
struct Handler : contract::Operation {
  // It has one of these two, as its form says.
  Async<Result<Json>> (*run)(Call&) = nullptr;
  Opened (*open)(const Call&, const Backlog&) = nullptr;
};

using Handlers = std::vector<Handler>;

/// Those of this module.
Handlers handlers();

/// All that a daemon serves, by name.
class Table {
public:
  explicit Table(Handlers handlers);

  /// In the order of their names.
  [[nodiscard]] const Handlers& all() const { return handlers_; }
  [[nodiscard]] const Handler* find(std::string_view name) const;

private:
  Handlers handlers_;
};

struct Services : workflows::Services {
  /// The table outlives this.
  Services(engine::Engine& engine, std::string ownerToken, workflows::Daemon& daemon, const Table& table);
  ~Services() override;

  const Table& table;
  std::unique_ptr<workers::Workers> workers;
  std::unique_ptr<engine::Terminals> terminals;
  std::unique_ptr<Previews> previews;
};

/// The scope that a caller who was refused with ScopeRequired lacks.
auth::Scope missingScope(const auth::Caller& caller, const Handler& operation);

/// Turns a retired name into today's, with the action that it stood for.
void resolveAlias(std::string& name, Json& arguments);

/// Whether agents are offered it as a tool at present.
bool isOffered(const Services& services, const Handler& operation);
/// Whether it is one of those, a retired name for one, or one that this caller has as a linked machine.
bool isAgentTool(const Services& services, const auth::Caller& caller, std::string name);

// The only ways in, for every door. They check the caller's right, then the arguments.

/// Runs a Tool or a Method.
Async<Result<Json>> call(Services& services, auth::Caller caller, const Handler& operation, Json arguments);
/// Runs the Tool of this name.
Async<Result<Json>> call(Services& services, auth::Caller caller, std::string tool, Json arguments);
/// Opens a Document or a Subscription.
Opened open(Services& services, auth::Caller caller, const Handler& operation, Json arguments,
            const Backlog& backlog);

} // namespace t3::ops
