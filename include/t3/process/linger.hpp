#pragma once

// `t3 linger [--tell] COMMAND...` runs a script, and stays for as long as anything that it has started. A
// keeper or a sandbox ends with its command, so this is what keeps a service alive in them.

#include <span>
#include <string_view>

namespace t3::process {

inline constexpr std::string_view tellFlag = "--tell";
/// With that flag it comes on stdout, if the script has succeeded and left something running.
inline constexpr std::string_view lingerMark = "\036t3 lingers\n";

/// The whole of `t3 linger`; `arguments` are those after "linger". It ends at once if the script fails.
int runLinger(std::span<char*> arguments);

} // namespace t3::process
