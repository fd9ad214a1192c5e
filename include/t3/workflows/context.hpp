#pragma once

#include "t3/auth/authority.hpp"
#include "t3/contract/common.hpp"
#include "t3/engine/engine.hpp"

namespace t3::workflows {

using namespace contract;

class Links;
class Locks;
class SecretFiles;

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
  /// 0 inside a command, where it answers one call and ends.
  [[nodiscard]] virtual std::uint16_t port() const = 0;
  [[nodiscard]] virtual const Path& cwd() const = 0;
  // Both begin once the current operation has been answered.
  virtual void stop(bool keepAgents) = 0;
  virtual Result<> restart() = 0;
};

/// What workflows need besides the engine.
class Services {
public:
  Services(engine::Engine& engine, std::string ownerToken, Daemon& daemon);
  Services(const Services&) = delete;
  virtual ~Services();

  engine::Engine& engine;
  auth::Authority authority;
  Daemon& daemon;
  std::unique_ptr<Links> links;
  /// Whoever changes a scheduled task holds its lock from reading it until the commit. Batches and the
  /// branches of trials have them too.
  std::unique_ptr<Locks> locks;
  std::unique_ptr<SecretFiles> secrets;
};

/// The arguments that mean the same in every operation that has them.
struct CommonArguments {
  std::optional<std::string> threadId;
  std::optional<std::string> projectId;
  std::optional<std::string> clientRequestId;
};

/// Who asks for a piece of work, and what they have named.
struct Context {
  Services& services;
  engine::Engine& engine;
  auth::Caller caller;
  std::string_view operation;
  CommonArguments given;
  /// They are added to the result.
  std::vector<std::string> warnings{};

  /// The one that is named, or else the caller's own.
  [[nodiscard]] Result<core::ThreadId> threadId() const;
  /// For an argument that names other threads.
  [[nodiscard]] Result<core::ThreadId> threadNamed(std::string_view name) const;
  /// That thread, as stored.
  [[nodiscard]] Result<store::ThreadRecord> thread() const;
  /// The thread whose credential made the call.
  [[nodiscard]] Result<store::ThreadRecord> ownThread() const;
  [[nodiscard]] Result<core::Project> project() const;
  /// For a list of conversations: the project that is named. Without one, a sandboxed caller's own.
  [[nodiscard]] Result<std::optional<core::ProjectId>> projectToRead() const;
  [[nodiscard]] std::optional<engine::IdempotencyKey> key() const;

  [[nodiscard]] core::Origin origin() const;
  [[nodiscard]] core::Message message(std::string text) const;
  /// A command with the call's key, which checks an agent's rights again as it is applied.
  [[nodiscard]] engine::Command command(core::ThreadId id) const;
  /// For as long as the result lives, a calling thread leaves its place to others.
  [[nodiscard]] std::shared_ptr<void> beginWait() const;

  /// Gives one input to `threadId()`.
  [[nodiscard]] Async<Result<store::Receipt>> dispatch(core::Input input) const;
  /// Gives it to that thread.
  [[nodiscard]] Async<Result<store::Receipt>> dispatch(core::ThreadId id, core::Input input) const;
};

template <class Op>
using Reply = Async<Result<typename Op::Result>>;

std::unexpected<Error> needsThread(std::string_view operation);

/// This machine, as others know it.
core::LinkOrigin ownMachine(const engine::Engine& engine);

} // namespace t3::workflows
