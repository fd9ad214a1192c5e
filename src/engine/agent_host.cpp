#include "agent_host.hpp"

#include "credentials.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/process/launcher.hpp"

#include <csignal>

namespace t3::engine {
namespace {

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
  link_ = process::KeeperLink::launch(loop.io(), folder_, process::ownProgram(), command, *this);
}

void AgentHost::attach(Loop& loop) {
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
  write.cursor->outputOffset = lines_.offset();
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
  drivers::Output output;
  const auto onLine = [&](std::string_view line) {
    try {
      if (conversation_) {
        conversation_->receive(line, output);
      }
    } catch (const std::exception&) {
      // The line would come again after a restart, so it must not bring the daemon down.
      log::error("The {} driver could not read a line of agent {}.", cursor_.driver, cursor_.id.value);
    }
    take(output);
  };
  lines_.feed(bytes, onLine, [&] {
    owner_.onAgentInput(
        core::AgentFault{{core::FailureCode::LineTooLong,
                          "The agent wrote a line longer than the limit of 64 MiB. It was skipped."}});
  });
  unsaved_ = true;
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
