#include "machine.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <csignal>
#include <sstream>

namespace t3::simulation {
namespace {

void write(FakeProcess& agent, const Json& message) {
  agent.output += dumpJson(message) + "\n";
  if (agent.notify) {
    agent.notify();
  }
}

void finishPrompt(FakeProcess& agent, bool cancelled) {
  const auto ids = std::exchange(agent.prompts, {});
  if (agent.speaksClaude) {
    write(agent, {{"type", "result"},
                  {"terminal_reason", cancelled ? "aborted_streaming" : "completed"},
                  {"user_message_uuids", ids}});
  } else {
    write(agent, {{"id", ids.front()}, {"result", {{"stopReason", cancelled ? "cancelled" : "end_turn"}}}});
  }
  agent.asking = false;
}

void cancel(FakeProcess& agent) {
  if (agent.ignoresCancel) {
    return;
  }
  for (const auto& [id, text] : std::exchange(agent.unread, {})) {
    if (agent.speaksClaude) {
      write(agent, {{"type", "command_lifecycle"}, {"command_uuid", id}, {"state", "cancelled"}});
    } else {
      agent.prompts.push_back(id);
    }
  }
  if (!agent.prompts.empty()) {
    finishPrompt(agent, true);
  }
}

void receiveAsClaude(FakeProcess& agent, const Json& frame) {
  if (frame["type"] == "user") {
    agent.unread.emplace_back(frame["uuid"], textAt(frame["message"], "content"));
  } else if (frame["type"] == "control_response") {
    agent.asking = false;
  } else if (frame["request"]["subtype"] == "interrupt") {
    cancel(agent);
  } else {
    write(agent, {{"type", "control_response"},
                  {"response", {{"subtype", "success"}, {"request_id", frame["request_id"]}}}});
  }
}

class Link final : public process::KeeperLink {
public:
  Link(boost::asio::io_context& io, std::shared_ptr<FakeProcess> process, std::uint64_t offset,
       process::KeeperListener& listener)
      : process_(std::move(process)), offset_(offset), listener_(listener) {
    if (offset < process_->acknowledged) {
      Machine::get().faults.emplace_back("Output was acknowledged before it was stored.");
    }
    process_->notify = [this, &io] {
      boost::asio::post(io, [this, weak = std::weak_ptr(life_)] {
        while (!weak.expired() && report()) {
        }
      });
    };
    process_->notify();
  }

  ~Link() override { process_->notify = nullptr; }

  void send(std::uint64_t number, std::string bytes) override {
    if (number > process_->lastInput && !process_->exit) {
      process_->lastInput = number;
      Machine::get().receive(*process_, bytes);
      process_->notify();
    }
  }

  void acknowledge(std::uint64_t offset) override { process_->acknowledged = offset; }
  void pace(Duration /*interval*/) override {}
  // No line here is long enough to cause a pause.
  void pause(bool /*paused*/) override {}

  void stop() override { Machine::get().exit(*process_, {.signal = SIGTERM}); }
  [[nodiscard]] int agentPid() const override { return 0; }
  [[nodiscard]] std::string errorTail() const override { return {}; }
  [[nodiscard]] std::optional<Time> lastOutputAt() const override { return std::nullopt; }

private:
  /// One call to the listener, which may destroy the link. False when there is nothing to say.
  bool report() {
    // An odd size, so that lines are cut anywhere.
    constexpr std::size_t pieceBytes = 97;
    if (inputsReported_ < process_->lastInput) {
      listener_.onInputTaken(inputsReported_ = process_->lastInput);
    } else if (offset_ < process_->output.size()) {
      const std::string piece = process_->output.substr(offset_, pieceBytes);
      offset_ += piece.size();
      listener_.onOutput(piece);
    } else if (process_->exit && !std::exchange(ended_, true)) {
      listener_.onExit(*process_->exit);
    } else {
      return false;
    }
    return true;
  }

  std::shared_ptr<FakeProcess> process_;
  std::uint64_t offset_;
  process::KeeperListener& listener_;
  std::uint64_t inputsReported_ = 0;
  bool ended_ = false;
  std::shared_ptr<bool> life_ = std::make_shared<bool>();
};

} // namespace

std::vector<std::string> wordsIn(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) {
    if (word.starts_with("message-") || word.starts_with("task-message-")) {
      words.push_back(word);
    }
  }
  return words;
}

Machine& Machine::get() {
  static Machine machine;
  return machine;
}

void Machine::receive(FakeProcess& agent, const std::string& line) {
  const Json message = parseJson(line).value();
  if (agent.speaksClaude) {
    receiveAsClaude(agent, message);
    return;
  }
  const std::string& method = textAt(message, "method");
  const auto answer = [&](const Json& result) { write(agent, {{"id", message["id"]}, {"result", result}}); };
  if (method == "initialize") {
    answer({{"protocolVersion", 1},
            {"agentCapabilities", {{"sessionCapabilities", {{"resume", Json::object()}}}}}});
  } else if (method == "session/prompt") {
    if (!agent.prompts.empty() || !agent.unread.empty()) {
      faults.emplace_back("Two turns overlap.");
    }
    agent.unread.emplace_back(message["id"], textAt(message["params"]["prompt"].back(), "text"));
  } else if (method == "session/cancel") {
    cancel(agent);
  } else if (method.empty()) {
    agent.asking = false;
  } else {
    answer({{"sessionId", "session"}});
  }
}

void Machine::read(FakeProcess& agent) {
  const auto [id, text] = std::move(agent.unread.front());
  agent.unread.pop_front();
  if (agent.prompts.empty()) {
    agent.word = text.substr(text.find_last_of(" \n") + 1);
    if (agent.word.starts_with("message-")) {
      lastWordOfThread[agent.threadId] = agent.word;
    }
  }
  agent.prompts.push_back(id);
  if (agent.speaksClaude) {
    write(agent, {{"type", "command_lifecycle"}, {"command_uuid", id}, {"state", "started"}});
    write(agent, {{"type", "system"}, {"subtype", "init"}, {"session_id", "session"}});
    write(agent, {{"type", "stream_event"}, {"event", {{"type", "message_stop"}}}});
    write(agent,
          {{"type", "stream_event"}, {"event", {{"type", "message_start"}, {"message", {{"id", id}}}}}});
  }
  say(agent, "Read. ");
  // A history that is handed over comes first.
  const std::size_t history = text.rfind("</user>");
  for (const std::string& word : wordsIn(text.substr(history == std::string::npos ? 0 : history))) {
    ++turns[word].deliveries;
    agent.proofs.emplace_back(word, agent.output.size());
  }
}

void Machine::say(FakeProcess& agent, const std::string& text) {
  turns[agent.word].said += text;
  if (agent.speaksClaude) {
    write(agent, {{"type", "stream_event"},
                  {"event", {{"type", "content_block_delta"}, {"delta", {{"text", text}}}}}});
    return;
  }
  const Json update{{"sessionUpdate", "agent_message_chunk"},
                    {"content", {{"type", "text"}, {"text", text}}}};
  write(agent, {{"method", "session/update"}, {"params", {{"sessionId", "session"}, {"update", update}}}});
}

void Machine::ask(FakeProcess& agent) {
  const std::size_t id = agent.output.size();
  const Json call{{"toolCallId", std::to_string(id)}, {"kind", "execute"}, {"title", "true"}};
  const Json options = Json::array(
      {{{"kind", "allow_once"}, {"optionId", "yes"}}, {{"kind", "reject_once"}, {"optionId", "no"}}});
  agent.asking = true;
  if (agent.speaksClaude) {
    write(agent, {{"type", "control_request"},
                  {"request_id", std::to_string(id)},
                  {"request", {{"subtype", "can_use_tool"}, {"tool_name", "Bash"}}}});
    return;
  }
  write(agent, {{"id", id},
                {"method", "session/request_permission"},
                {"params", {{"sessionId", "session"}, {"toolCall", call}, {"options", options}}}});
}

void Machine::endTurn(FakeProcess& agent) {
  say(agent, "Done.");
  turns[agent.word].ended = true;
  finishPrompt(agent, false);
}

void Machine::exit(FakeProcess& process, process::ExitStatus status) {
  if (process.exit) {
    return;
  }
  process.exit = {status};
  if (process.isCheck && status.succeeded()) {
    turns[lastWordOfThread[process.threadId]].checkPassed = true;
  }
  if (process.notify) {
    process.notify();
  }
}

void Machine::reboot() {
  const std::scoped_lock lock(mutex);
  for (const auto& [folder, process] : processes) {
    for (const auto& [word, offset] : process->proofs) {
      turns[word].unproved += offset > process->acknowledged ? 1 : 0;
    }
  }
  processes.clear();
}

std::vector<std::shared_ptr<FakeProcess>> Machine::alive() {
  const std::scoped_lock lock(mutex);
  std::vector<std::shared_ptr<FakeProcess>> found;
  for (const auto& [folder, process] : processes) {
    if (!process->exit) {
      found.push_back(process);
    }
  }
  return found;
}

} // namespace t3::simulation

namespace t3::process {

using simulation::FakeProcess;
using simulation::Machine;

std::unique_ptr<KeeperLink> KeeperLink::launch(boost::asio::io_context& io, const Path& folder,
                                               const Path& /*keeperProgram*/, const Command& command,
                                               KeeperListener& listener) {
  const std::scoped_lock lock(Machine::get().mutex);
  const auto process = std::make_shared<FakeProcess>(
      FakeProcess{command.environment.at("T3CODE_THREAD_ID"), std::ranges::count(command.argv, "/bin/sh") > 0,
                  std::ranges::count(command.argv, "--input-format=stream-json") > 0});
  if (!Machine::get().processes.emplace(folder, process).second) {
    Machine::get().faults.emplace_back("A process was launched twice.");
  }
  // An engine that starts looks here for processes that it does not know.
  std::filesystem::create_directories(folder);
  return std::make_unique<simulation::Link>(io, process, 0, listener);
}

std::unique_ptr<KeeperLink> KeeperLink::attach(boost::asio::io_context& io, const Path& folder,
                                               std::uint64_t offset, KeeperListener& listener) {
  const std::scoped_lock lock(Machine::get().mutex);
  const auto found = Machine::get().processes.find(folder);
  const auto process = found != Machine::get().processes.end()
                           ? found->second
                           : std::make_shared<FakeProcess>(FakeProcess{.exit = AgentExit{}});
  return std::make_unique<simulation::Link>(io, process, offset, listener);
}

bool keeperAlive(const Path& folder) {
  const std::scoped_lock lock(Machine::get().mutex);
  const auto found = Machine::get().processes.find(folder);
  return found != Machine::get().processes.end() && !found->second->exit;
}

void discardKeeper(const Path& folder) {
  const std::scoped_lock lock(Machine::get().mutex);
  Machine::get().processes.erase(folder);
  std::filesystem::remove_all(folder);
}

void endKeepers(const Path& /*parent*/, Keepers /*which*/) {}

} // namespace t3::process
