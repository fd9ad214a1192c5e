#pragma once

#include "handlers.hpp"

namespace t3::t3compat {

/// The members of a server's configuration that come from files: `settings`, `keybindings`, `issues` and
/// `availableEditors`.
Async<Result<Json>> readClientSettings(workflows::Services& services, auth::Caller caller);

/// The ids of those that are installed. Blocks.
Json installedEditors();

/// A window would be of no use to another machine, and an editor runs whatever its folder says.
bool mayOpenEditor(workflows::Services& services, const auth::Caller& caller);

} // namespace t3::t3compat
