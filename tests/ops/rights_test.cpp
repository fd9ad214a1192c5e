#include "in_memory/daemon.hpp"

namespace t3::ops {
namespace {

using Catch::Contains;
using test::errorOf;
using test::InMemory;

TEST_CASE_METHOD(InMemory, "A reader may list a queue, and may not change it") {
  const auth::Caller reader{"owner", {auth::Scope::Read}};
  const core::ThreadId thread = launch();
  CHECK(call("t3_queue", {{"threadId", thread.value}, {"action", "list"}}, reader)["items"].empty());
  for (const char* action : {"resume", " resume "}) {
    CHECK(errorOf(attempt("t3_queue", {{"threadId", thread.value}, {"action", action}}, reader)).code ==
          ErrorCode::ScopeRequired);
  }
}

TEST_CASE_METHOD(InMemory,
                 "An agent gets what an operation's declaration offers it, and only during its run") {
  const core::ThreadId thread = launch("Work");
  takePrompt(thread);
  const auth::Caller agent = agentOf(thread);
  for (const Handler& operation : services->table.all()) {
    if (operation.agents == contract::Agents::None || operation.agents == contract::Agents::Unlimited) {
      CAPTURE(operation.name);
      CHECK(errorOf(attempt(operation.name, Json::object(), agent)).code == ErrorCode::CapabilityDenied);
    }
  }
  const Json rename = {{"action", "rename"}, {"title", "Mine"}};
  CHECK(call("t3_thread_update", rename, agent)["title"] == "Mine");
  endTurn(thread);
  CHECK(errorOf(attempt("t3_thread_update", rename, agent)).code == ErrorCode::ParentNotActive);
}

TEST_CASE_METHOD(InMemory, "An unknown argument has no effect, and the caller hears of it") {
  const core::ThreadId thread = launch();
  const Json arguments = {
      {"threadId", thread.value}, {"snooze", false}, {"clientRequestId", "key"}, {"autoresume", false}};
  const Json result = call("thread_status", arguments);
  CHECK(result["warnings"].size() == 3);
  CHECK_THAT(
      errorOf(attempt("t3_thread_send", {{"threadId", thread.value}, {"message", "Go"}, {"maxTokens", 5}}))
          .message,
      Contains("maxTokens"));
  CHECK(stored(thread).runCount == 0);
}

} // namespace
} // namespace t3::ops
