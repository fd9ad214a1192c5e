#include "sandbox.hpp"

#include "t3/git/conflicts.hpp"

namespace t3::git {
namespace {

/// Commits on branches of their own, from main as it then is.
class Rivals {
public:
  explicit Rivals(Use use) : box(use) { box.sh("seq 20 > numbers; mkdir deep; seq 30 50 > deep/more; save"); }

  void add(const std::string& name, const std::string& work, const std::string& group = "") {
    const std::string base = box.sh("git rev-parse main");
    const std::string files =
        box.sh("git checkout -q --detach main; " + work + "; save; git rev-parse HEAD; git checkout -q main");
    std::erase_if(changes, [&](const OpenChange& each) { return each.name == name; });
    changes.push_back({name, base, files, group});
  }

  /// Like "a: tip b; b: a;", for those that conflict.
  std::string found(Duration time = std::chrono::hours(1), const std::string& branch = "main") {
    const std::string tip = box.sh("git rev-parse " + branch);
    for (calls = 1; !finder_.compare(box.repo / ".git", tip, changes, Clock::now() + time); ++calls) {
      REQUIRE(calls < 100);
    }
    std::string text;
    for (const auto& [name, conflicts] : finder_.found()) {
      std::string with = conflicts.withTip ? " tip" : "";
      for (const std::string& other : conflicts.others) {
        with += " " + other;
      }
      text += with.empty() ? "" : (text.empty() ? "" : " ") + name + ":" + with + ";";
    }
    return text;
  }

  Sandbox box;
  std::vector<OpenChange> changes;
  int calls = 0;

private:
  ConflictFinder finder_;
};

TEST_CASE("changes conflict where git's merge would, with libgit2 and without") {
  const Use use = GENERATE(Use::Probe, Use::ProgramOnly);
  Rivals rivals(use);
  rivals.add("two", "sed -i s/^2$/two/ numbers");
  rivals.add("same", "sed -i s/^2$/two/ numbers; echo 1 > new");
  rivals.add("deux", "sed -i s/^2$/deux/ numbers");
  rivals.add("far", "sed -i s/^19$/nineteen/ numbers; echo 2 > new");
  rivals.add("edit", "sed -i s/^40$/forty/ deep/more");
  rivals.add("move", "git mv deep/more moved");
  rivals.add("drop", "git rm -q deep/more; mkdir new; echo 3 > new/inside");
  const std::string objects = rivals.box.sh("git count-objects");
  CHECK(rivals.found() == "deux: same two; drop: edit far move same; edit: drop; far: drop same; move: drop; "
                          "same: deux drop far; two: deux;");
  if (use == Use::Probe) {
    CHECK(rivals.box.sh("git count-objects") == objects);
  }
}

TEST_CASE("a conflict with the tip is not blamed on a change that began after it") {
  Rivals rivals(GENERATE(Use::Probe, Use::ProgramOnly));
  rivals.add("old", "sed -i s/^2$/two/ numbers");
  rivals.add("old2", "sed -i s/^12$/twelve/ numbers");
  CHECK(rivals.found().empty());
  rivals.box.sh("sed -i s/^2$/deux/ numbers; git branch behind; save");
  rivals.add("new", "sed -i s/^19$/nineteen/ numbers");
  rivals.add("new2", "sed -i s/^12$/douze/ numbers");
  CHECK(rivals.found() == "new2: old2; old: tip; old2: new2;");

  rivals.changes.clear();
  rivals.add("ahead", "sed -i s/^deux$/zwei/ numbers");
  CHECK(rivals.found(std::chrono::hours(1), "behind").empty());
}

TEST_CASE("a comparison goes on after its deadline, and only what has moved is merged again") {
  Rivals rivals(Use::Probe);
  rivals.add("a", "echo a > numbers", "batch");
  rivals.add("b", "echo b > numbers", "batch");
  rivals.add("c", "echo c > numbers");
  // With no time, each call takes one step: three with the tip, and three pairs.
  CHECK(rivals.found(Duration(0)) == "a: c; b: c; c: a b;");
  CHECK(rivals.calls == 6);
  CHECK(rivals.found(Duration(0)) == "a: c; b: c; c: a b;");
  CHECK(rivals.calls == 1);
  rivals.add("b", "echo b > other");
  CHECK(rivals.found(Duration(0)) == "a: c; c: a;");
  CHECK(rivals.calls == 3);
  rivals.changes.front().files = std::string(40, '1');
  CHECK(rivals.found().empty());
}

TEST_CASE("a file that is merged by union does not conflict") {
  Rivals rivals(Use::Probe);
  rivals.box.sh("echo 'numbers merge=union' > .gitattributes; save");
  rivals.add("a", "echo a >> numbers");
  rivals.add("b", "echo b >> numbers");
  CHECK(rivals.found().empty());
}

} // namespace
} // namespace t3::git
