#pragma once

// Work that crosses to another machine.

#include "t3/core/request.hpp"
#include "t3/core/run.hpp"

namespace t3::core {

/// On the machine that does the work: the thread elsewhere whose task it is.
struct DelegatedFrom {
  std::string environmentId;
  ThreadId threadId;
  std::string title;
};
T3_FIELDS(DelegatedFrom, environmentId, threadId, title)

/// On the parent's machine: the thread elsewhere that does a task. A thread with the same id stands in for it
/// here, and holds the task, the open requests and the result as any child does.
struct RemoteChild {
  std::string environmentId;
  ThreadId threadId;
  std::string label;
  /// Why that machine was not reached at the last try.
  std::optional<std::string> problem;
};
T3_FIELDS(RemoteChild, environmentId, threadId, label, problem)

/// The conversations that a sandboxed thread may read: its own, those that it has started, and this
/// project's.
struct Reach {
  ThreadId threadId;
  /// May be empty.
  ProjectId projectId;
};
T3_FIELDS(Reach, threadId, projectId)

struct OwedAnswer {
  RequestId requestId;
  Response response;
};
T3_FIELDS(OwedAnswer, requestId, response)

/// What a stand-in keeps, above all what it has yet to tell the other machine.
struct RemoteWork {
  /// How the thread is to be made there, as JSON text.
  std::string launch;
  /// From when a start may have been sent, until the task is known to be over there.
  bool mayRun = false;
  std::vector<OwedAnswer> answers;
  /// As last heard.
  bool waitsForChildren = false;
};
T3_FIELDS(RemoteWork, launch, mayRun, answers, waitsForChildren)

struct RemoteRequest {
  RequestId id;
  RequestKind kind = RequestKind::Permission;
  std::string text;
  std::vector<Question> questions;
};
T3_FIELDS(RemoteRequest, id, kind, text, questions)

/// How a task stands on the machine that does it.
struct RemoteProgress {

  /// Terminal only once the whole task is over.
  RunStatus status = RunStatus::Starting;
  bool waitsForChildren = false;
  std::vector<RemoteRequest> requests;
  Usage usage;
  std::string reply;
  std::optional<Failure> failure;
  std::optional<Verification> verification;
  std::optional<std::string> executedModel;
  std::optional<std::string> output;
  /// As JSON text.
  std::optional<std::string> workspace;
};
T3_FIELDS(RemoteProgress, status, waitsForChildren, requests, usage, reply, failure, verification,
          executedModel, output, workspace)

} // namespace t3::core
