#include "job_host.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/providers.hpp"

namespace t3::engine {
namespace {

constexpr Duration flushDelay{200};
constexpr std::size_t maxPendingBytes = 4U << 20U;

/// Leaves out a last character that may still lack bytes.
std::size_t wholeCharacters(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if ((byte & 0xC0U) != 0x80U) {
      return byte < 0x80U ? bytes.size() : bytes.size() - back;
    }
  }
  return bytes.size();
}

} // namespace

process::Command shellCommand(const config::Layout& layout, const std::string& script, const std::string& cwd,
                              const core::Project* project, const core::Thread& thread) {
  process::Command command{{"/bin/sh", "-c", R"(exec </dev/null 2>&1; exec /bin/sh -c "$1")", "sh", script},
                           cwd,
                           variablesOf(layout, thread)};
  command.environment["PWD"] = cwd;
  command.environment["T3CODE_PROJECT_ROOT"] = project != nullptr ? project->workspaceRoot : "";
  if (thread.worktreePath) {
    command.environment["T3CODE_WORKTREE_PATH"] = *thread.worktreePath;
  }
  return command;
}

Callback<> discardingOf(const config::Layout& layout, const std::string& id) {
  return [keeperFolder = layout.agents() / id, own = layout.privateFolders() / id] {
    process::discardKeeper(keeperFolder);
    removeAll(own);
  };
}

JobHost::JobHost(Loop& loop, Path folder, std::uint64_t offset, Report report)
    : loop_(loop), folder_(std::move(folder)), offset_(offset), report_(std::move(report)), timer_(loop) {}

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
  pending_ += bytes;
  if (pending_.size() > maxPendingBytes) {
    flush(false);
  } else if (!timer_.isSet()) {
    timer_.set(flushDelay, [this] { flush(false); });
  }
}

void JobHost::flush(bool all) {
  const std::size_t size = all ? pending_.size() : wholeCharacters(pending_);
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
