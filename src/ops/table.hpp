#pragma once

#include "schema.hpp"

#include "t3/base/codec.hpp"
#include "t3/ops/operations.hpp"

namespace t3::ops {

/// One call of an operation, with arguments that fit its schema.
struct Call {
  Services& services;
  engine::Engine& engine;
  auth::Caller caller;
  std::string_view operation;
  Json arguments;
  /// They are added to the result.
  std::vector<std::string> warnings{};

  [[nodiscard]] const std::string& text(std::string_view name) const { return textAt(arguments, name); }
  [[nodiscard]] bool flag(std::string_view name) const { return flagAt(arguments, name); }
  /// Clamped to `most`.
  [[nodiscard]] std::int64_t number(std::string_view name, std::int64_t fallback,
                                    std::int64_t most = INT64_MAX) const;
  [[nodiscard]] Duration timeout() const { return Duration(number("timeoutMs", 30'000, 45'000)); }

  /// An argument whose form the schema has settled.
  template <class T>
  [[nodiscard]] std::optional<T> get(std::string_view name) const {
    return decode<std::optional<T>>(member(arguments, name)).value();
  }

  /// An argument that only some actions of the operation need.
  template <class T>
  [[nodiscard]] Result<T> need(std::string_view name) const {
    if (!arguments.contains(name)) {
      return invalid("{} is missing. This action needs it.", name);
    }
    return decode<T>(member(arguments, name));
  }

  /// For an operation that must pass over no argument at all.
  [[nodiscard]] Result<> refuseUnknown(std::string_view advice);

  [[nodiscard]] Result<Daemon*> daemon() const;
  [[nodiscard]] Result<core::ThreadId> threadId() const;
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

  /// Gives one input to the thread that the arguments name.
  [[nodiscard]] Task<Result<store::Receipt>> dispatch(core::Input input) const;
  /// The same, answering `{sequence}`.
  [[nodiscard]] Task<Result<Json>> acknowledge(core::Input input) const;
};

using Reply = Task<Result<Json>>;

using Opened = Result<std::shared_ptr<Stream>>;
using auth::Right;

struct Operation {
  std::string_view name;
  std::string_view summary;
  Right right;
  /// Built when first needed.
  Json (*arguments)();
  /// It has one of these two, as its form says.
  Reply (*run)(Call&) = nullptr;
  Form form = Form::Tool;
  Opened (*open)(const Call&, const Backlog&) = nullptr;
  /// For a tool that reads or writes as its arguments say: whether this call also needs Operate.
  bool (*writes)(const Json& arguments) = nullptr;
};

using Operations = std::vector<Operation>;

// Each group is declared in the file of its handlers. Cold code is linked side by side, so that making the
// table does not load a page of every file.
[[gnu::cold]] Operations launchOperations();
[[gnu::cold]] Operations threadCommandOperations();
[[gnu::cold]] Operations threadReadOperations();
[[gnu::cold]] Operations waitOperations();
[[gnu::cold]] Operations projectOperations();
[[gnu::cold]] Operations serverOperations();
[[gnu::cold]] Operations threadLifeOperations();
[[gnu::cold]] Operations exportOperations();
[[gnu::cold]] Operations catalogueOperations();
[[gnu::cold]] Operations accessOperations();
[[gnu::cold]] Operations attachmentOperations();
[[gnu::cold]] Operations sandboxOperations();
[[gnu::cold]] Operations inboxOperations();
[[gnu::cold]] Operations usageOperations();
[[gnu::cold]] Operations forkOperations();
[[gnu::cold]] Operations importOperations();
[[gnu::cold]] Operations diffOperations();
[[gnu::cold]] Operations revertOperations();
[[gnu::cold]] Operations worktreeOperations();
[[gnu::cold]] Operations vcsOperations();
[[gnu::cold]] Operations commitOperations();
[[gnu::cold]] Operations cloneOperations();
[[gnu::cold]] Operations delegateOperations();
[[gnu::cold]] Operations taskOperations();
[[gnu::cold]] Operations capabilityOperations();
[[gnu::cold]] Operations outputOperations();
[[gnu::cold]] Operations scheduleOperations();
[[gnu::cold]] Operations hookOperations();
[[gnu::cold]] Operations secretOperations();
[[gnu::cold]] Operations outsideOperations();
[[gnu::cold]] Operations limitOperations();
[[gnu::cold]] Operations pullRequestOperations();
[[gnu::cold]] Operations qrCodeOperations();
[[gnu::cold]] Operations environmentOperations();
[[gnu::cold]] Operations placementOperations();
[[gnu::cold]] Operations hostedTaskOperations();
[[gnu::cold]] Operations preferenceOperations();
[[gnu::cold]] Operations shareOperations();
[[gnu::cold]] Operations deletionOperations();
[[gnu::cold]] Operations configMethods();
[[gnu::cold]] Operations commandMethods();
[[gnu::cold]] Operations threadMethods();
[[gnu::cold]] Operations shellMethods();

Json noArguments();
bool onlyReads(const Description& operation);
std::unexpected<Error> needsThread(std::string_view operation);

} // namespace t3::ops
