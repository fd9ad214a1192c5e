#include "in_memory/daemon.hpp"

namespace t3::t3compat {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using test::errorOf;
using test::InMemory;
using test::must;

Json command(const std::string& type, const core::ThreadId& thread, Json more = Json::object()) {
  more.update({{"type", type}, {"commandId", type}, {"threadId", thread.value}});
  return more;
}

TEST_CASE_METHOD(InMemory, "A command's id gives its first answer again, a refusal too") {
  const core::ThreadId thread = launch();
  const Json pin = command("thread.pin", thread);
  const Json first = call("orchestration.dispatchCommand", pin);
  call("orchestration.dispatchCommand", command("thread.unpin", thread));
  CHECK(call("orchestration.dispatchCommand", pin) == first);
  CHECK_FALSE(stored(thread).pinnedAt);

  const Json archive = command("thread.archive", {"later"});
  CHECK(errorOf(attempt("orchestration.dispatchCommand", archive)).code == ErrorCode::ThreadNotFound);
  call("orchestration.dispatchCommand",
       command("thread.create", {"later"},
               {{"projectId", project},
                {"title", "Later"},
                {"interactionMode", "default"},
                {"modelSelection", {{"instanceId", "fake"}, {"model", "default"}}}}));
  CHECK(errorOf(attempt("orchestration.dispatchCommand", archive)).code == ErrorCode::ThreadNotFound);
}

TEST_CASE_METHOD(InMemory, "A command with bad arguments does not use up its id") {
  const core::ThreadId thread = launch();
  const auto snooze = [&](const std::string& time) {
    return attempt("orchestration.dispatchCommand",
                   command("thread.snooze", thread, {{"snoozedUntil", time}}));
  };
  CHECK_THAT(errorOf(snooze("soon")).message, Contains("snoozedUntil"));
  must(snooze(formatTime(currentTime() + 1h)));
  CHECK(stored(thread).snoozedUntil);
  CHECK_THAT(errorOf(attempt("orchestration.dispatchCommand", command("no.such", thread))).message,
             Contains("thread.snooze"));
}

TEST_CASE_METHOD(InMemory,
                 "A subscription gives a snapshot and then the changes, and resumes after a sequence") {
  const core::ThreadId thread = launch();
  const auto subscribe = [&](Json arguments) {
    arguments["threadId"] = thread.value;
    return must(ops::open(*services, auth::Caller::owner(), *table().find("orchestration.subscribeThread"),
                          arguments, std::make_shared<std::size_t>(0)));
  };
  const auto next = [&](ops::Stream& stream) {
    return must(parseJson("[" + must(await(stream.next())).value().text + "]")).at(0);
  };
  const auto live = subscribe({});
  const Json snapshot = next(*live);
  CHECK(snapshot["projection"]["thread"]["title"] == "Title");

  call("t3_thread_update", {{"threadId", thread.value}, {"action", "rename"}, {"title", "Renamed"}});
  const Json change = next(*live);
  CHECK(change["event"]["payload"]["title"] == "Renamed");
  CHECK(next(*subscribe({{"afterSequence", snapshot["snapshotSequence"]}})) == change);
}

TEST_CASE_METHOD(InMemory, "The shell gives a link's origin and a job with no description in T3's shapes") {
  auth::Caller linked = auth::Caller::owner();
  linked.linkOrigin = {"laptop", "Laptop"};
  call("t3_thread_launch", {{"projectId", project}, {"title", "Linked"}}, linked);
  const core::ThreadId busy = launch("Serve.");
  takePrompt(busy);
  must(await(engine->give(busy, core::AgentSaid{core::BackgroundChanged{{{.taskId = "job"}}}})));
  const auto shell = must(ops::open(*services, auth::Caller::owner(), *table().find("t3d.getShellSnapshot"),
                                    Json::object(), nullptr));
  std::string text;
  for (bool last = false; !last;) {
    const ops::Piece piece = must(await(shell->next())).value();
    text += piece.text;
    last = piece.last;
  }
  const Json threads = must(parseJson(text))["threads"];
  CHECK(threads[1]["pendingBackgroundTasks"][0] ==
        Json{{"taskId", "job"}, {"isSubagent", false}, {"kind", "command"}});
  CHECK(threads[0]["linkOrigin"] ==
        Json{{"environmentId", "laptop"}, {"sessionId", "laptop"}, {"label", "Laptop"}});
}

} // namespace
} // namespace t3::t3compat
