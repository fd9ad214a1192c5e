#include "children.hpp"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

using namespace t3;
using namespace t3::process;
using namespace t3::test;
using Catch::Contains;

namespace {

void writeProgram(const Path& file, const std::string& text) {
  must(makePrivateFolder(file.parent_path()));
  must(replaceFile(file, text, Durability::Unsynced));
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
}

} // namespace

TEST_CASE("run gives the streams and the status") {
  const auto finished = must(run(shell("cat; echo oops >/dev/stderr; exit 3"), {.input = "it's\n"}));
  CHECK(finished.output == "it's\n");
  CHECK(finished.errors == "oops\n");
  CHECK_FALSE(finished.timedOut);
  CHECK(describe(finished.status) == "exited with code 3");
  CHECK(describe(must(run(shell("kill -9 $$"))).status) == "was killed by SIGKILL");
}

TEST_CASE("a child gets only what its command says") {
  const TempDir dir;
  const Descriptor stray(open("/dev/null", O_RDONLY));
  CHECK(must(run({{"env"}, {}, {{"A", "b c"}}})).output == "A=b c\n");
  CHECK(must(run({{"pwd"}, dir.path()})).output == dir.path().string() + "\n");
  CHECK(must(run(shell(listDescriptors))).output == "0 1 2 \n");

  const auto before = signal(SIGPIPE, SIG_IGN);
  const auto finished = run(shell("kill -PIPE $$"));
  signal(SIGPIPE, before);
  CHECK(must(finished).status.signal == SIGPIPE);
}

TEST_CASE("run keeps the start of stdout and the end of stderr") {
  const auto finished = must(run(shell("seq 100000; seq 100000 >&2"), {.maxOutputBytes = 7}));
  CHECK(finished.status.succeeded());
  CHECK(finished.output == "1\n2\n3\n4");
  CHECK(finished.errors == "100000\n");
}

TEST_CASE("run copes with a large input, read or not") {
  const std::string input(4U << 20U, 'x');
  CHECK((must(run({{"cat"}}, {.input = input})).output == input));
  CHECK(must(run({{"true"}}, {.input = input})).status.succeeded());
}

TEST_CASE("run ends a command and its children at the timeout") {
  const auto finished = must(run(shell("trap '' TERM; sleep 600 & echo $!; setsid sleep 600 & echo $!; wait"),
                                 {.timeout = Duration(500)}));
  CHECK(finished.timedOut);
  CHECK_FALSE(finished.status.succeeded());
  for (const int pid : numbersIn(finished.output)) {
    waitFor([&] { return !isRunning(pid); });
  }
}

TEST_CASE("run does not wait for a descendant that holds the pipes") {
  const auto finished = must(run(shell("sleep 600 & echo $!")));
  CHECK_FALSE(finished.timedOut);
  CHECK(kill(std::stoi(finished.output), SIGKILL) == 0);
}

TEST_CASE("a command that cannot start says why") {
  const TempDir dir;
  writeProgram(dir.path() / "script", "#!/no/such/shell\n");
  CHECK_THAT(errorOf(run({})).message, Contains("empty"));
  CHECK_THAT(errorOf(run({{"true"}, dir.path() / "gone"})).message, Contains("gone, which is not a folder"));
  CHECK_THAT(errorOf(run({{"echo", std::string("a\0b", 3)}})).message, Contains("NUL"));
  CHECK_THAT(errorOf(run({{"./script"}, dir.path()})).message, Contains("interpreter"));
  CHECK_THAT(errorOf(run({{dir.path().string()}})).message, Contains("not an executable file"));
}

TEST_CASE("findProgram looks in PATH, then in the user's folders") {
  const TempDir home;
  const Environment environment{{"HOME", home.path()}, {"PATH", ".::" + (home.path() / "tools").string()}};
  CHECK_THAT(errorOf(findProgram("agent", environment)).message,
             Contains(fmt::format("in {0}/tools, {0}/.local/bin", home.path().string())));
  for (const char* file : {".local/bin/agent", "tools/agent"}) {
    writeProgram(home.path() / file, "#!/bin/sh\n");
    CHECK(must(findProgram("agent", environment)) == home.path() / file);
  }
}

TEST_CASE("cancelRuns ends waiting commands and refuses later ones") {
  const TempDir dir;
  const std::string output = must(run({{standIn, "cancel"}, dir.path()})).output;
  const std::string first = output.substr(0, output.find('\n') + 1);
  CHECK_THAT(first, Contains("cancelled"));
  CHECK(output == first + first);
}

TEST_CASE("a background child appends to its log") {
  const TempDir dir;
  must(replaceFile(dir.path() / "log", "old\n"));
  auto child = must(Background::start(shell("cat; echo out; echo err >&2; exit 4"), dir.path() / "log"));
  waitFor([&] { return child.exitStatus().has_value(); });
  CHECK(child.exitStatus()->code == 4);
  CHECK(contentOf(dir.path() / "log") == "old\nout\nerr\n");
  CHECK(residentBytes(child.pid()) == 0);
  CHECK(residentBytes(getpid()) > 0);
}

TEST_CASE("replaceSelf keeps the id and nothing stray") {
  const auto finished = must(run({{standIn, "replace", "echo $$; " + listDescriptors + "; kill -PIPE $$"}}));
  CHECK_THAT(finished.output, Catch::StartsWith("/no/such/program does not exist"));
  const auto numbers = numbersIn(finished.output.substr(finished.output.find('\n')));
  CHECK(numbers == std::vector{numbers.at(0), numbers.at(0), 0, 1, 2});
  CHECK(finished.status.signal == SIGPIPE);
}

TEST_CASE("ownProgram outlasts the file") {
  const TempDir dir;
  const Path copy = dir.path() / "my t3";
  std::filesystem::copy_file(standIn, copy);
  CHECK(must(run({{copy, "delete-self"}})).output == copy.string() + "\n");

  // Deleted even before it starts.
  std::filesystem::copy_file(standIn, copy);
  CHECK(must(run(shell("exec 3<'my t3'; rm 'my t3'; exec /proc/self/fd/3 delete-self", dir.path()))).output ==
        copy.string() + "\n");
}
