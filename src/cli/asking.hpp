#pragma once

#include "run_watcher.hpp"

#include "t3/contract/thread_life.hpp"

namespace t3::cli {

inline constexpr Rules yesFlag = flag("--yes", "On a terminal, do not ask first");

/// Whether stdin and stderr are a terminal, and this process is in its foreground.
bool canAsk();

/// What the person types, or nothing at the end of the input.
std::string askLine(std::string_view label);
/// Whether they answer yes.
bool agrees(std::string_view question);

/// Asks the person at the terminal about the run's first pending request, and passes the answer on.
/// True once the request no longer waits, whoever answered it. False if the input or the time ends first.
Result<bool> askInPlace(const Context& context, const RunState& state, Clock::time_point deadline);

/// On a terminal, shows what `deletion_preview` says of `target`, and fails unless the person agrees.
Result<> confirmDeletion(const Context& context, const DeletionPreview::Args& target,
                         const std::string& question);

/// One secret for each label: typed without echo if stdin is a terminal, else piped in.
Result<std::vector<std::string>> readSecrets(const std::vector<std::string>& labels);

} // namespace t3::cli
