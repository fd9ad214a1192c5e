#pragma once

#include "t3/engine/engine.hpp"
#include "t3/engine/scripts.hpp"

namespace t3::engine {

class JobHost;

/// A shell command that belongs to no thread, and does not outlive the daemon. Destroying it ends its tree.
class LoneJob {
public:
  struct Request {
    std::string command;
    std::string cwd;
    /// Gives it its project, checkout, variables, mode and sandbox. It need not exist.
    core::Thread thread;
    /// Otherwise `t3` has no credential inside it.
    bool trusted = false;
    Duration timeout{};
    std::size_t tailBytes = 600;
    Shell shell = Shell::Sh;
  };

  struct Ended {
    /// Such as "exited with code 3". Empty if it succeeded.
    std::string problem;
    std::string outputTail;
  };

  /// `done` is called later, and may destroy the job. With `Shell::Setup` the job need not be over by then.
  LoneJob(Engine& engine, const Request& request, Callback<Ended> done);
  ~LoneJob();

  /// `done` still follows.
  void stop();
  /// Whether its whole tree is gone.
  [[nodiscard]] bool isOver() const { return isOver_; }
  /// For one that is not.
  void whenOver(Callback<Ended> done) { done_ = std::move(done); }

private:
  Result<process::Command> prepare(const Request& request);
  void onInput(const core::Input& input);

  Engine& engine_;
  std::string id_;
  Callback<Ended> done_;
  std::string tail_;
  std::size_t tailBytes_;
  std::string timedOut_;
  bool isConfined_ = false;
  bool isStopping_ = false;
  bool isOver_ = false;
  Timer timer_;
  std::unique_ptr<JobHost> host_;
};

} // namespace t3::engine
