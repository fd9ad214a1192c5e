

#include "t3/admin/demo_site.hpp"

#include "t3/base/text.hpp"
#include "t3/daemon/find.hpp"
#include "t3/process/keeper.hpp"

#include <csignal>

namespace t3::admin {

DemoSite::~DemoSite() {
  if (folder_.empty()) {
    return;
  }
  endDaemon(SIGTERM);
  // An agent is still there if the demo ended while its daemon was down.
  std::ranges::for_each(listFolder(layout().agents()), process::discardKeeper);
  removeAll(folder_);
}

Result<> DemoSite::create() {
  std::error_code problem;
  const Path temporary = fs::temp_directory_path(problem);
  std::string pattern = (temporary / "t3-demo-XXXXXX").string();
  if (problem || mkdtemp(pattern.data()) == nullptr) {
    return invalid("Cannot make a temporary folder. Set TMPDIR to a folder that you can write to.");
  }
  folder_ = config::expandPath(pattern);
  T3_TRY(makePrivateFolder(repository()));
  T3_TRY(replaceFile(repository() / "README.md", "A repository for t3d's demo.\n", Durability::Unsynced));
  T3_TRY(git({"init", "--initial-branch=main"}));
  T3_TRY(git({"config", "user.name", "t3 demo"}));
  T3_TRY(git({"config", "user.email", "demo@t3d.invalid"}));
  T3_TRY(git({"add", "README.md"}));
  return git({"commit", "-m", "Add a README"});
}

Result<int> DemoSite::startDaemon() {
  const Path logFile = folder_ / "daemon.log";
  const process::Command serve =
      command({process::ownProgram().string(), "serve", "--base-dir", layout().base.string()});
  T3_LET(started, process::Background::start(serve, logFile));
  daemon_ = started;
  bool serves = false;
  holdsWithin(20s, [&] {
    serves = daemon::findDaemon(layout()).value_or(std::nullopt).has_value();
    return serves || daemon_->exitStatus().has_value();
  });
  if (!serves) {
    const std::string log = cleanUtf8(readFile(logFile, 1U << 20U).value_or(""));
    return fail(ErrorCode::Unavailable, "The demo's daemon did not start. Its log ends: {}",
                lastBytes(trim(log), 400));
  }
  return daemon_->pid();
}

void DemoSite::endDaemon(int signal) {
  // Once it is reaped its pid may be another's, so it is never signalled after that.
  const auto gone = [this] { return !daemon_ || daemon_->exitStatus().has_value(); };
  for (const int next : {signal, SIGKILL}) {
    if (!gone()) {
      kill(daemon_->pid(), next);
      holdsWithin(20s, gone);
    }
  }
}

process::Command DemoSite::command(std::vector<std::string> argv) const {
  // The user's settings for git and for t3 have no say here.
  process::Environment environment = process::currentEnvironment();
  std::erase_if(environment, [](const auto& variable) {
    return variable.first.starts_with("T3") || variable.first.starts_with("GIT_") ||
           variable.first.starts_with("XDG_");
  });
  environment["HOME"] = folder_.string();
  // The daemon that is killed cannot remove its temporary files.
  environment["TMPDIR"] = folder_.string();
  environment["GIT_CONFIG_NOSYSTEM"] = "1";
  return {.argv = std::move(argv), .cwd = repository(), .environment = std::move(environment)};
}

Result<> DemoSite::git(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "git");
  T3_LET(finished, process::run(command(std::move(arguments))));
  if (!finished.status.succeeded()) {
    return fail(ErrorCode::Internal, "git could not make the demo's repository: {}", trim(finished.errors));
  }
  return {};
}

} // namespace t3::admin
