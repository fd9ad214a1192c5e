#include "environment.hpp"

#include "t3/config/service_environment.hpp"

namespace t3::cli {

Result<process::Environment> readServiceEnvironment(const config::Layout& layout) {
  const Path file = layout.serviceEnvironment();
  T3_LET(text, pathExists(file) ? readFile(file, 1U << 20U) : "");
  auto variables = config::parseServiceEnvironment(text);
  return variables ? std::move(variables) : invalid("Fix {}: {}", file.string(), variables.error().message);
}

} // namespace t3::cli
