#include "rpc_frames.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::api::frames {
namespace {

struct Declared {
  std::string_view method;
  std::string_view tag;
  /// Members of the payload that the error repeats.
  std::array<std::string_view, 2> fields{};
};

constexpr std::string_view shellError = "OrchestrationV2GetShellSnapshotError";
constexpr std::string_view threadError = "OrchestrationV2GetThreadProjectionError";
constexpr std::string_view toolError = "OrchestratorMcpFailure";

constexpr std::array declared{
    Declared{"projects.mutate", "ProjectMutationError", {"commandId"}},
    Declared{"orchestration.launchThread", "OrchestrationV2ThreadLaunchError", {"commandId", "projectId"}},
    Declared{"orchestration.dispatchCommand", "OrchestrationV2DispatchCommandError", {"commandId", "type"}},
    Declared{"orchestration.subscribeShell", shellError},
    Declared{"orchestration.getArchivedShellSnapshot", shellError},
    Declared{"orchestration.subscribeThread", threadError, {"threadId"}},
    Declared{"orchestration.getThreadProjection", threadError, {"threadId"}},
    Declared{"orchestration.getTurnItem", threadError, {"threadId"}},
    Declared{"orchestration.getTurnDiff", "OrchestrationGetTurnDiffError"},
    Declared{"orchestration.getFullThreadDiff", "OrchestrationGetFullThreadDiffError"},
    Declared{"vcs.listRefs", "GitCommandError", {"cwd"}},
    Declared{"vcs.refreshStatus", "GitManagerError", {"cwd"}},
    Declared{"subscribeVcsStatus", "GitManagerError", {"cwd"}},
};

std::string failure(std::string_view id, const Json& cause) {
  return fmt::format(R"({{"_tag":"Exit","requestId":{},"exit":{{"_tag":"Failure","cause":[{}]}}}})", id,
                     dumpJson(cause));
}

} // namespace

std::string chunkStart(std::string_view id) {
  return fmt::format(R"({{"_tag":"Chunk","requestId":{},"values":[)", id);
}

std::string successStart(std::string_view id) {
  return fmt::format(R"({{"_tag":"Exit","requestId":{},"exit":{{"_tag":"Success","value":)", id);
}

std::string die(std::string_view id, std::string_view defect) {
  return failure(id, {{"_tag", "Die"}, {"defect", defect}});
}

std::string interrupted(std::string_view id) {
  return failure(id, {{"_tag", "Interrupt"}, {"fiberId", nullptr}});
}

std::string defect(std::string_view text) {
  return dumpJson({{"_tag", "Defect"}, {"defect", text}});
}

Failing::Failing(const ops::Handler& description, const auth::Caller& caller, const Json& payload)
    : scope_(missingScope(caller, description)) {
  if (description.form == contract::Form::Tool || description.name.starts_with("t3d.")) {
    tag_ = toolError;
  } else if (const auto* known = std::ranges::find(declared, description.name, &Declared::method);
             known != declared.end()) {
    tag_ = known->tag;
    for (const std::string_view field : known->fields) {
      if (!field.empty()) {
        fields_.emplace_back(field == "type" ? "commandType" : field,
                             firstBytes(trim(textAt(payload, field)), 1024));
      }
    }
    if (tag_.starts_with("Git")) {
      fields_.insert(fields_.end(), {{"operation", std::string(description.name)}, {"command", "git"}});
    }
  }
}

std::string Failing::frame(std::string_view id, const Error& error) const {
  Json named = {{"_tag", tag_}, {"code", nameOf(error.code)}, {"message", error.message}};
  if (error.code == ErrorCode::ScopeRequired) {
    named.update({{"_tag", "EnvironmentAuthorizationError"}, {"requiredScope", nameOf(scope_)}});
  } else if (tag_.empty() || (error.code == ErrorCode::BadArguments && tag_ != toolError)) {
    return die(id, error.message);
  } else {
    for (const auto& [name, value] : fields_) {
      named[name] = value;
    }
    // Clients make the message of a git error from this.
    if (tag_.starts_with("Git")) {
      named["detail"] = error.message;
    }
  }
  return failure(id, {{"_tag", "Fail"}, {"error", std::move(named)}});
}

bool isSilentStream(std::string_view method) {
  constexpr std::array<std::string_view, 10> silent{
      "subscribeWorktreeSetup",     "subscribeProjectClones",
      "subscribeTerminalMetadata",  "subscribeTerminalEvents",
      "subscribePreviewEvents",     "subscribeDiscoveredLocalServers",
      "subscribeDeviceState",       "subscribeAuthAccess",
      "subscribeResourceTelemetry", "orchestration.subscribeCommandOutput"};
  return std::ranges::find(silent, method) != silent.end();
}

} // namespace t3::api::frames
