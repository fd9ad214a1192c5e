#pragma once

#include "context.hpp"

#include "t3/contract/landing.hpp"

namespace t3::cli {

/// Waits until each has ended or needs a person, or until the deadline. It tells of their progress on stderr.
Result<vector<LandingView>> followLandings(const Context& context, vector<LandingView> landings,
                                           Deadline deadline = {});

/// One line on where a landing stands.
string describeLanding(const LandingView& landing);

/// Says on stderr what to do about those that have not landed, and gives the exit code.
ExitCode concludeLandings(const Context& context, const vector<LandingView>& landings);

/// The command that tries a held landing again.
vector<string> retryWords(const LandingView& held);

/// Follows one thread's landing, and says how it went.
Exit waitForLanding(const Context& context, const core::ThreadId& id, Deadline deadline);

} // namespace t3::cli
