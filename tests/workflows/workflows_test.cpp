#include "in_memory/daemon.hpp"

#include "t3/remote/web_push.hpp"
#include "t3/workflows/delegation.hpp"
#include "t3/workflows/fork.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/revert.hpp"

namespace t3::workflows {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using test::errorOf;
using test::InMemory;
using test::must;

Launch launchIn(const std::string& project) {
  return {.projectId = project, .title = "Title", .caller = auth::Caller::owner()};
}

TEST_CASE_METHOD(InMemory, "Two launches with one key, at once, make one thread") {
  Launch keyed = launchIn(project);
  keyed.key = {"key"};
  std::vector<Async<Result<Launched>>> both;
  both.push_back(launchThread(*engine, keyed));
  both.push_back(launchThread(*engine, keyed));
  const auto launched = await(gather(std::move(both)));
  CHECK(must(launched[0]).accepted.receipt.subjectId == must(launched[1]).accepted.receipt.subjectId);
  CHECK(call("t3_thread_list", {{"projectId", project}})["total"] == 1);
}

TEST_CASE_METHOD(InMemory,
                 "A thread launches nothing freer than itself, and a batch of threads is all or none") {
  const core::ThreadId parent = launch("Work");
  takePrompt(parent);
  Context asParent = context(agentOf(parent));
  const std::vector<NewThread> threads{{.prompt = "First"},
                                       {.prompt = "Second", .agent = {.runtimeMode = "auto-accept-edits"}}};
  CHECK(errorOf(await(launchAll(asParent, threads))).code == ErrorCode::RuntimeModeEscalation);
  CHECK(call("t3_thread_list", {{"projectId", project}})["total"] == 1);
}

TEST_CASE_METHOD(InMemory, "A task starts when those before it have completed, and its parent is woken") {
  const core::ThreadId parent = launch("Work");
  takePrompt(parent);
  Context asParent = context(agentOf(parent));
  const core::TaskId first =
      must(await(openTask(asParent, {.task = "Plan it", .role = TaskRole::Design}))).id;
  const core::TaskId second = must(await(openTask(asParent, {.task = "Build it", .after = {first}}))).id;
  const core::ThreadId planner = must(ownTask(asParent, first)).childThreadId;
  const core::ThreadId builder = must(ownTask(asParent, second)).childThreadId;
  endTurn(parent);

  CHECK_THAT(takePrompt(planner), Contains("Your role in this task: design") && Contains("Plan it"));
  CHECK(stored(builder).state == core::WorkState::Queued);
  endTurn(planner);
  CHECK_THAT(takePrompt(builder), Contains("Build it") && Contains("Read. Done."));
  moveClock(1min);
  CHECK_THAT(takePrompt(parent), Contains(first.value));
}

TEST_CASE_METHOD(InMemory, "A fork keeps the turns that its source later takes back") {
  const core::ThreadId source = launch("Work");
  takePrompt(source);
  const Fork fork{.source = source, .caller = auth::Caller::owner()};
  CHECK_THAT(errorOf(await(forkThread(*engine, fork))).message, Contains("no ended turn"));
  endTurn(source);
  const core::ThreadId copy{must(await(forkThread(*engine, fork))).subjectId};
  CHECK(must(await(revertThread(*engine, {.threadId = source, .turn = 0, .restoreFiles = false})))
            .runsChanged == 1);
  const auto messagesOf = [&](const core::ThreadId& id) {
    return call("t3_thread_read", {{"threadId", id.value}})["items"].size();
  };
  CHECK(messagesOf(source) == 0);
  CHECK(messagesOf(copy) == 2);
}

TEST_CASE_METHOD(InMemory, "A folder has one project, which goes with its threads only by force") {
  const ProjectChange same{.workspaceRoot = folder.path()};
  CHECK_THAT(errorOf(await(createProject(*engine, std::nullopt, same, std::nullopt))).message,
             Contains("already project"));
  const core::ThreadId thread = launch();
  CHECK(errorOf(await(deleteProject(*engine, {project}, false, std::nullopt))).code ==
        ErrorCode::ProjectNotEmpty);
  CHECK(must(await(deleteProject(*engine, {project}, true, std::nullopt))).deletedAt);
  CHECK_FALSE(engine->lookup().thread(thread));
  CHECK(must(await(createProject(*engine, std::nullopt, same, std::nullopt))).id.value == project);
}

TEST_CASE("A push endpoint is https, at a browser maker's service") {
  for (const std::string host : {"fcm.googleapis.com", "updates.push.services.mozilla.com",
                                 "web.push.apple.com", "wns2-par02p.notify.windows.com"}) {
    CAPTURE(host);
    CHECK(must(remote::pushOriginOf("https://" + host + "/a?b=c")) == "https://" + host);
    for (const std::string& other :
         {"http://" + host, "https://" + host + ":8443", "https://" + host + ".test",
          "https://" + host + "@a.test", "https://a.test/." + host, "https://a.test#." + host}) {
      CAPTURE(other);
      CHECK(errorOf(remote::pushOriginOf(other)).code == ErrorCode::InvalidRequest);
    }
  }
  CHECK_FALSE(remote::pushOriginOf("https://a.fcm.googleapis.com"));
  CHECK_FALSE(remote::pushOriginOf("https://notpush.apple.com"));
}

} // namespace
} // namespace t3::workflows
