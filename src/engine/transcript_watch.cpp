#include "transcript_watch.hpp"

#include "provider_io.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace t3::engine {
namespace {

/// Empty if the file has not changed since that time.
std::string endIfChanged(const Path& file, Time since) {
  constexpr off_t transcriptEndBytes = off_t{256} * 1024;
  const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  // Some file systems keep only whole seconds.
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      Time(std::chrono::seconds(status.st_mtime + 1)) < since) {
    return {};
  }
  const off_t size = std::min(status.st_size, transcriptEndBytes);
  std::string tail(static_cast<std::size_t>(size), '\0');
  const ssize_t count = pread(fd.get(), tail.data(), tail.size(), status.st_size - size);
  tail.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return tail;
}

} // namespace

void TranscriptWatch::follow(Shared& shared, const core::ThreadState& state) {
  const auto& agent = state.control.agent;
  if (!agent || !agent->lastTurnEndedAt || agent->phase != core::AgentPhase::Ready || !state.providerThread ||
      !state.providerThread->nativeThreadRef) {
    search_.reset();
    return;
  }
  const std::string& id = state.providerThread->nativeThreadRef->nativeId;
  if (search_ && search_->nativeId == id &&
      (search_->file || search_->turnEndedAt == agent->lastTurnEndedAt)) {
    return;
  }
  search_ = std::make_shared<Search>(Search{id, *agent->lastTurnEndedAt});
  const auto providers = shared.providers();
  const auto provider = providers->find(agent->setup.modelSelection.instanceId);
  if (!provider || !provider->driver->traits().keepsTranscript) {
    return;
  }
  search_->driver = provider->driver;
  const auto found = std::make_shared<std::optional<Path>>();
  shared.loop.offload(
      Pool::Reads, {},
      [providers, provider, id, found] {
        *found = provider->driver->findTranscript(provider->instance,
                                                  *makeProviderIo(providers, *provider, "/"), id);
      },
      [search = search_, found] {
        search->file = std::move(*found);
        search->isInDoubt = false;
      });
}

void TranscriptWatch::adopt(Shared& shared, const core::ThreadState& state) {
  follow(shared, state);
  if (search_ && search_->driver != nullptr) {
    search_->isInDoubt = true;
  }
}

bool TranscriptWatch::hasReplyAfter(Time time) const {
  if (!search_ || !search_->file) {
    return search_ && search_->isInDoubt;
  }
  const std::string tail = endIfChanged(*search_->file, time);
  for (std::string_view rest = tail; !rest.empty();) {
    const std::size_t lineBreak = rest.rfind('\n');
    if (const auto replied = search_->driver->timeOfReply(rest.substr(lineBreak + 1))) {
      return *replied > time;
    }
    rest = rest.substr(0, lineBreak == std::string_view::npos ? 0 : lineBreak);
  }
  return false;
}

} // namespace t3::engine
