#include "daemon.hpp"

#include "t3/workers/workers.hpp"

#include <csignal>

namespace t3::test {
namespace {

using simulation::FakeProcess;
using simulation::Machine;

void setClock(Duration change) {
  static const TempDir clocks;
  static const Path file = clocks.path() / "clock";
  static Duration offset{};
  setenv("T3_TEST_CLOCK", file.c_str(), 1);
  must(replaceFile(file, std::to_string((offset += change).count()), Durability::Unsynced));
}

FakeProcess* processOf(const core::ThreadId& id) {
  const auto alive = Machine::get().alive();
  const auto found = std::ranges::find(alive, id.value, &FakeProcess::threadId);
  return found == alive.end() ? nullptr : found->get();
}

} // namespace

InMemory::InMemory() {
  Machine::get().reboot();
  setenv("HOME", home.path().c_str(), 1);
  const config::Layout layout{home.path() / ".t3d"};
  must(layout.create());
  Json settings = {{"defaultRuntimeMode", "approval-required"},
                   {"defaultModelSelection", {{"instanceId", "fake"}, {"model", "default"}}}};
  settings["providerInstances"]["fake"] = {{"driver", "acp"}, {"config", {{"command", {"/bin/true"}}}}};
  // No agent of this machine may be found and asked for its models.
  for (const char* name : {"claudeAgent", "codex", "opencode", "gemini", "copilot", "cursor", "scripted"}) {
    settings["providerInstances"][name]["enabled"] = false;
  }
  must(replaceFile(layout.settings(), dumpJson(settings)));
  restart({});
  project = textAt(call("t3_project_create", {{"workspaceRoot", folder.path()}}), "id");
}

InMemory::~InMemory() {
  shutDown();
}

void InMemory::shutDown() {
  if (loop) {
    loop->abandonWork();
  }
  services.reset();
  engine.reset();
  loop = nullptr;
}

void InMemory::restart(Duration downFor) {
  shutDown();
  setClock(downFor);
  loop = std::make_unique<engine::Loop>();
  engine = must(engine::Engine::open(*loop, {home.path() / ".t3d"}));
  services.emplace(*engine, "owner", daemon, t3compat::table());
  must(engine->start());
  services->workers->start();
}

void InMemory::moveClock(Duration time) {
  setClock(time);
  raise(SIGUSR2);
}

void InMemory::until(const std::function<bool()>& holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (engine::Timer pause(*loop); !holds(); loop->run()) {
    if (std::chrono::steady_clock::now() > limit) {
      FAIL("It never came about.");
    }
    pause.set(Duration(1), [this] { loop->stop(); });
  }
}

Result<Json> InMemory::attempt(std::string_view name, Json arguments, const auth::Caller& caller) {
  const ops::Handler* operation = services->table.find(name);
  REQUIRE(operation != nullptr);
  return await(ops::call(*services, caller, *operation, std::move(arguments)));
}

Json InMemory::call(std::string_view name, Json arguments, const auth::Caller& caller) {
  return must(attempt(name, std::move(arguments), caller));
}

workflows::Context InMemory::context(auth::Caller caller) {
  return {*services, *engine, std::move(caller), "test"};
}

core::ThreadId InMemory::launch(const std::string& message) {
  const Json arguments = {
      {"projectId", project}, {"title", "Title"}, {"message", message.empty() ? Json() : Json(message)}};
  return {textAt(call("t3_thread_launch", arguments), "threadId")};
}

core::Thread InMemory::stored(const core::ThreadId& id) {
  return must(engine->lookup().thread(id)).thread;
}

auth::Caller InMemory::agentOf(const core::ThreadId& id) {
  return {.id = "thread:" + id.value,
          .scopes = {auth::Scope::Read, auth::Scope::Operate},
          .ceiling = powersOf(stored(id)),
          .threadId = id};
}

std::string InMemory::takePrompt(const core::ThreadId& id) {
  until([&] { return processOf(id) != nullptr && !processOf(id)->unread.empty(); });
  std::string text = processOf(id)->unread.front().second;
  Machine::get().read(*processOf(id));
  until([&] { return stored(id).status == core::ThreadStatus::Running; });
  return text;
}

void InMemory::endTurn(const core::ThreadId& id) {
  const auto run = stored(id).activeRunId;
  Machine::get().endTurn(*processOf(id));
  until([&] { return stored(id).activeRunId != run; });
}

} // namespace t3::test
