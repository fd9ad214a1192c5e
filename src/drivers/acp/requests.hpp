#pragma once

// What an agent asks of its client: permissions and forms.

#include "../json_rpc.hpp"
#include "state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

inline constexpr rpc::Writer wire;

/// Answers at once what the mode decides or is not supported, and opens a request for the rest.
void takeRequest(State& state, const rpc::Message& message, Output& out);

void answerRequest(State& state, const std::string& key, const core::Response& response, Output& out);

/// Withdraws the request with this JSON-RPC id, and tells the agent that it is cancelled.
void withdrawRequest(State& state, const Json& id, Output& out);
void withdrawAllRequests(State& state, Output& out);
/// All but those of subagents that go on.
void withdrawTurnRequests(State& state, Output& out);

/// Asks the agent to end its turn, once, and withdraws every request.
void cancelTurn(State& state, Output& out);

} // namespace t3::drivers::acp
