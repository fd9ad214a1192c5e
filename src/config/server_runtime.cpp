#include "t3/config/server_runtime.hpp"

#include "t3/base/codec.hpp"

namespace t3::config {

std::optional<ServerRuntime> readServerRuntime(const Path& file) {
  const auto runtime = decodeText<ServerRuntime>(readFile(file, 64U << 10U).value_or(""));
  return runtime ? std::optional(*runtime) : std::nullopt;
}

Result<> writeServerRuntime(const Path& file, const ServerRuntime& runtime) {
  return replaceFile(file, dumpJson(encode(runtime)) + "\n", Durability::Unsynced);
}

} // namespace t3::config
