#include "t3/engine/lone_job.hpp"

#include "job_host.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/sandbox.hpp"

namespace t3::engine {

LoneJob::LoneJob(Engine& engine, const Request& request, Callback<Ended> done)
    : engine_(engine), id_(randomUuid()), done_(std::move(done)), tailBytes_(request.tailBytes),
      timer_(engine.loop()) {
  const auto command = prepare(request);
  if (!command) {
    timer_.set({}, [this, why = command.error().message] {
      onInput(core::JobEnded{fmt::format("could not be started ({})", why)});
    });
    return;
  }
  host_ = std::make_unique<JobHost>(
      engine.loop(), engine.layout().agents() / id_, 0, [this](const core::Input& input) { onInput(input); },
      request.shell);
  host_->launch(*command);
  timer_.setAt(currentTime() + request.timeout, [this, seconds = request.timeout.count() / 1000] {
    timedOut_ = fmt::format("did not end within {} s", seconds);
    stop();
  });
}

LoneJob::~LoneJob() {
  host_.reset();
  Callback<> discard = discardingOf(engine_.layout(), id_);
  // It is cut short only as the daemon exits, when the pools are gone.
  !isOver_ ? discard() : engine_.loop().offload(Pool::Chores, {}, std::move(discard), [] {});
}

void LoneJob::stop() {
  if (host_ && !isOver_) {
    isStopping_ = true;
    host_->stop();
  }
}

Result<process::Command> LoneJob::prepare(const Request& request) {
  const config::Layout& layout = engine_.layout();
  const Path folder = layout.privateFolders() / id_;
  isConfined_ = confinesCommands(request.thread);
  process::Command command =
      shellCommand(layout, request.command, request.cwd, engine_.findProject(request.thread.projectId),
                   request.thread, request.shell);
  command.environment["T3CODE_HOME"] = layout.base.string();
  if (isConfined_ || !request.trusted) {
    T3_TRY(makePrivateFolder(folder));
    T3_TRY(replaceFile(folder / "token", std::string(threadTokenPrefix) + "none", Durability::Unsynced));
    command.environment["T3_MCP_TOKEN_FILE"] = (folder / "token").string();
  }
  return isConfined_ ? confine({layout, *engine_.settings(), engine_.projects(), request.thread, folder},
                               std::move(command))
                     : command;
}

void LoneJob::onInput(const core::Input& input) {
  if (const auto* output = input.as<core::JobOutput>()) {
    tail_ = std::string(lastBytes(tail_ + output->text, tailBytes_));
    host_->saved(output->offset);
    return;
  }
  const auto& ended = *input.as<core::JobEnded>();
  isOver_ = !ended.lingersFrom;
  if (!done_ || (isStopping_ && !isOver_)) {
    return;
  }
  if (!isOver_) {
    timer_.cancel();
  }
  const std::string problem = !timedOut_.empty() ? timedOut_ : ended.exitCode == 0 ? "" : ended.how;
  std::exchange(done_,
                nullptr)({problem, tail_ + (isConfined_ && !problem.empty() ? adviceOnFailure(tail_) : "")});
}

} // namespace t3::engine
