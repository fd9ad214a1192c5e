#pragma once

#include "run_watcher.hpp"

namespace t3::cli {

/// Whether stdin and stderr are a terminal, and this process is in its foreground.
bool canAsk();

/// Asks the person at the terminal about the run's first pending request, and passes the answer on.
/// True once the request no longer waits, whoever answered it. False if the input or the time ends first.
Result<bool> askInPlace(const Context& context, const RunState& state, Clock::time_point deadline);

/// On a terminal, shows what `deletion_preview` says of `target`, and fails unless the person agrees.
Result<> confirmDeletion(const Context& context, const Json& target, const std::string& question);

/// One secret for each label: typed without echo if stdin is a terminal, else piped in.
Result<std::vector<std::string>> readSecrets(const std::vector<std::string>& labels);

} // namespace t3::cli
