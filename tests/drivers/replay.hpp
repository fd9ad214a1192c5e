#pragma once

// Plays transcripts to a driver. A transcript has one step per line:
//
//   < LINE                  a line from the agent
//   ! open                  Conversation::open
//   ! turn ID TEXT          startTurn
//   ! steer ID TEXT         steer
//   ! interrupt
//   ! respond KEY JSON      respond, with a core::Response such as {"decision":"accept"}
//   > LINE                  a line for the agent that the step above must give
//   = EVENT                 an event that the step above must give, as `describe` writes it
//   # a comment
//
// Indentation and blank lines are ignored.

#include "t3/drivers/driver.hpp"

namespace t3::test {

/// One line, such as `TextDelta key message "hello"`.
std::string describe(const core::AgentEvent& event);

/// Plays the `<` and `!` steps twice: straight, and with a save and a restore after every step. The
/// test fails unless both give the same events and lines, which are returned.
drivers::Output replay(const drivers::Driver& driver, const drivers::LaunchRequest& request,
                       std::string_view transcript);

/// As `replay`, and each step must give exactly the `=` and `>` lines below it, in that order.
void checkTranscript(const drivers::Driver& driver, const drivers::LaunchRequest& request,
                     std::string_view transcript);

/// `checkTranscript` for tests/drivers/transcripts/<name>.txt. With T3_UPDATE_TRANSCRIPTS set, it
/// rewrites the file's `=` and `>` lines instead, to be reviewed as a diff.
void checkRecording(const drivers::Driver& driver, const drivers::LaunchRequest& request,
                    std::string_view name);

} // namespace t3::test
