#include "in_memory/unserved.hpp"
#include "support/helpers.hpp"

#include "t3/workers/runner.hpp"

namespace t3::workers {
namespace {

using namespace std::chrono_literals;
using test::must;

/// A worker whose store and jobs the test decides on.
class Puppet final : public Worker {
public:
  explicit Puppet(Services& services)
      : Worker(services, {.name = "puppet", .atOnce = 2, .firstPause = 1ms}) {}

  using Worker::forget;
  using Worker::plan;

  /// Ends the oldest run of that job.
  void end(const std::string& id, Result<> result = {}) {
    if (result) {
      std::erase_if(*stored, [&](const store::Due& each) { return each.id == id; });
    }
    running.extract(running.lower_bound(id)).mapped()(std::move(result));
  }

  Result<std::vector<store::Due>> stored;
  std::multimap<std::string, Callback<Result<>>> running;
  int reads = 0;

private:
  Result<std::vector<store::Due>> due(std::int64_t /*limit*/) override {
    ++reads;
    return stored;
  }

  Async<Result<>> run(std::string id) override {
    if (id == "throws") {
      throw std::runtime_error("A test's fault.");
    }
    co_return co_await Completion<Result<>>(
        [&](Callback<Result<>> done) { running.emplace(id, std::move(done)); });
  }
};

struct Stage {
  std::unique_ptr<engine::Engine> open() {
    must(layout.create());
    auto opened = must(engine::Engine::open(loop, layout));
    must(opened->start());
    return opened;
  }

  void until(const std::function<bool()>& holds) {
    for (const auto end = std::chrono::steady_clock::now() + 60s; !holds();) {
      if (std::chrono::steady_clock::now() > end) {
        FAIL("It did not happen.");
      }
      loop.post([this] { loop.stop(); });
      loop.run();
    }
  }

  void untilNextRead() {
    until([this, before = worker.reads] { return worker.reads > before; });
  }

  test::TempDir folder;
  config::Layout layout{folder.path()};
  engine::Loop loop;
  std::unique_ptr<engine::Engine> engine = open();
  test::Unserved daemon;
  Services services{*engine, "token", daemon};
  Puppet worker{services};
};

TEST_CASE_METHOD(Stage, "A failed read is shown, and is repeated until it gives the jobs") {
  worker.stored = fail(ErrorCode::Internal, "No store.");
  worker.start();
  until([&] { return worker.reads >= 3; });
  CHECK(worker.failure().value().problem == "No store.");
  worker.stored = std::vector<store::Due>{{"job", currentTime()}};
  until([&] { return worker.running.contains("job"); });
  CHECK_FALSE(worker.failure());
}

TEST_CASE_METHOD(Stage, "A job that fails is shown and repeated, and holds up no other") {
  worker.stored = std::vector<store::Due>{{"bad"}, {"good"}, {"third"}, {"later", currentTime() + 1h}};
  worker.start();
  untilNextRead();
  CHECK(worker.running.size() == 2);
  for (int round = 1; round <= 3; ++round) {
    until([&] { return worker.running.contains("bad"); });
    worker.end("bad", invalid("Broken."));
    CHECK(worker.failure().value().failures == round);
    if (round == 1) {
      worker.end("good");
    }
  }
  CHECK(worker.failure().value().job == "bad");
  until([&] { return worker.running.contains("bad") && worker.running.contains("third"); });
  worker.end("bad");
  untilNextRead();
  CHECK_FALSE(worker.failure());
  CHECK(worker.running.size() == 1);
}

TEST_CASE_METHOD(Stage, "A planned job waits for its own run, unless that is forgotten") {
  worker.plan("job");
  worker.start();
  untilNextRead();
  worker.plan("job");
  untilNextRead();
  CHECK(worker.running.size() == 1);
  worker.end("job");
  untilNextRead();
  CHECK(worker.running.size() == 1);

  worker.forget("job");
  worker.plan("job");
  untilNextRead();
  CHECK(worker.running.size() == 2);
  worker.end("job", invalid("Too late to count."));
  CHECK_FALSE(worker.failure());
}

TEST_CASE_METHOD(Stage, "A planned job that throws is repeated") {
  worker.plan("throws");
  worker.start();
  until([&] { return worker.failure() && worker.failure()->failures >= 2; });
  CHECK(worker.failure()->job == "throws");
}

} // namespace
} // namespace t3::workers
