#pragma once

// Choosing threads on the command line: by name, several at once, or by a filter.

#include "context.hpp"

#include "t3/contract/overview.hpp"

namespace t3::cli {

/// `word` may be `.`.
Result<Answer<ThreadResolve::Result>> resolveThread(const Context& context, const string& word);

/// What to give the daemon for a word that names a thread, so that it means one thread for the whole command.
Result<string> pinThreadName(const Context& context, std::string_view command, const string& word);

T3_RECORD(ScopeFlags,
  (optional<string>, since, flag("--since TIME", "Those that have worked since 18:00, 12h or a date, or are unfinished"))
  (optional<string>, batchId, anId.flag("--batch BATCH", "Those of this batch"))
  (Map<string>, labels, flag("--label KEY[=VALUE]", "Those with this label"))
  (optional<string>, projectId, projectFlag));

Result<ThreadSelection> selectionOf(const ScopeFlags& flags);

T3_RECORD(ThreadFilterFlags,
  (vector<string>, states, flag("--state STATE", "Those in these states, like ready,failed"))
  (ScopeFlags, scope, inlined)
  (bool, allProjects, flag("--all", "Of every project, and not only of this folder's")));

/// Whether it names more than a project.
bool narrows(const ThreadFilterFlags& flags);

/// Outside any project it fails, unless `orAllProjects`.
Result<ThreadFind::Args> findArgsOf(const Context& context, const ThreadFilterFlags& flags,
                                    bool orAllProjects);

/// Up to `most`, with their array as `raw`. `nextCursor` is set if there are more.
Result<Answer<ThreadFind::Result>> findThreads(const Context& context, ThreadFind::Args args,
                                               Int most = INT64_MAX);

T3_RECORD(SeveralThreads,
  (vector<string>, names, anId.argument("[threads]", "One or more; or else give a filter"))
  (ThreadFilterFlags, filter, inlined));

/// The one name, if that is all that was given. The output is then one result, and not a list.
optional<string> onlyName(const SeveralThreads& given);

struct ChosenThread {
  string id;
  string title;
};

/// Fails if any name fits no thread, so that nothing is done for the others.
Result<vector<ChosenThread>> chooseThreads(const Context& context, const SeveralThreads& given);

struct ActOutcome {
  Json json;
  string line;
  ExitCode code = ExitCode::Success;
};

/// Tries each, whatever became of the others. Needing a person comes first in the exit code, then a timeout.
ExitCode actOnEach(const Context& context, const vector<ChosenThread>& threads,
                   const std::function<Result<ActOutcome>(const ChosenThread&)>& act);

} // namespace t3::cli
