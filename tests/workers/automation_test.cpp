#include "in_memory/daemon.hpp"

#include "t3/workers/hooks.hpp"

namespace t3::workers {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using test::InMemory;

class Automated : public InMemory {
public:
  void schedule(const Json& trigger, const std::string& prompt) {
    task = call("schedule_task", {{"threadId", thread.value}, {"prompt", prompt}, {"schedule", trigger}});
  }

  /// Of the task's firings, newest first.
  Json statuses() {
    Json found = Json::array();
    for (const Json history = call("schedule_history"); const Json& firing : history["runs"]) {
      found.push_back(firing["status"]);
    }
    return found;
  }

  HookAnswer post(const std::string& body) {
    const std::string& url = textAt(task, "webhookUrl");
    return await(receiveHook(*services->workers, {"POST",
                                                  url.substr(url.find(hooksPath)),
                                                  {},
                                                  {{"content-type", "application/json"}},
                                                  body,
                                                  currentTime()}));
  }

  core::ThreadId thread = launch();
  Json task;
};

TEST_CASE_METHOD(Automated, "A slot is sent once, and its outcome is recorded, across a crash") {
  schedule({{"type", "interval"}, {"everyMs", 3'600'000}}, "Sweep");
  moveClock(61min);
  CHECK_THAT(takePrompt(thread), Contains("Sweep"));
  restart(1s);
  endTurn(thread);
  until([&] { return statuses() == Json::array({"completed"}); });
  CHECK(stored(thread).runCount == 1);
}

TEST_CASE_METHOD(Automated,
                 "A webhook's repeat is dropped, and its next delivery waits for the run before it") {
  schedule({{"type", "webhook"}, {"dedupe", {{"replayKey", "{{body.id}}"}}}}, "Look at {{body.id}}");
  CHECK(post(R"({"id": "first"})").outcome == "accepted");
  CHECK_THAT(takePrompt(thread), Contains("first"));
  CHECK(post(R"({"id": "first"})").outcome == "duplicate");
  CHECK(post(R"({"id": "second"})").outcome == "accepted");
  restart(1s);
  CHECK(stored(thread).runCount == 1);
  endTurn(thread);
  CHECK_THAT(takePrompt(thread), Contains("second"));
}

TEST_CASE_METHOD(Automated, "Pausing a task drops what it has not sent") {
  schedule({{"type", "webhook"}}, "Look");
  post("{}");
  takePrompt(thread);
  post("{}");
  call("schedule_task", {{"scheduledTaskId", task["scheduledTaskId"]}, {"enabled", false}});
  CHECK(post("{}").status == 409);
  endTurn(thread);
  until([&] { return statuses() == Json::array({"skipped", "completed"}); });
  CHECK(stored(thread).runCount == 1);
}

} // namespace
} // namespace t3::workers
