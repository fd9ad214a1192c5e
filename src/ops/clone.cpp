#include "table.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <filesystem>
#include <string>
#include <system_error>

namespace t3::ops {
namespace {

Result<Json> cloneInto(const std::string& url, const Path& destination) {
  T3_TRY(git::clone(url, destination));
  std::error_code problem;
  const Path real = std::filesystem::canonical(destination, problem);
  return Json{{"cwd", (problem ? destination : real).string()}, {"remoteUrl", git::withoutLogin(url)}};
}

Reply cloneProject(Call& call) {
  const Path destination = Path(config::expandHome(call.text("destinationPath"))).lexically_normal();
  if (!destination.is_absolute()) {
    co_return invalid("The folder {} is a relative path. Give an absolute one.",
                      ellipsize(call.text("destinationPath"), 200));
  }
  co_return co_await call.engine.loop().offload(engine::Pool::Network, (destination / "").string(), [&] {
    return cloneInto(call.text("remoteUrl"), destination);
  });
}

} // namespace

Operations cloneOperations() {
  using namespace schema;
  return {
      {"t3_project_clone", "Clones a repository. t3_project_create then registers it.", Right::Operate,
       [] {
         return object({required("remoteUrl", text(), "A login in it is used once, and not stored."),
                        required("destinationPath", text(), "A new or empty folder, as an absolute path.")});
       },
       cloneProject},
  };
}

} // namespace t3::ops
