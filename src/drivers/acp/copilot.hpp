#pragma once

// What Copilot CLI says in the guise of messages.

#include "state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

Result<> configureCopilot(const config::ProviderInstance& instance, const Host& host,
                          const LaunchRequest& request, Program& program);

/// False if the text is part of the reply.
bool takeCopilotRemark(State& state, std::string_view text, Output& out);

/// The turn goes on, so an error that was kept back did not end it.
void releaseCopilotError(State& state, Output& out);

/// It ends a turn that failed like any other, after such an error.
core::Failure copilotFailure(std::string_view error);

} // namespace t3::drivers::acp
