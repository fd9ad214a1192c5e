#pragma once

// The shortcuts of T3's clients. The file is a list of rules, each `{key, command, when?}`. A command that
// has none there has its usual ones. Both functions block.

#include "t3/base/files.hpp"
#include "t3/base/json.hpp"
#include "t3/config/layout.hpp"

namespace t3::t3compat {

inline Path keybindingsFile(const config::Layout& layout) {
  return layout.userdata() / "keybindings.json";
}

/// `{keybindings, issues}`.
Json readKeybindings(const Path& file);

/// `added` may be null.
Result<> changeKeybindings(const Path& file, const Json& removed, const Json& added);

} // namespace t3::t3compat
