#pragma once

// How an ACP agent gets t3d's own tools, and the instructions for them.

#include "state.hpp"

#include "t3/base/json.hpp"

namespace t3::drivers::acp {

/// Holds the path of `t3` in the environment of an agent that may need to run it.
constexpr const char* ownProgramVariable = "T3_PROGRAM";

/// The arguments for `sh` that run `t3 mcp` as the thread. They hold all that it needs, since an agent may
/// clear the environment of its servers, and without its token file `t3` would act as the owner.
std::vector<std::string> relayOf(const ToolServer& server);

/// For the requests that open a session.
Json mcpServersOf(const State& state);

/// What goes with a conversation's first prompt. Empty if nothing does.
std::string instructionsOf(const ToolServer& server, Dialect dialect);

/// The block to put ahead of this prompt, once. A slash command is only known as one if it comes first.
std::optional<std::string> takeInstructions(State& state, std::string_view prompt);

/// A stored prompt as its user wrote it.
std::string_view withoutInstructions(std::string_view text);

/// Whether a permission request is for one of the server's tools. A title proves nothing: a model can choose
/// it.
bool isOwnTool(const State& state, const Json& call, const Tool& tool);

} // namespace t3::drivers::acp
