#include "agent_host.hpp"

#include "credentials.hpp"

#include "t3/base/json.hpp"
#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/process/launcher.hpp"

#include <csignal>

namespace t3::engine {
namespace {

/// A kill by a person looks like one for want of memory, so only a line that could cause that is blamed for
/// it.
constexpr std::size_t riskyLineBytes = 8U << 20U;

std::string quoteErrors(std::string_view tail) {
  constexpr std::size_t shownBytes = 600;
  const std::string text = oneLine(cleanUtf8(tail));
  return text.empty() ? "" : fmt::format(" Its stderr ends: \"{}\".", lastBytes(text, shownBytes));
}

/// As a machine that shuts down ends its processes.
bool endedPolitely(process::ExitStatus status) {
  constexpr int shellOffset = 128;
  const int signal = status.signal != 0 ? status.signal : status.code - shellOffset;
  return signal == SIGTERM || signal == SIGHUP || status.succeeded();
}

} // namespace

AgentHost::AgentHost(Owner& owner, Path folder, store::AgentCursor cursor,
                     std::unique_ptr<drivers::Conversation> conversation, std::string token)
    : owner_(owner), folder_(std::move(folder)), cursor_(std::move(cursor)),
      conversation_(std::move(conversation)), token_(std::move(token)),
      lines_(maxAgentLineBytes, cursor_.outputOffset, cursor_.skippingLine) {}

void AgentHost::launch(Loop& loop, const process::Command& command) {
  loop_ = &loop;
  link_ = process::KeeperLink::launch(loop.io(), folder_, process::ownProgram(), command, *this);
}

void AgentHost::attach(Loop& loop) {
  loop_ = &loop;
  lines_.ban(process::crashNotesIn(folder_));
  foundEnded_ = !process::keeperAlive(folder_);
  link_ = process::KeeperLink::attach(loop.io(), folder_, cursor_.outputOffset, *this);
}

void AgentHost::take(drivers::Output& output) {
  for (std::string& line : output.lines) {
    newInputs_.push_back({++cursor_.lastInput, std::move(line)});
  }
  for (core::AgentEvent& event : output.events) {
    owner_.onAgentInput(core::AgentSaid{std::move(event), link_ ? link_->lastOutputAt() : std::nullopt});
  }
  output.lines.clear();
  output.events.clear();
}

void AgentHost::save(store::ThreadWrite& write) {
  write.cursor = cursor_;
  write.cursor->outputOffset = longLine_ ? longLine_->offset : lines_.offset();
  write.cursor->skippingLine = lines_.skipping();
  write.cursor->conversation = conversation_ ? conversation_->save() : cursor_.conversation;
  write.inputs = std::exchange(newInputs_, {});
  unsaved_ = false;
}

void AgentHost::saved(std::uint64_t outputOffset, std::vector<store::AgentInput> inputs) {
  for (store::AgentInput& input : inputs) {
    const std::string placeholder = Credentials::placeholderOf(cursor_.id);
    if (const std::size_t at = input.line.find(placeholder); at != std::string::npos) {
      input.line.replace(at, placeholder.size(), token_);
    }
    lastSent_ = input.number;
    link_->send(input.number, std::move(input.line.append("\n")));
  }
  if (outputOffset > cursor_.outputOffset) {
    cursor_.outputOffset = outputOffset;
    link_->acknowledge(outputOffset);
    riskyLines_.erase(riskyLines_.begin(), riskyLines_.lower_bound(outputOffset));
  }
}

void AgentHost::stop() {
  link_->stop();
}

std::string AgentHost::diagnosis() const {
  return fmt::format("It has not answered {}.{}", conversation_ ? conversation_->phase() : "the daemon",
                     quoteErrors(link_ ? link_->errorTail() : ""));
}

void AgentHost::read(std::string_view bytes) {
  unsaved_ = true;
  const std::uint64_t offset = lines_.offset();
  // Output comes in pieces far shorter than this, so only a piece's first line can be long.
  if (auto line = lines_.takeLongLine(bytes, shortJsonBytes)) {
    noteIfRisky(offset, line->size());
    longLine_ = std::make_shared<LongLine>(offset, std::string(bytes));
    link_->pause(true);
    auto abridge = [text = std::move(*line)]() mutable -> Result<AbridgedJson> {
      return abridgeJson(std::move(text));
    };
    spawn(loop_->offload(Pool::Reads, {}, std::move(abridge)),
          [this, awaited = std::weak_ptr(longLine_)](const Result<AbridgedJson>& abridged) {
            if (!awaited.expired()) {
              onAbridged(abridged);
            }
          });
    return;
  }
  const auto onLine = [this](std::string_view line) { receive(line, lines_.offset() - line.size() - 1); };
  lines_.feed(bytes, onLine, [this] {
    reportLine(lines_.isBanned() ? "The daemon died while it read a line from the agent, so that line was "
                                   "skipped. If the turn does not end, stop it and send a message."
                                 : "The agent wrote a line longer than the limit of 64 MiB. It was skipped.");
  });
  noteIfRisky(lines_.offset(), lines_.partialBytes());
}

void AgentHost::receive(std::string_view line, std::uint64_t offset) {
  // The line comes again after a restart, so it must not bring down one daemon after another.
  const process::CrashWatch watch(folder_, offset);
  drivers::Output output;
  try {
    if (conversation_) {
      conversation_->receive(line, output);
    }
  } catch (const std::exception&) {
    log::error("The {} driver could not read a line of agent {}.", cursor_.driver, cursor_.id.value);
    reportLine("A line from the agent could not be read, and was skipped.");
  }
  take(output);
}

void AgentHost::noteIfRisky(std::uint64_t offset, std::size_t lineBytes) {
  if (lineBytes > riskyLineBytes) {
    riskyLines_.try_emplace(offset, folder_, offset);
  }
}

void AgentHost::onAbridged(const Result<AbridgedJson>& line) {
  const auto done = std::exchange(longLine_, nullptr);
  if (!line) {
    reportLine("There was no memory for a long line from the agent. It was skipped.");
  } else {
    if (line->droppedValues) {
      reportLine(fmt::format(
          "The agent wrote a line with more than {} values. The ends of its longest lists were left out.",
          maxJsonValues));
    }
    receive(line->text, done->offset);
  }
  link_->pause(false);
  read(done->laterOutput);
  if (done->exit) {
    reportExit(std::move(*done->exit));
  } else {
    owner_.onAgentPause();
  }
}

void AgentHost::reportLine(std::string message) {
  owner_.onAgentInput(core::AgentFault{{core::FailureCode::LineTooLong, std::move(message)}});
}

void AgentHost::onOutput(std::string_view bytes) {
  read(bytes);
  owner_.onAgentPause();
}

void AgentHost::onInputTaken(std::uint64_t number) {
  if (number > cursor_.inputsTaken) {
    cursor_.inputsTaken = number;
    if (number == lastSent_) {
      unsaved_ = true;
      owner_.onAgentInputTaken();
    }
  }
}

void AgentHost::onErrors() {
  // An agent that has spoken is running.
  auto waiting = lines_.offset() == 0 ? process::awaitedAllocation(link_->errorTail()) : std::nullopt;
  if (std::exchange(awaitsAllocation_, waiting.has_value()) != waiting.has_value()) {
    owner_.onAllocation({std::move(waiting)});
  }
}

void AgentHost::onExit(process::AgentExit exit) {
  read("\n");
  if (longLine_) {
    longLine_->exit = std::move(exit);
  } else {
    reportExit(std::move(exit));
  }
}

void AgentHost::reportExit(process::AgentExit exit) {
  exit.outOfMemory = exit.outOfMemory ? exit.outOfMemory : process::farOutOfMemory(exit.errorTail);
  owner_.onAgentExit({causeOf(exit), lastSent_ > cursor_.inputsTaken});
}

core::Failure AgentHost::causeOf(const process::AgentExit& exit) const {
  using core::FailureCode;
  if (exit.spawnError) {
    return {FailureCode::StartFailed, "The agent could not be started. " + cleanUtf8(*exit.spawnError)};
  }
  if (exit.outOfMemory == 0U) {
    return {FailureCode::OutOfMemory, "The kernel ended the agent for want of memory. Run fewer at once, or "
                                      "raise its provider's memoryMax. Send a message to go on."};
  }
  if (exit.outOfMemory) {
    return {FailureCode::OutOfMemory,
            fmt::format("The agent and its commands used over {} MiB, its provider's memoryMax. Raise that, "
                        "or send a message to go on.",
                        *exit.outOfMemory >> 20U)};
  }
  if (!exit.status || (foundEnded_ && endedPolitely(*exit.status))) {
    return {FailureCode::AgentLost, "The agent's process vanished, as in a reboot. Send a message to go on."};
  }
  if (auto known = conversation_ ? conversation_->explainExit(cleanUtf8(exit.errorTail)) : std::nullopt) {
    return std::move(*known);
  }
  const std::string phase = conversation_ ? conversation_->phase() : "";
  return {FailureCode::AgentExited,
          fmt::format("The agent {} before it {}.{} Send a message to go on.",
                      process::describe(*exit.status), phase.empty() ? "finished" : "answered " + phase,
                      quoteErrors(exit.errorTail))};
}

} // namespace t3::engine
