#pragma once

namespace t3::agent {

/// The whole of `t3 agent`: an ACP agent on stdio that follows the `@@` directives in its prompt.
int runScriptedAgent();

} // namespace t3::agent
