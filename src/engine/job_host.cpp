#include "job_host.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/providers.hpp"
#include "t3/process/linger.hpp"
#include "t3/process/terminal.hpp"

namespace t3::engine {
namespace {

constexpr Duration flushDelay{200};
constexpr std::size_t maxPendingBytes = 4U << 20U;

} // namespace

process::Command shellCommand(const config::Layout& layout, const std::string& script, const std::string& cwd,
                              const core::Project* project, const core::Thread& thread, Shell shell) {
  const std::string start =
      fmt::format(R"(exec </dev/null 2>&1; {}exec /bin/sh -c "$1")",
                  shell == Shell::Sh ? "" : R"(command -v bash >/dev/null && exec bash -c "$1"; )");
  process::Command command{{"/bin/sh", "-c", start, "sh", script}, cwd, variablesOf(layout, thread)};
  if (shell == Shell::Setup) {
    command.argv.emplace(command.argv.begin(), process::tellFlag);
  }
  if (shell >= Shell::Service) {
    command.argv.insert(command.argv.begin(), {process::ownProgram().string(), "linger"});
  }
  command.environment["PWD"] = cwd;
  command.environment["T3CODE_PROJECT_ROOT"] = project != nullptr ? project->workspaceRoot : "";
  if (thread.worktreePath) {
    command.environment["T3CODE_WORKTREE_PATH"] = *thread.worktreePath;
    givePorts(command, layout, *thread.worktreePath);
  }
  return command;
}

void givePorts(process::Command& command, const config::Layout& layout, const std::string& checkout) {
  if (const auto first = firstPortOf(layout, checkout)) {
    command.environment["PORT"] = command.environment["T3_PORT_BASE"] = std::to_string(*first);
  }
}

Callback<> discardingOf(const config::Layout& layout, const std::string& id) {
  return [keeperFolder = layout.agents() / id, own = layout.privateFolders() / id] {
    process::discardKeeper(keeperFolder);
    removeAll(own);
  };
}

JobHost::JobHost(Loop& loop, Path folder, std::uint64_t offset, Report report, Shell shell)
    : loop_(loop), folder_(std::move(folder)), offset_(offset), report_(std::move(report)),
      awaitsMark_(shell == Shell::Setup), timer_(loop) {}

void JobHost::launch(const process::Command& command) {
  link_ = process::KeeperLink::launch(loop_.io(), folder_, process::ownProgram(), command, *this);
}

void JobHost::attach() {
  link_ = process::KeeperLink::attach(loop_.io(), folder_, offset_, *this);
}

void JobHost::saved(std::uint64_t offset) {
  link_->acknowledge(offset);
}

void JobHost::stop() {
  link_->stop();
}

void JobHost::onOutput(std::string_view bytes) {
  const std::size_t searched = pending_.size() - std::min(pending_.size(), process::lingerMark.size());
  pending_ += bytes;
  if (const std::size_t mark = awaitsMark_ ? pending_.find(process::lingerMark, searched) : std::string::npos;
      mark != std::string::npos) {
    std::string rest = pending_.substr(mark + process::lingerMark.size());
    pending_.resize(mark);
    flush(true);
    pending_ = std::move(rest);
    offset_ += process::lingerMark.size();
    awaitsMark_ = false;
    const Report report = report_;
    report(core::JobEnded{.exitCode = 0, .lingersFrom = offset_});
  } else if (pending_.size() > maxPendingBytes) {
    flush(false);
  } else if (!timer_.isSet()) {
    timer_.set(flushDelay, [this] { flush(false); });
  }
}

void JobHost::flush(bool all) {
  std::size_t size = all ? pending_.size() : process::wholeCharacters(pending_);
  // The rest of the mark may be on its way.
  if (const std::size_t mark =
          awaitsMark_ && !all ? pending_.rfind(process::lingerMark.front()) : std::string::npos;
      mark != std::string::npos && process::lingerMark.starts_with(std::string_view(pending_).substr(mark))) {
    size = mark;
  }
  if (size > 0) {
    offset_ += size;
    std::string text = cleanUtf8(std::string_view(pending_).substr(0, size));
    pending_.erase(0, size);
    report_(core::JobOutput{std::move(text), offset_});
  }
}

void JobHost::onExit(process::AgentExit exit) {
  flush(true);
  core::JobEnded ended{.how = "vanished", .lost = !exit.status && !exit.spawnError, .endedAt = exit.exitedAt};
  if (exit.spawnError) {
    ended.how = fmt::format("could not be started ({})", cleanUtf8(*exit.spawnError));
  } else if (exit.status) {
    ended.how = process::describe(*exit.status);
    ended.exitCode = exit.status->signal == 0 ? std::optional(exit.status->code) : std::nullopt;
  }
  const Report report = report_;
  report(std::move(ended));
}

} // namespace t3::engine
