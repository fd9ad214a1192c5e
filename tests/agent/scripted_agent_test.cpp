#include "support/helpers.hpp"

#include "t3/agent/scripted_agent.hpp"
#include "t3/base/files.hpp"
#include "t3/base/json.hpp"
#include "t3/base/time.hpp"

#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace t3::test {
namespace {

using Catch::Contains;
using Catch::StartsWith;

/// The agent in a child process, with a session open.
class Client {
public:
  /// With `earlier`, it shares that one's stored sessions.
  explicit Client(const Client* earlier = nullptr) {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    socket_.reset(ends[0]);
    const Descriptor far(ends[1]);
    pid_ = fork();
    if (pid_ == 0) {
      socket_.reset();
      dup2(far.get(), STDIN_FILENO);
      dup2(far.get(), STDOUT_FILENO);
      setenv("XDG_STATE_HOME", (earlier == nullptr ? this : earlier)->folder.path().c_str(), 1);
      std::signal(SIGTERM, SIG_DFL);
      _exit(agent::runScriptedAgent());
    }
    const timeval timeout{.tv_sec = 30};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    const Json offers = {
        {"elicitation", {{"form", Json::object()}}}, {"subagents", Json::object()}, {"plan", Json::object()}};
    greeting = call("initialize", {{"protocolVersion", 1}, {"clientCapabilities", offers}})["result"];
    std::filesystem::create_directory(cwd);
    sessionId = call("session/new", {{"cwd", cwd.string()}})["result"]["sessionId"];
  }

  ~Client() {
    if (pid_ > 0) {
      signal(SIGKILL);
      waitpid(pid_, nullptr, 0);
    }
  }

  void sendLine(const std::string& line) { must(writeAll(socket_.get(), line + "\n")); }
  void send(const Json& message) { sendLine(dumpJson(message)); }
  void cancel() { send({{"method", "session/cancel"}, {"params", {{"sessionId", sessionId}}}}); }
  void signal(int number) const { kill(pid_, number); }
  void closeInput() { shutdown(socket_.get(), SHUT_WR); }

  int exitStatus() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  Json next() {
    std::array<char, 4096> buffer{};
    while (!input_.contains('\n')) {
      const ssize_t count = read(socket_.get(), buffer.data(), buffer.size());
      REQUIRE(count > 0);
      input_.append(buffer.data(), static_cast<std::size_t>(count));
    }
    const std::size_t end = input_.find('\n');
    Json message = must(parseJson(input_.substr(0, end)));
    input_.erase(0, end + 1);
    return textAt(message, "method") == "_t3/prompt_taken" ? next() : message;
  }

  /// The next request or answer. Updates on the way are noted.
  Json await() {
    Json message = next();
    for (; !message.contains("id"); message = next()) {
      if (message["params"]["update"]["sessionUpdate"] == "usage_update") {
        usage = message["params"]["update"];
        continue;
      }
      const Json& update = updates.emplace_back(message["params"]["update"]);
      said +=
          textAt(update, "sessionUpdate") == "agent_message_chunk" ? textAt(update["content"], "text") : "";
    }
    return message;
  }

  Json call(std::string_view method, const Json& params) {
    send({{"id", "c"}, {"method", method}, {"params", params}});
    return await();
  }

  void setMode(std::string_view mode) {
    REQUIRE(call("session/set_mode", {{"sessionId", sessionId}, {"modeId", mode}}).contains("result"));
  }

  void start(std::string_view text) {
    said.clear();
    updates.clear();
    const Json prompt = Json::array({{{"type", "text"}, {"text", text}}});
    send({{"id", "p"},
          {"method", "session/prompt"},
          {"params", {{"sessionId", sessionId}, {"prompt", prompt}}}});
  }

  /// Runs a turn, choosing `option` whenever permission is asked, and returns what was said.
  std::string reply(std::string_view text, std::string_view option = "reject_once") {
    start(text);
    asked = 0;
    for (answer = await(); answer.contains("method"); answer = await()) {
      ++asked;
      send(
          {{"id", answer["id"]}, {"result", {{"outcome", {{"outcome", "selected"}, {"optionId", option}}}}}});
    }
    return said;
  }

  TempDir folder;
  Path cwd = folder.path() / "work";
  Json greeting;
  std::string sessionId;
  std::string said;
  std::vector<Json> updates;
  Json usage;
  Json answer;
  int asked = 0;

private:
  Descriptor socket_;
  int pid_ = 0;
  std::string input_;
};

} // namespace

TEST_CASE_METHOD(Client, "The agent says what it is") {
  CHECK(greeting["agentInfo"]["name"] == "t3-scripted");
  CHECK_THAT(reply("Fix the bug, and mail a@@b."), StartsWith("This is the scripted agent, not a model"));
  closeInput();
  CHECK(exitStatus() == 0);
}

TEST_CASE_METHOD(Client, "Directives that speak") {
  CHECK(reply("Ignored @@say a\\n\"b\" @@ c @@think hm @@stream 3 0.5\nignored\n@@say end") ==
        "a\n\"b\" @@ c0 1 2 end");
  CHECK(updates.at(1)["sessionUpdate"] == "agent_thought_chunk");
  CHECK(reply("@@sleep 0.01 @@usage 7 3") == "OK");
  CHECK(answer["result"]["usage"] == Json{{"inputTokens", 7}, {"outputTokens", 3}, {"totalTokens", 10}});
  CHECK(reply("@@stream 1000").ends_with(" 998 999 "));
  CHECK(updates.size() == 1000);
  CHECK(reply("@@empty @@say never").empty());
  CHECK(answer["result"]["stopReason"] == "end_turn");
}

TEST_CASE_METHOD(Client, "seen looks at all but its own prompt") {
  CHECK(reply("The word is plum. @@seen pear") == "UNSEEN");
  CHECK(reply("@@seen plum") == "SEEN");
}

TEST_CASE_METHOD(Client, "A bad directive is explained, and nothing runs") {
  CHECK_THAT(reply("@@say a @@dance"),
             StartsWith("SCRIPT ERROR: @@dance is not a directive. Use one of: say,"));
  for (const char* script :
       {"@@stream", "@@stream x", "@@stream -1", "@@stream 1 nan", "@@stream 1e999", "@@stream 1 2 3"}) {
    CHECK_THAT(reply(script), Contains("Write @@stream N [MS]."));
  }
}

TEST_CASE_METHOD(Client, "Files and commands are real") {
  setMode("full-access");
  CHECK(reply("@@write a/b.txt one\\ntwo @@shell cat a/b.txt @@say Got: @@echo") == "Got:one\ntwo\n");
  CHECK(reply("@@shell echo oops >&2; exit 3") == "RESULT: oops\nThe command exited with code 3.");
  CHECK(updates.at(2)["rawOutput"]["exitCode"] == 3);
  CHECK_THAT(reply("@@write a text"), Contains("Is a directory"));
  CHECK_THAT(reply("@@shell head -c 17000000 /dev/zero; sleep 1000"), Contains("larger than the limit"));
}

TEST_CASE_METHOD(Client, "Modes decide what is asked and what is done") {
  const auto [mode, questions, inside, outside, shell] =
      GENERATE(table<std::string, int, bool, bool, bool>({{"approval-required", 3, false, false, false},
                                                          {"auto-accept-edits", 2, true, false, false},
                                                          {"auto", 1, true, false, true},
                                                          {"full-access", 0, true, true, true},
                                                          {"plan", 0, false, false, false}}));
  std::filesystem::create_directory_symlink(folder.path(), cwd / "link");
  setMode(mode);
  reply("@@write in x @@write link/out x @@shell touch ran");
  CHECK(asked == questions);
  CHECK(pathExists(cwd / "in") == inside);
  CHECK(pathExists(folder.path() / "out") == outside);
  CHECK(pathExists(cwd / "ran") == shell);
}

TEST_CASE_METHOD(Client, "Allowing always covers the same command only") {
  CHECK(reply("@@shell echo a @@shell echo a", "allow_once") == "RESULT: a\n");
  CHECK(asked == 2);
  reply("@@shell echo a @@shell echo a @@shell echo b", "allow_always");
  CHECK(asked == 2);
}

TEST_CASE_METHOD(Client, "A question is a form") {
  start("@@ask Which? | Red | Blue");
  Json request = await();
  CHECK(request["params"]["message"] == "Which?");
  CHECK(request["params"]["requestedSchema"]["properties"]["answer"]["enum"] == Json::array({"Red", "Blue"}));
  send({{"id", request["id"]}, {"result", {{"action", "accept"}, {"content", {{"answer", "Blue"}}}}}});
  await();
  CHECK(said == "RESULT: Blue");
}

TEST_CASE_METHOD(Client, "Cancel ends whatever the turn waits for, and the next turn works") {
  const std::string wait =
      GENERATE("@@sleep 1000", "@@stream 1000000000", "@@stream 2 1000000", "@@ask Well?", "@@write a b");
  start("@@say begun " + wait + " @@say never");
  next();
  cancel();
  do {
    answer = await();
  } while (answer.contains("method"));
  CHECK(answer["result"]["stopReason"] == "cancelled");
  CHECK_THAT(said, !Contains("never"));
  CHECK(reply("@@say next") == "next");
}

TEST_CASE_METHOD(Client, "Cancel ends a command") {
  setMode("full-access");
  start("@@shell echo $$ > draft; mv draft pid; exec sleep 1000");
  for (int tries = 0; tries < 3000 && !pathExists(cwd / "pid"); ++tries) {
    std::this_thread::sleep_for(Duration(10));
  }
  const int pid = std::stoi(must(readFile(cwd / "pid", 100)));
  cancel();
  CHECK(await()["result"]["stopReason"] == "cancelled");
  CHECK(kill(pid, 0) == -1);
}

TEST_CASE_METHOD(Client, "Scripted failures") {
  const Time before = currentTime();
  CHECK(reply("@@say a @@limit 60 @@say never") == "a");
  CHECK(must(parseTime(textAt(answer["error"]["data"], "resetAt"))) >= before + std::chrono::seconds(60));
  reply("@@error 401");
  CHECK(answer["error"]["code"] == -32000);
  reply("@@error");
  CHECK(answer["error"]["message"] == "Scripted error 500.");
  start("@@say last @@crash 7");
  CHECK(next()["params"]["update"]["content"]["text"] == "last");
  const int status = exitStatus();
  CHECK(WEXITSTATUS(status) == 7);
}

TEST_CASE_METHOD(Client, "A hung agent outlasts SIGTERM") {
  start("@@say begun @@hang");
  next();
  signal(SIGTERM);
  // SIGTERM at its default would already have sealed the status.
  signal(SIGKILL);
  const int status = exitStatus();
  CHECK(WTERMSIG(status) == SIGKILL);
}

TEST_CASE_METHOD(Client, "A new process lists, loads, forks and resumes a session") {
  reply("plum @@say pear");
  Client later(this);
  const auto reopen = [&](std::string_view method, const std::string& id) {
    return later.call(method, {{"sessionId", id}, {"cwd", cwd.string()}});
  };
  for (const std::string& unknown : {std::string("foreign"), later.sessionId, "scripted-/../" + sessionId}) {
    CHECK(reopen("session/resume", unknown)["error"]["code"] == -32002);
  }
  Json listed = later.call("session/list", Json::object())["result"]["sessions"];
  REQUIRE(listed.size() == 1);
  CHECK(listed[0]["title"] == "plum @@say pear");
  reopen("session/load", sessionId);
  CHECK(later.updates.at(0)["sessionUpdate"] == "user_message_chunk");
  CHECK(later.said == "pear");
  CHECK(later.usage["cost"] == usage["cost"]);

  later.sessionId = reopen("session/fork", sessionId)["result"]["sessionId"];
  CHECK(later.reply("fig @@seen plum") == "SEEN");
  later.sessionId = reopen("session/resume", sessionId)["result"]["sessionId"];
  CHECK(later.reply("@@seen plum @@seen fig") == "SEENUNSEEN");
}

TEST_CASE_METHOD(Client, "The stored history is bounded, and its owner's alone") {
  for (int turn = 0; turn < 12; ++turn) {
    reply("@@say " + std::string(100'000, 'x'));
  }
  const Path file = folder.path() / "t3-scripted-agent" / (sessionId + ".jsonl");
  CHECK(std::filesystem::file_size(file) <= 512U << 10U);
  CHECK(std::filesystem::status(file).permissions() == std::filesystem::perms{0600});
}

TEST_CASE_METHOD(Client, "info tells the options, prompts and images") {
  const auto set = [&](std::string_view id, std::string_view value) {
    return call("session/set_config_option", {{"sessionId", sessionId}, {"configId", id}, {"value", value}});
  };
  set("model", "scripted-large");
  set("effort", "high");
  CHECK_THAT(textAt(set("effort", "huge")["error"], "message"), Contains("low, medium, high"));
  call("session/prompt", {{"sessionId", sessionId}, {"prompt", Json::array({{{"type", "image"}}})}});
  CHECK(reply("@@info") == R"({"effort":"high","images":1,"model":"scripted-large","prompts":2})");
  CHECK(usage["used"] == 220);
  CHECK(usage["cost"]["amount"].get<double>() == Approx(0.0004));
}

TEST_CASE_METHOD(Client, "Plans, to-do lists and usage windows") {
  CHECK(reply("@@todo + One | > Two | Three @@plan a\\nb").empty());
  CHECK(updates.at(0)["entries"][1] ==
        Json{{"content", "Two"}, {"priority", "medium"}, {"status", "in_progress"}});
  CHECK(updates.at(1)["plan"]["content"] == "a\nb");
  start("@@window 42");
  CHECK(next()["params"]["update"]["_meta"]["usageWindows"][0]["usedPercent"] == 42);
}

TEST_CASE_METHOD(Client, "A subagent asks in its own session") {
  start("@@subagent $ echo hi");
  const Json request = await();
  CHECK(request["params"]["sessionId"] == updates.at(0)["sessionId"]);
  send({{"id", request["id"]}, {"result", {{"outcome", {{"optionId", "allow_once"}}}}}});
  await();
  CHECK(said.ends_with("RESULT: hi\n"));
}

TEST_CASE_METHOD(Client, "A background job reports after its turn, in one of its own") {
  CHECK_THAT(reply("@@background soon"), Contains("Write @@background SECONDS TEXT."));
  CHECK(reply("@@background 0 Done") == "RESULT: Started in the background.");
  CHECK(next()["params"]["running"] == true);
  next();
  CHECK(next()["params"]["update"]["state"]["state"] == "idle");
  CHECK(next()["params"]["update"]["content"]["text"] == "Done");
  CHECK(next()["params"]["running"] == false);
}

TEST_CASE_METHOD(Client,
                 "Directives under @@on wait for later prompts with their text, also after a resume") {
  CHECK(reply("@@say Now. @@on red @@say Red. @@on blue @@say Blue.") == "Now.");
  CHECK(reply("blue and red") == "Red.Blue.");
  CHECK(reply("@@say Only red.") == "Only red.");
  CHECK_THAT(reply("green"), StartsWith("This is the scripted agent"));

  Client later(this);
  later.sessionId = sessionId;
  later.call("session/resume", {{"sessionId", sessionId}, {"cwd", cwd.string()}});
  CHECK(later.reply("blue") == "Blue.");
}

TEST_CASE_METHOD(Client, "An MCP call needs a tool, an object and a known server") {
  for (const char* script : {"@@mcp server", "@@mcp server tool [1]", "@@mcp server tool {"}) {
    CHECK_THAT(reply(script), Contains("Write @@mcp SERVER TOOL [JSON]."));
  }
  CHECK_THAT(reply(R"(@@mcp server tool {"text": "${no.such} ${"})"),
             Contains("no HTTP server named server"));
  CHECK(updates.at(0)["rawInput"]["text"] == "${no.such} ${");
}

TEST_CASE_METHOD(Client, "Bad messages get errors, and the agent goes on") {
  sendLine("not json");
  CHECK(next()["error"]["code"] == -32700);
  CHECK(call("session/dance", 5)["error"]["code"] == -32601);
  CHECK(call("session/new", {{"cwd", "relative"}})["error"]["code"] == -32602);
  CHECK(call("session/set_mode", {{"sessionId", sessionId}, {"modeId", "wild"}})["error"]["code"] == -32602);
  CHECK(call("session/prompt", {{"sessionId", "none"}})["error"]["code"] == -32002);
  start("@@sleep 1000");
  CHECK(call("session/prompt", {{"sessionId", sessionId}})["error"]["code"] == -32600);
}

} // namespace t3::test
