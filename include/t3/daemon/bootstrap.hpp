#pragma once

// How a desktop app that starts the daemon tells it where to listen, and what it will sign in with.

#include "t3/base/json.hpp"
#include "t3/daemon/serve.hpp"

namespace t3::daemon {

/// Reads one line of JSON, and closes the descriptor. No error quotes it.
Result<Json> readBootstrap(int descriptor);

/// Makes it this process's stdin, and has `argv` name that, for the program that the process is about to
/// become.
Result<> handBootstrapOn(const Json& bootstrap, std::vector<std::string>& argv);

/// `serve` in desktop mode. `bootstrap` is null if the app gave none.
Result<> serveDesktop(const config::Layout& layout, ServeFlags flags, std::vector<std::string> argv,
                      const Json& bootstrap);

} // namespace t3::daemon
