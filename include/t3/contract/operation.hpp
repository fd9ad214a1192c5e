#pragma once

// An operation is a struct with a `spec`, and the records `Args` and `Result`. One that reads or writes as
// its arguments say also has `static bool writes(const Args&)`: such a call needs the right Operate too.
// For the t3 command it may have `needs`, as a constant or a function of its arguments, and `isSlow`.

#include "t3/auth/caller.hpp"
#include "t3/base/record.hpp"

namespace t3::contract {

using auth::Right;

/// Which agents may call an operation. A person may call all but those for `OnlyLinks`.
enum class Agents {
  None,
  // These three are in no list of tools.
  /// A read that `t3` makes from an agent's shell. It shows no approval.
  Shell,
  Links,
  OnlyLinks,
  Any,
  /// One that runs in a thread.
  Thread,
  /// Any, but for limited work that came over a link.
  Local,
  /// With full access, outside plan mode. The operation keeps a sandboxed one inside its sandbox.
  FullAccess,
  /// The same, outside any sandbox.
  Unlimited,
};

/// How a thread comes by a tool. Each that is listed costs tokens in every request to its model.
enum class Listing { OnSearch, Always };

enum class Form {
  /// Has every door: REST, `t3 call`, `t3d.<name>` on a socket, and MCP if agents may call it.
  Tool,
  // The rest are on the socket under their own names.
  Method,
  /// One value that may be large, as a stream.
  Document,
  Subscription,
};

/// What the t3 command does with a call while no daemon runs. Unless the operation says otherwise, a read
/// needs the Store, and a change AnyDaemon.
enum class Needs {
  /// It runs the daemon inside itself, for this call.
  Store,
  /// The same, since one that lasts would first take up due slots and cut-off turns. It starts one only if
  /// the
  /// change turns out to need an agent.
  AnyDaemon,
  /// It starts one. With --no-start it fails, since agents or others will call on that daemon later.
  LastingDaemon,
  /// It fails.
  RunningDaemon,
};

struct Spec {
  std::string_view name;
  std::string_view summary;
  Right right = Right::Maintain;
  Agents agents = Agents::None;
  Listing listing = Listing::OnSearch;
  /// Instead of the summary, in a list of tools.
  std::string_view forModels;
  bool isDestructive = false;
  /// It is hidden from agents while linked environments are off.
  bool managesLinks = false;
  /// If set, any unknown argument is refused with this advice.
  std::string_view refusesUnknown;
  /// How long a linked machine may take, unless the call has a `timeoutMs`.
  Duration timeoutThere = std::chrono::minutes(2);
  Form form = Form::Tool;

  [[nodiscard]] bool isAgentTool() const { return agents >= Agents::Any; }
  /// Whether it takes `environmentId`, to be done on a linked machine.
  [[nodiscard]] bool isForwardable() const {
    return !managesLinks && agents != Agents::None && agents != Agents::OnlyLinks && agents != Agents::Thread;
  }
};

/// An operation, for code that serves them all alike.
struct Operation : Spec {
  using Describe = Json (*)(const Rules&, codec::SchemaWalk&);

  Describe describeArguments = nullptr;
  Describe describeResult = nullptr;
  /// Null unless its arguments decide that. They fit its schema.
  bool (*writes)(const Json& arguments) = nullptr;
  Needs (*ownNeeds)(const Json& arguments) = nullptr;
  /// It takes as long as a network, a hook or a large tree does, and has limits of its own.
  bool isSlow = false;

  [[nodiscard]] bool onlyReads() const { return right <= Right::Read && writes == nullptr; }
  [[nodiscard]] Needs needs(const Json& arguments) const;
  /// It is made once, and never freed.
  [[nodiscard]] const Json& argumentSchema() const;
  /// With titles, the schema of each struct and enum has its name.
  [[nodiscard]] Json makeArgumentSchema(bool withTitles) const;
  [[nodiscard]] Json resultSchema(bool withTitles = false) const;
};

using Operations = std::vector<const Operation*>;

template <class Op>
Operation operationOf() {
  Operation operation{Op::spec, codec::schemaOf<typename Op::Args>, codec::schemaOf<typename Op::Result>};
  if constexpr (requires { Op::writes; }) {
    operation.writes = [](const Json& arguments) {
      const auto args = decode<typename Op::Args>(arguments);
      return !args || Op::writes(*args);
    };
  }
  if constexpr (requires { Needs{Op::needs}; }) {
    operation.ownNeeds = [](const Json& /*arguments*/) { return Op::needs; };
  } else if constexpr (requires { Op::needs; }) {
    operation.ownNeeds = [](const Json& arguments) {
      return Op::needs(decode<typename Op::Args>(arguments).value_or(typename Op::Args{}));
    };
  }
  operation.isSlow = requires { requires Op::isSlow; };
  return operation;
}

} // namespace t3::contract
