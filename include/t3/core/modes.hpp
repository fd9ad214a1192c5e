#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"

#include <string>
#include <variant>
#include <vector>

namespace t3::core {

/// In rising order of rights.
enum class RuntimeMode { ApprovalRequired, AutoAcceptEdits, Auto, FullAccess };
T3_ENUM_NAMES(RuntimeMode, "approval-required", "auto-accept-edits", "auto", "full-access")

/// In rising order of rights.
enum class InteractionMode { Plan, Default };
T3_ENUM_NAMES(InteractionMode, "plan", "default")

/// What the kernel lets an agent write. In rising order of rights.
enum class Sandbox { ReadOnly, Workspace, None };
T3_ENUM_NAMES(Sandbox, "read-only", "workspace", "none")

/// Which hosts a sandbox can reach. In rising order of rights.
enum class Network { None, Listed, Open };
T3_ENUM_NAMES(Network, "none", "listed", "open")

/// All that limits an agent.
struct Powers {
  RuntimeMode runtimeMode = RuntimeMode::FullAccess;
  InteractionMode interactionMode = InteractionMode::Default;
  Sandbox sandbox = Sandbox::None;
  Network network = Network::Open;
  bool operator==(const Powers&) const = default;
};

struct ModelOption {
  std::string id;
  std::variant<bool, std::string> value;

  bool operator==(const ModelOption&) const = default;
};
T3_FIELDS(ModelOption, id, value)

/// Leaves the choice of model to the agent's own configuration.
inline constexpr std::string_view defaultModel = "default";

struct ModelSelection {
  std::string instanceId;
  std::string model{defaultModel};
  std::vector<ModelOption> options;

  bool operator==(const ModelSelection&) const = default;
};
T3_FIELDS(ModelSelection, instanceId, model, options)

/// What a caller says of the model; what it leaves out is chosen for it.
struct ModelRequest {
  std::optional<std::string> instanceId;
  std::optional<std::string> model;
  std::optional<std::vector<ModelOption>> options;
};
T3_FIELDS(ModelRequest, instanceId, model, options)

/// What an agent process is started with. A change of any of it starts a new process.
struct AgentSetup {
  ModelSelection modelSelection;
  RuntimeMode runtimeMode = RuntimeMode::ApprovalRequired;
  InteractionMode interactionMode = InteractionMode::Default;
  std::string cwd;
  Sandbox sandbox = Sandbox::None;
  bool operator==(const AgentSetup&) const = default;
};
T3_FIELDS(AgentSetup, modelSelection, runtimeMode, interactionMode, cwd, sandbox)

enum class CreatedBy { User, Agent, System };
T3_ENUM_NAMES(CreatedBy, "user", "agent", "system")

enum class CreationSource { Web, Mobile, Mcp, Provider, Server };
T3_ENUM_NAMES(CreationSource, "web", "mobile", "mcp", "provider", "server")

struct Origin {
  CreatedBy createdBy = CreatedBy::User;
  CreationSource creationSource = CreationSource::Server;
};
T3_FIELDS(Origin, createdBy, creationSource)

/// The linked machine that started a thread, or an ancestor of it.
struct LinkOrigin {
  std::string environmentId;
  std::string label;
};
T3_FIELDS(LinkOrigin, environmentId, label)

} // namespace t3::core
