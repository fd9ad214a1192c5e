#pragma once

// What people and other agents say of a thread's change.

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"
#include "t3/core/ids.hpp"

namespace t3::core {

inline constexpr std::size_t maxComments = 100;
inline constexpr std::size_t maxFindings = 100;

/// One that waits to be sent to the agent with the others.
struct LineComment {
  std::string id;
  /// From the top of the checkout.
  std::string path;
  std::int64_t line = 0;
  /// The line is one of the file as it was before the change.
  bool isOld = false;
  std::string text;
  /// That line and those around it, when the comment was made.
  std::string code;
  Time createdAt;
};
T3_FIELDS(LineComment, id, path, line, isOld, text, code, createdAt)

enum class Severity { Blocking, Minor };
T3_ENUM_NAMES(Severity, "blocking", "minor")

struct Finding {
  std::string path;
  std::int64_t line = 0;
  Severity severity = Severity::Blocking;
  std::string text;
};
T3_FIELDS(Finding, path, line, severity, text)

/// What a reviewer submits as its output.
struct ReviewReport {
  std::string summary;
  std::vector<Finding> findings;
};
T3_FIELDS(ReviewReport, summary, findings)

struct Review {
  /// The read-only thread that does it.
  ThreadId reviewerId;
  /// The id of the change that it is of.
  std::string change;
  /// Its findings go to the agent.
  bool sendsBack = false;
  /// That of the landing which waits for it.
  std::optional<std::int64_t> ticket;
  // It has ended once it has one of these.
  std::optional<ReviewReport> report;
  std::optional<std::string> problem;

  [[nodiscard]] bool hasEnded() const { return report || problem; }
};
T3_FIELDS(Review, reviewerId, change, sendsBack, ticket, report, problem)

// Inputs.

struct AddComment {
  LineComment comment;
};

struct RemoveComments {
  std::vector<std::string> ids;
};

struct BeginReview {
  Review review;
};

/// What a reviewer tells the thread that it has reviewed.
struct ReviewEnded {
  ThreadId reviewerId;
  std::optional<ReviewReport> report;
  std::string problem;
};

} // namespace t3::core
