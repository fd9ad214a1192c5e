#include "own_tree.hpp"

#include "t3/process/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <string>

namespace t3::git {
namespace {

using test::must;

/// Does `work` in a child process that is killed as it starts its `step`th git. False if it finished first.
bool crashesAt(int step, const OwnTree& box, const std::function<bool()>& work) {
  box.sh("mkdir -p ../bin; rm -f ~/steps; git=$(command -v git); step=" + std::to_string(step) + R"(
      cat > ../bin/git <<END
#!/bin/sh
echo >> ~/steps; [ \$(wc -l < ~/steps) = $step ] && kill -9 \$PPID
exec $git "\$@"
END
      chmod +x ../bin/git)");
  const std::string path = (box.root / "bin").string() + ":" + process::currentEnvironment().at("PATH");
  const int child = fork();
  if (child == 0) {
    setenv("PATH", path.c_str(), 1);
    _exit(work() ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  REQUIRE((WIFSIGNALED(status) || WEXITSTATUS(status) == 0));
  return WIFSIGNALED(status);
}

TEST_CASE("a removal or a restore that is killed at any step loses nothing") {
  const OwnTree box;
  box.inTree("echo staged > run; git add run; echo unstaged > run; touch loose; echo KEY=1 > .env");
  const std::string before = box.state();
  const bool whileRestoring = GENERATE(false, true);
  const bool removesAgain = GENERATE(false, true);
  bool crashed = true;
  for (int step = 1; crashed; ++step) {
    CAPTURE(whileRestoring, removesAgain, step);
    const Removal removal = must(saveWorktree(box.own, false));
    if (whileRestoring) {
      must(removeWorktree(box.own, removal));
    }
    crashed = crashesAt(step, box, [&] {
      return whileRestoring ? restoreWorktree(box.own, {}).has_value()
                            : removeWorktree(box.own, removal).has_value();
    });
    CHECK((crashed || step > 5));
    if (removesAgain) {
      box.remove();
    }
    must(restoreWorktree(box.own, {}));
    REQUIRE(box.state() == before);
    CHECK(box.sh("ls -A ../trees; ls -A .git | grep t3- || true; git for-each-ref refs/t3") == "new one's");
  }
}

} // namespace
} // namespace t3::git
