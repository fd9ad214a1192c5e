#pragma once

#include "t3/contract/common.hpp"
#include "t3/core/project.hpp"

namespace t3::contract {

struct ProjectList {
  static constexpr Spec spec{"t3_project_list", "Lists the projects, oldest first.", Right::SeeStatus,
                             Agents::Any};
  T3_RECORD(Args, (optional<Int>, cursor, aCursor) (Int, limit, pageOf(100), 100));
  T3_RECORD(Result, (vector<core::Project>, projects) (Nullable<Int>, nextCursor));
};

struct ProjectRead {
  static constexpr Spec spec{"t3_project_read", "Reads one project.", Right::SeeStatus, Agents::Any};
  T3_RECORD(Args, (optional<string>, projectId, namesProject));
  using Result = core::Project;
};

struct ProjectResolve {
  static constexpr Spec spec{"project_resolve", "Finds the project that a path belongs to.", Right::Read,
                             Agents::Shell};
  T3_RECORD(Args, (string, path, trimmed().about("An absolute path.")));
  using Result = core::Project;
};

T3_RECORD(ScriptChoice,
  (string, id, anId) (string, name, anId) (string, command, trimmed(65536))
  (core::ScriptIcon, icon, any, core::ScriptIcon::Play) (bool, runOnWorktreeCreate)
  (optional<bool>, runOnSettle) (optional<bool>, stopOnSettle) (optional<bool>, async));

T3_RECORD(ProjectChange,
  (optional<string>, title, trimmed(512).about("The folder's name by default."))
  (optional<string>, workspaceRoot, trimmed().about("The project's folder, as an absolute path."))
  (bool, createWorkspaceRootIfMissing)
  (Patch<WholeModelChoice>, defaultModelSelection, about("The model of its new threads."))
  (optional<vector<ScriptChoice>>, scripts));

struct ProjectCreate {
  static constexpr Spec spec{
      "t3_project_create",
      "Registers a folder as a project. Without workspaceRoot it makes a new git repository.", Right::Operate,
      Agents::Unlimited};
  T3_RECORD(Args, (ProjectChange, change, inlined) (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::Project, project, inlined) (optional<string>, commitError));
};

struct ProjectUpdate {
  static constexpr Spec spec{"t3_project_update", "Changes the given fields of a project.", Right::Operate,
                             Agents::Unlimited};
  T3_RECORD(Args,
    (optional<string>, projectId, namesProject)
    (ProjectChange, change, inlined)
    (optional<string>, clientRequestId, repeatKey));
  using Result = core::Project;
};

struct ProjectDelete {
  static constexpr Spec spec{.name = "t3_project_delete",
                             .summary = "Removes a project, and pauses its scheduled tasks. Its files stay.",
                             .right = Right::Operate,
                             .agents = Agents::Unlimited,
                             .isDestructive = true};
  T3_RECORD(Args,
    (optional<string>, projectId, namesProject)
    (bool, force, about("Also delete its threads."))
    (optional<string>, clientRequestId, repeatKey));
  using Result = core::Project;
};

struct ProjectClone {
  static constexpr Spec spec{.name = "t3_project_clone",
                             .summary = "Clones a repository. t3_project_create then registers it.",
                             .right = Right::Operate,
                             .agents = Agents::Unlimited,
                             .timeoutThere = std::chrono::hours(1)};
  T3_RECORD(Args,
    (string, remoteUrl, trimmed().about("A login in it is used once, and not stored."))
    (string, destinationPath, trimmed().about("A new or empty folder, as an absolute path.")));
  T3_RECORD(Result, (string, cwd) (string, remoteUrl));
  static constexpr bool isSlow = true;
};

} // namespace t3::contract
