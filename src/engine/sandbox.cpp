#include "t3/engine/sandbox.hpp"

namespace t3::engine {

Result<> probeSandbox() {
  return invalid("A sandbox cannot be enforced here. Leave it out.");
}

Result<process::Command> confine(const Confinement& /*confinement*/, process::Command command) {
  T3_TRY(probeSandbox());
  return command;
}

} // namespace t3::engine
