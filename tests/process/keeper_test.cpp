#include "../../src/process/frames.hpp"
#include "../../src/process/keeper_folder.hpp"
#include "../../src/process/keeper_records.hpp"
#include "../../src/process/read_pace.hpp"
#include "children.hpp"

#include "t3/process/crash_notes.hpp"

#include <boost/asio/io_context.hpp>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

using namespace t3;
using namespace t3::process;
using namespace t3::test;
using Catch::Contains;

namespace {

namespace fs = std::filesystem;

/// Plays the daemon for one keeper.
struct Host : KeeperListener {
  TempDir dir;
  Path folder = dir.path() / "keeper";
  boost::asio::io_context io;
  std::unique_ptr<KeeperLink> link;
  std::string output;
  std::size_t largestPiece = 0;
  std::uint64_t taken = 0;
  std::optional<AgentExit> exit;
  std::function<void()> afterOutput = [] {};

  ~Host() override { discardKeeper(folder); }

  void onOutput(std::string_view bytes) override {
    if (!link || exit) {
      FAIL("Output came after the end.");
    }
    output += bytes;
    largestPiece = std::max(largestPiece, bytes.size());
    afterOutput();
  }
  void onInputTaken(std::uint64_t number) override { taken = number; }
  void onExit(AgentExit ended) override {
    REQUIRE_FALSE(exit);
    exit = std::move(ended);
  }

  void launch(const Command& command, const Path& program = standIn) {
    link = KeeperLink::launch(io, folder, program, command, *this);
  }
  void launchShell(const std::string& script) { launch(shell(script, dir.path())); }

  /// As after a crash, with the output up to `offset` stored.
  void attach(std::size_t offset) {
    link.reset();
    exit.reset();
    output.resize(offset);
    link = KeeperLink::attach(io, folder, offset, *this);
  }

  void runUntil(const std::function<bool()>& condition) {
    waitFor(condition, [&] {
      io.restart();
      io.run_one_for(Duration(5));
    });
  }
  void awaitLines(int count) {
    runUntil([&] { return std::ranges::count(output, '\n') >= count; });
  }
  AgentExit awaitExit() {
    runUntil([&] { return exit.has_value(); });
    return *exit;
  }
  [[nodiscard]] int keeperPid() const { return readIdentity(folder).value().keeper.pid; }
};

std::string countTo(int last) {
  std::string text;
  for (int number = 1; number <= last; ++number) {
    text += std::to_string(number) + "\n";
  }
  return text;
}

/// Prints four ids: a child's, an orphan's in another session with no environment, a suspended
/// child's and the agent's own. All ignore SIGTERM.
const std::string stubbornTree = "trap '' TERM; sleep 600 & echo $!; (setsid env -i sleep 600 & echo $!); "
                                 "sleep 600 & kill -STOP $!; echo $!; echo $$; ";

void checkAllEnded(const std::string& pids) {
  REQUIRE(numbersIn(pids).size() == 4);
  for (const int pid : numbersIn(pids)) {
    CHECK_FALSE(isRunning(pid));
  }
}

} // namespace

TEST_CASE("a keeper tells when it read output and saw the exit, also from its folder") {
  Host host;
  const Time start = currentTime();
  host.launchShell("echo one; read a; exit 0");
  host.awaitLines(1);
  const auto outputAt = host.link->lastOutputAt();
  REQUIRE(outputAt >= start);
  const Time between = currentTime();
  CHECK(outputAt <= between);
  host.link->send(1, "go\n");
  host.link.reset();
  waitFor([&] { return !keeperAlive(host.folder); });
  const Time ended = currentTime();
  waitFor([&] { return currentTime() > ended; });
  host.attach(0);
  const AgentExit exit = host.awaitExit();
  CHECK(exit.lastOutputAt == outputAt);
  CHECK((exit.exitedAt >= between && exit.exitedAt <= ended));
}

TEST_CASE("a paused link passes nothing on until it is resumed") {
  Host host;
  const bool ended = GENERATE(false, true);
  host.launchShell("seq 50000");
  if (ended) {
    host.link.reset();
    waitFor([&] { return !keeperAlive(host.folder); });
    host.attach(0);
  }
  host.afterOutput = [&] { host.link->pause(true); };
  host.awaitLines(1);
  const std::size_t before = host.output.size();
  waitFor([&] { return !keeperAlive(host.folder); });
  host.io.restart();
  host.io.poll();
  CHECK(host.output.size() == before);
  CHECK_FALSE(host.exit);
  host.afterOutput = [] {};
  host.link->pause(false);
  host.awaitExit();
  CHECK((host.output == countTo(50000)));
}

TEST_CASE("a crash leaves a note of the input that was being handled, and only of that") {
  const TempDir dir;
  const Path& folder = dir.path();
  const int child = fork();
  if (child == 0) {
    leaveNoCoreFile();
    signal(SIGABRT, SIG_DFL);
    {
      const CrashWatch handled(folder, 1);
      const CrashNote stored(folder, 2);
    }
    const CrashNote unstored(folder, 3);
    const CrashWatch fatal(folder, 4);
    std::abort();
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WTERMSIG(status) == SIGABRT);
  CHECK(crashNotesIn(folder) == std::set<std::uint64_t>{3, 4});
}

TEST_CASE("a keeper carries input, output, stderr and the status") {
  Host host;
  host.folder = host.dir.path() / std::string(150, 'x') / "it's a folder";
  host.launchShell(
      "echo $$ >/dev/stdout; echo one >/dev/stderr; read a; echo $a; echo two >/dev/stderr; exit 3");
  host.runUntil([&] { return host.link->errorTail() == "one\n"; });
  CHECK(keeperAlive(host.folder));
  CHECK(fs::status(host.folder).permissions() == fs::perms::owner_all);
  host.link->send(1, "hello\n");
  const AgentExit exit = host.awaitExit();
  CHECK(host.output == fmt::format("{}\nhello\n", host.link->agentPid()));
  CHECK(host.taken == 1);
  CHECK(exit.status.value().code == 3);
  CHECK(exit.errorTail == "one\ntwo\n");
  CHECK_FALSE(keeperAlive(host.folder));
  discardKeeper(host.folder);
  CHECK_FALSE(pathExists(host.folder));
}

TEST_CASE("output is neither lost nor doubled when links come and go") {
  Host host;
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  std::size_t stored = 0;
  host.afterOutput = [&] {
    stored += random() % (host.output.size() - stored + 1);
    if (random() % 2 == 0) {
      host.link->acknowledge(stored);
    }
    if (random() % 4 == 0) {
      host.attach(stored);
    }
  };
  host.launchShell("seq 300000; read go; seq 300001 400000");
  const std::size_t firstPart = countTo(300000).size();
  host.runUntil([&] { return host.output.size() == firstPart; });
  host.link->send(1, "\n");
  CHECK(host.awaitExit().status.value().succeeded());
  CHECK((host.output == countTo(400000)));
  CHECK(host.largestPiece <= 64U << 10U);
}

TEST_CASE("a trickle is left in the pipe for an interval, and a flood is not") {
  const Duration interval(100);
  Moment now = Moment::clock::now();
  ReadPace pace(interval);
  CHECK_FALSE(pace.restsUntil(now));
  pace.noteRead(100, now);
  CHECK(pace.restsUntil(now) == now + interval);
  CHECK_FALSE(pace.restsUntil(now += interval));
  pace.noteRead(pieceBytes, now);
  for (int count = 0; count < 500; ++count) {
    pace.noteRead(200, now += Duration(1));
    REQUIRE_FALSE(pace.restsUntil(now));
  }
  pace.noteRead(100, now += interval);
  CHECK(pace.restsUntil(now));
}

TEST_CASE("paced output comes with the next input, the end of the pace, a new link or the exit") {
  Host host;
  host.launchShell("read a; echo 1; until [ -e go ]; do sleep 0.01; done; echo 2; touch said; "
                   "until [ -e end ]; do sleep 0.01; done");
  host.link->pace(std::chrono::hours(1));
  host.link->send(1, "\n");
  host.awaitLines(1);
  REQUIRE(replaceFile(host.dir.path() / "go", ""));
  host.runUntil([&] { return pathExists(host.dir.path() / "said"); });
  host.io.run_for(Duration(50));
  CHECK(host.output == "1\n");
  SECTION("input") {
    host.link->send(2, "\n");
  }
  SECTION("end of the pace") {
    host.link->pace(Duration(0));
  }
  SECTION("new link") {
    host.attach(0);
  }
  SECTION("exit") {
    REQUIRE(replaceFile(host.dir.path() / "end", ""));
  }
  host.awaitLines(2);
  CHECK(host.output == "1\n2\n");
}

TEST_CASE("each input arrives once and whole when links come and go") {
  Host host;
  std::mt19937 random(7);
  std::vector<std::string> inputs;
  std::string all;
  for (int number = 1; number <= 60; ++number) {
    // The long ones do not fit in the socket, so dropping the link tears them.
    all += inputs.emplace_back(std::string(number % 10 == 0 ? 600000 : random() % 200, 'x') +
                               std::to_string(number));
  }
  host.launch({{"cat"}});
  for (std::size_t count = 1; count <= inputs.size(); ++count) {
    host.attach(host.output.size());
    for (std::size_t index = host.taken / 2; index < count; ++index) {
      host.link->send(index + 1, inputs[index]);
    }
    if (count == inputs.size() || random() % 3 == 0) {
      host.runUntil([&] { return host.taken == count; });
    }
  }
  host.link->send(61, "end");
  host.runUntil([&] { return host.output.ends_with("end"); });
  CHECK((host.output == all + "end"));
}

TEST_CASE("an exit with no daemon is there for every later attach") {
  Host host;
  host.launchShell("read go; seq 200000; echo bad >&2; kill -USR1 $$");
  host.link->send(1, "\n");
  host.link.reset();
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
  waitFor([&] { return !keeperAlive(host.folder); });
  CHECK(pathExists(host.folder / spillFile));
  const std::string expected = countTo(200000);
  for (const std::size_t offset : {0UL, 777UL, expected.size()}) {
    host.attach(offset);
    const AgentExit exit = host.awaitExit();
    CHECK((host.output == expected));
    CHECK(exit.status.value().signal == SIGUSR1);
    CHECK(exit.errorTail == "bad\n");
    CHECK(host.taken == 1);
  }
}

TEST_CASE("at the cap the agent waits, and the spill file wraps round") {
  Host host;
  const std::string line = std::string(999, 'y') + "\n";
  constexpr std::uint64_t total = maxKeptOutput + (8U << 20U);
  host.launchShell(fmt::format("yes {} | head -c {}; touch done; read go", line.substr(0, 999), total));
  host.link.reset();
  waitFor([&] {
    std::error_code missing;
    const auto size = fs::file_size(host.folder / spillFile, missing);
    return !missing && size > maxKeptOutput - (1U << 20U);
  });
  std::string pattern;
  while (pattern.size() < 2 * pieceBytes) {
    pattern += line;
  }
  std::uint64_t received = 0;
  bool intact = true;
  host.afterOutput = [&] {
    intact = intact && pattern.compare(received % line.size(), host.output.size(), host.output) == 0;
    received += std::exchange(host.output, {}).size();
  };
  host.attach(0);
  host.runUntil([&] { return received > maxKeptOutput - pieceBytes; });
  CHECK(received <= maxKeptOutput);
  CHECK_FALSE(pathExists(host.dir.path() / "done"));

  received = 16U << 20U;
  host.link.reset();
  host.link = KeeperLink::attach(host.io, host.folder, received, host);
  waitFor([&] { return pathExists(host.dir.path() / "done"); });
  CHECK(fs::file_size(host.folder / spillFile) <= maxKeptOutput);
  host.runUntil([&] { return received == total; });
  CHECK(intact);
  host.link->acknowledge(total);
  waitFor([&] { return !pathExists(host.folder / spillFile); });
}

TEST_CASE("output that is no longer there is never skipped in silence") {
  Host host;
  host.launchShell("echo one; echo two; read go");
  host.awaitLines(2);
  host.attach(4);
  host.awaitLines(2);
  host.attach(GENERATE(0UL, 100UL));
  const AgentExit exit = host.awaitExit();
  CHECK_FALSE(exit.status);
  CHECK_THAT(exit.errorTail, Contains("is lost"));
}

TEST_CASE("the whole tree ends, and nothing else") {
  Host bystander;
  bystander.launch({{"cat"}});
  Host host;
  host.launchShell(stubbornTree + "read go");
  host.awaitLines(4);

  SECTION("on stop") {
    host.link->stop();
    CHECK(host.awaitExit().status.value().signal == SIGKILL);
  }
  SECTION("on the agent's exit") {
    host.link->send(1, "\n");
    CHECK(host.awaitExit().status.value().succeeded());
  }
  SECTION("on discard") {
    host.link.reset();
    discardKeeper(host.folder);
  }
  SECTION("when the keeper is killed") {
    kill(host.keeperPid(), SIGKILL);
    const AgentExit exit = host.awaitExit();
    CHECK_FALSE(exit.status);
    CHECK_FALSE(exit.spawnError);
  }
  SECTION("when the keeper is killed with no daemon there") {
    host.link.reset();
    kill(host.keeperPid(), SIGKILL);
    waitFor([&] { return !isRunning(numbersIn(host.output).back()); });
    discardKeeper(host.folder);
  }
  checkAllEnded(host.output);
  bystander.link->send(1, "alive\n");
  bystander.awaitLines(1);
}

TEST_CASE("what a killed agent's helper says as it is ended is not output") {
  Host host;
  host.launchShell("mkfifo never; exec 3<>never; "
                   "(trap 'echo done && touch said; exit' TERM; echo ready; read go <&3) & "
                   "read go; echo last; kill -KILL $$");
  host.awaitLines(1);
  host.link->send(1, "\n");
  CHECK(host.awaitExit().status.value().signal == SIGKILL);
  CHECK(pathExists(host.dir.path() / "said"));
  CHECK(host.output == "ready\nlast\n");
}

TEST_CASE("a stop is seen through without the daemon") {
  Host host;
  host.launchShell("trap 'echo bye; exit 5' TERM; mkfifo never; exec 3<>never; echo ready; read go <&3");
  host.awaitLines(1);
  SECTION("sent on the link") {
    host.link->stop();
  }
  SECTION("sent behind input that is still on its way") {
    host.link->send(1, std::string(8U << 20U, 'x'));
    host.link->stop();
  }
  SECTION("sent as SIGTERM") {
    kill(host.keeperPid(), SIGTERM);
  }
  host.link.reset();
  waitFor([&] { return !keeperAlive(host.folder); });
  host.attach(0);
  CHECK(host.awaitExit().status.value().code == 5);
  CHECK(host.output == "ready\nbye\n");
}

TEST_CASE("an agent that misuses its streams blocks nobody") {
  Host host;
  host.launchShell(GENERATE("exec sleep 600", "exec sleep 600 <&- >&- 2>&-", "exec yes >&2"));
  host.link->send(1, std::string(4U << 20U, 'x'));
  host.link->send(2, "more");
  host.runUntil([&] { return host.taken == 2; });
  host.link->stop();
  const AgentExit exit = host.awaitExit();
  CHECK(exit.status.value().signal == SIGTERM);
  CHECK(exit.errorTail.size() <= errorTailBytes);
}

TEST_CASE("unread input has a limit") {
  Host host;
  host.launch({{"sleep", "600"}});
  for (std::uint64_t number = 1; !host.exit; ++number) {
    REQUIRE(number < 20);
    host.link->send(number, std::string(16U << 20U, 'x'));
    host.runUntil([&] { return host.taken == number || host.exit; });
  }
  CHECK_THAT(host.exit->errorTail, Contains("128 MiB of input unread"));
}

TEST_CASE("a launch that fails says why") {
  Host host;
  std::string cause;
  SECTION("no agent") {
    host.launch({{"no-such-agent"}, {}, {{"PATH", "/nowhere"}}});
    cause = "Cannot find no-such-agent in /nowhere";
  }
  SECTION("no working folder") {
    host.launch({{"cat"}, host.dir.path() / "gone"});
    cause = "not a folder";
  }
  SECTION("no keeper program") {
    host.launch({{"cat"}}, "/no/such/t3");
    cause = "/no/such/t3 does not exist";
  }
  SECTION("a keeper program that is none") {
    host.launch({{"cat"}}, "/bin/false");
    cause = "ended before it started the agent";
  }
  SECTION("a folder in use") {
    must(startKeeper(host.folder, standIn, {{"cat"}}));
    host.launch({{"cat"}});
    cause = "Another agent is running";
  }
  CHECK_FALSE(host.exit);
  host.link->send(1, "ignored");
  const AgentExit exit = host.awaitExit();
  CHECK_FALSE(exit.status);
  CHECK_THAT(exit.spawnError.value(), Contains(cause));
}

TEST_CASE("a folder from before a reboot gives an exit with no status, and harms nobody") {
  Host host;
  SECTION("missing") {}
  SECTION("with a torn record, and an id that now belongs to this process") {
    must(makePrivateFolder(host.folder));
    must(replaceFile(host.folder / lockFile, ""));
    must(replaceFile(host.folder / exitFile, startFrames().view()));
    must(writeIdentity(host.folder, {identify(getpid()).value(), newTreeMark()}));
  }
  host.attach(10);
  host.link->stop();
  const AgentExit exit = host.awaitExit();
  CHECK_FALSE(exit.status);
  CHECK_FALSE(exit.spawnError);
}

TEST_CASE("a keeper leaks nothing of the daemon or of the command") {
  Host host;
  const Descriptor stray(open(host.dir.path().c_str(), O_RDONLY));
  Command command = shell(listDescriptors + "; echo $KEY; read go # secret", host.dir.path());
  command.environment["KEY"] = "a=secret";
  host.launch(command);
  host.awaitLines(2);
  CHECK(host.output == "0 1 2 \na=secret\n");

  const Path keeper = fmt::format("/proc/{}", host.keeperPid());
  CHECK(getsid(host.keeperPid()) == host.keeperPid());
  CHECK(fs::read_symlink(keeper / "cwd") == host.folder);
  for (const auto& entry : fs::directory_iterator(keeper / "fd")) {
    const bool standard = std::stoi(entry.path().filename()) <= STDERR_FILENO;
    CHECK((fs::read_symlink(entry) == "/dev/null") == standard);
    CHECK(fs::read_symlink(entry) != host.dir.path());
  }
  std::string visible = contentOf(keeper / "cmdline") + contentOf(keeper / "environ");
  for (const auto& entry : fs::directory_iterator(host.folder)) {
    visible += contentOf(entry);
  }
  CHECK_THAT(visible, !Contains("secret"));
}

TEST_CASE("a keeper skips frames that it does not know") {
  Host host;
  must(startKeeper(host.folder, standIn, {{"cat"}}));
  ByteQueue frames;
  appendFrame(frames, {FrameKind::Version, protocolVersion + 1});
  appendFrame(frames, {FrameKind{99}, 1, "from a later daemon"});
  appendFrame(frames, {FrameKind::Input, 1, "known\n"});
  must(writeAll(connectToKeeper(host.folder).get(), frames.view()));
  host.attach(0);
  host.awaitLines(1);
  CHECK(host.output == "known\n");
}

TEST_CASE("a daemon that inherits orphans is left with no zombie keeper") {
  Host host;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  host.launch({{"cat"}});
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  host.runUntil([&] { return host.link->agentPid() != 0; });
  CHECK(processFact(host.keeperPid(), "status", "PPid") == getpid());
  CHECK(must(run({{"true"}})).status.succeeded());
  discardKeeper(host.folder);
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("keep refuses to be run by hand") {
  const auto finished = must(run({{standIn, "keep", "folder"}}));
  CHECK(finished.status.code == 2);
  CHECK_THAT(finished.errors, Contains("Only the daemon"));
}
