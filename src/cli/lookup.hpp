#pragma once

// Finds the projects and threads that arguments name, without starting a daemon.

#include "context.hpp"

namespace t3::cli {

/// Every entry under `key`, from all pages of a list operation.
Result<Json> listAll(const Context& context, std::string_view operation, Json arguments,
                     std::string_view key);

/// The folder that a `<project>` argument names, or nothing if it is to be taken for an id.
Result<std::optional<Path>> projectFolder(const std::string& argument);

Result<Json> projectById(const Context& context, const std::string& id);

/// By id, or by a path inside it.
Result<Json> findProject(const Context& context, const std::string& argument);

Result<Json> readSummary(const Context& context, const std::string& threadId);

/// The whole id of a thread's run. Only a recent one is found by the start of its id.
Result<std::string> findRun(const Context& context, const std::string& threadId, const std::string& id);

struct FoundThread {
  std::string id;
  /// Only a daemon can finish or stop its work.
  bool unfinished = false;
};

Result<FoundThread> findThread(const Context& context, const std::string& id);

} // namespace t3::cli
