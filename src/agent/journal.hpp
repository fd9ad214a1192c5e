#pragma once

// The scripted agent's conversations, one file of JSON lines each. A failure to store is not
// reported: the session then cannot be resumed.

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/json.hpp"

#include <vector>

namespace t3::agent {

inline constexpr std::string_view sessionPrefix = "scripted-";
inline constexpr std::size_t maxRecordBytes = 64U << 10U;

enum class Role { Prompt, Reply, Result };
T3_ENUM_NAMES(Role, "prompt", "reply", "result")

struct Totals {
  std::int64_t prompts = 0;
  std::int64_t images = 0;
  std::int64_t tokens = 0;
  double costUsd = 0;
};
T3_FIELDS(Totals, prompts, images, tokens, costUsd)

/// Each holds the folder and the totals, so that the oldest can be dropped.
struct Record {
  Role role = Role::Prompt;
  std::string text;
  std::string cwd;
  Totals totals;
  /// The clientRequestId of the call that this is the result of.
  std::optional<std::string> key;
};
T3_FIELDS(Record, role, text, cwd, totals, key)

void appendRecord(const std::string& sessionId, Record record);
void writeRecords(const std::string& sessionId, const std::vector<Record>& records);

/// Empty if the session is not known.
std::vector<Record> readRecords(const std::string& sessionId);

/// As session/list gives them, newest first. An empty `cwd` stands for all.
Json listSessions(const std::string& cwd);

} // namespace t3::agent
