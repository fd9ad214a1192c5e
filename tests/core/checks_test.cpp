#include "rig.hpp"

#include "t3/core/check_files.hpp"

#include <fmt/ranges.h>

namespace t3::core {
namespace {

TEST_CASE("The scripts of a check are found in its command") {
  const auto [command, scripts] = GENERATE(table<std::string, std::string>({
      {"sh check.sh", "check.sh"},
      {"./scripts/test unit tests/a.py", "scripts/test"},
      {"bash -e a.sh && python3 b.py c.py", "a.sh b.py"},
      {"cd sub && ./t", "sub/t"},
      {"(cd a; ./x) || ../y | tee out/log", "a/x ../y"},
      {"CI=1 timeout 5m env -u X bash -euo pipefail 'my check.sh' >out/log 2>&1", "my check.sh"},
      {"2>/dev/null sh <check.sh", "check.sh"},
      {"sh -ec 'cd web && node -r ./setup.js run.js'", "web/setup.js web/run.js"},
      {"if . ./env.sh; then uv run python -W error t.py; fi # ./no", "env.sh t.py"},
      {"test \"a\" = `./a` && test $(\"$PWD/b\")\n/bin/sh c", "a b /bin/sh c"},
      {"python3 -m pytest tests/a.py; node -e x; make test; cat a/b", "pytest.py pytest/__main__.py"},
      {"for f in a.sh t/*.sh; do sh $f; done; S=b.sh; \"${S}\"; cat c.sh | sh", "a.sh t/*.sh b.sh c.sh"},
      {"sh $(git rev-parse --show-toplevel)/a.sh && node check", "a.sh check check.js"},
      {"sh 'open", "open"},
      {"", ""},
  }));
  CAPTURE(command);
  CHECK(fmt::format("{}", fmt::join(scriptsRunBy(command), " ")) == scripts);
}

TEST_CASE("Files are told apart by their names") {
  for (const char* glob : {"tests", "./tests/", "tests/**", "tests/**/*.py", "**/a.py", "*.py"}) {
    CAPTURE(glob);
    CHECK(matchesProtectGlob(glob, "tests/a.py"));
    CHECK_FALSE(matchesProtectGlob(glob, "tests2/b.js"));
  }
  for (const char* path : {"tests/a.c", "a/b_test.go", "src/a.spec.ts", "test_a.py", "x/FooTest.java"}) {
    CHECK(isTestFile(path));
  }
  for (const char* path : {"src/latest.c", "contest/a.py", "test", "Makefile"}) {
    CHECK_FALSE(isTestFile(path));
  }
  CHECK((isBuildFile("a/CMakeLists.txt") && isBuildFile("vitest.config.ts") && !isBuildFile("a/build.c")));
}

struct Guarded : Rig {
  RunId run;

  Guarded() {
    skipsInspections = false;
    context.approvalRules = {{.decision = Ruling::Allow}};
    give(CreateThread{.thread = state.thread, .reuse = true, .check = Check{"sh check.sh", 0, 1000, true}});
    run = begin("work");
    finishTurn();
  }

  /// An empty digest is for a script that is as it was.
  void find(const std::string& digest) {
    ChangeInspected found{.id = required<InspectChange>().id, .protectsFiles = true};
    if (!digest.empty()) {
      found.changed = {{"check.sh", digest, "+exit 0"}};
    }
    give(found);
  }

  void answer(Decision decision) { give(Respond{state.thread.pendingRuntimeRequest.value().id, {decision}}); }
};

TEST_CASE_METHOD(Guarded, "An approval of a protected file is for the content that it showed") {
  find("one");
  answer(Decision::Accept);
  find("two");
  CHECK_FALSE(state.control.job);
  answer(Decision::Accept);
  find("one");
  give(JobEnded{.exitCode = 0});
  CHECK(status(run) == "waiting");
  find("two");
  CHECK(status(run) == "completed");
}

TEST_CASE_METHOD(Guarded, "A pass does not count if a script was rewritten while the check ran") {
  find("");
  give(JobEnded{.exitCode = 0});
  find("one");
  answer(Decision::Decline);
  CHECK(status(run) == "failed: verification_failed");
  CHECK(runs.at(run).verification.value().status == Verdict::Failed);
}

TEST_CASE_METHOD(Guarded, "Only the inspection that was asked for lets a check run") {
  const std::string first = required<InspectChange>().id;
  give(Recover{});
  CHECK(required<InspectChange>().id == first);
  hear(TurnBegan{});
  finishTurn();
  give(ChangeInspected{first});
  CHECK_FALSE(state.control.job);
  give(ChangeInspected{.id = required<InspectChange>().id, .problem = "git failed."});
  CHECK_FALSE(state.control.job);
  answer(Decision::Accept);
  CHECK(state.control.job);
}

struct Sandboxed : Rig {
  void start(Sandbox sandbox = Sandbox::Workspace, InteractionMode mode = InteractionMode::Default) {
    Thread thread = state.thread;
    thread.sandbox = sandbox;
    thread.interactionMode = mode;
    give(CreateThread{.thread = thread, .reuse = true});
    begin("work");
  }

  std::string_view ask(const std::string& command) {
    give(RunOutside{{command}, command, "To test", 1000});
    return nameOf(state.control.outsideCommands.back().status);
  }
};

TEST_CASE_METHOD(Sandboxed, "Only a rule that names the tool lets a command out of the sandbox") {
  context.approvalRules = {{.command = "rm *", .decision = Ruling::Deny},
                           {.command = "gh auth *", .decision = Ruling::Ask},
                           {.decision = Ruling::Allow},
                           {.tool = "*", .decision = Ruling::Allow},
                           {.tool = "t3_*", .decision = Ruling::Allow},
                           {.tool = "command", .decision = Ruling::Allow},
                           {.tool = "t3_run_outside", .command = "gh *", .decision = Ruling::Allow}};
  SECTION("in a sandbox that writes") {
    start();
    CHECK(ask("docker ps") == "asked");
    CHECK(ask("gh pr list; id") == "asked");
    CHECK(ask("gh auth token") == "asked");
    CHECK(ask("rm x") == "declined");
    CHECK_FALSE(state.control.job);
    CHECK(ask("gh pr list") == "running");
    CHECK(required<LaunchJob>().job.isOutside);
    CHECK_FALSE(effect<AnswerAgent>());
    CHECK(ask("gh pr view") == "allowed");
    give(JobEnded{.exitCode = 0});
    CHECK(required<LaunchJob>().job.command == "gh pr view");
  }
  SECTION("and not in a read-only one") {
    start(Sandbox::ReadOnly);
    CHECK(ask("gh pr list") == "asked");
  }
  SECTION("nor in plan mode") {
    start(Sandbox::Workspace, InteractionMode::Plan);
    CHECK(ask("gh pr list") == "asked");
  }
}

TEST_CASE_METHOD(Sandboxed, "A command outside the sandbox runs once, and ends with its turn") {
  start();
  ask("push");
  ask("other");
  give(Respond{{"push"}, {Decision::Accept}});
  REQUIRE(state.control.job);
  SECTION("when its keeper is lost") {
    give(JobEnded{.how = "vanished", .lost = true});
    CHECK_FALSE(state.control.job);
    CHECK(state.control.outsideCommands.front().status == OutsideStatus::Failed);
  }
  SECTION("when the turn ends or is stopped") {
    if (GENERATE(false, true)) {
      finishTurn();
    } else {
      give(Interrupt{});
    }
    CHECK(effect<StopJob>());
    CHECK(refusalOf(Respond{{"other"}, {Decision::Accept}}) == ErrorCode::RequestNotFound);
  }
}

} // namespace
} // namespace t3::core
