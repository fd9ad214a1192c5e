#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"

namespace t3::engine {

void Engine::generateTitle(const core::Thread& thread, std::string_view firstMessage) {
  const auto known = providers();
  const auto provider = known->find(thread.modelSelection.instanceId);
  auto program =
      provider ? provider->driver->oneShot(provider->instance, thread.modelSelection) : std::nullopt;
  if (!program || !shared_->online) {
    return;
  }
  // Away from the project, whose instructions and hooks have no say in a title.
  auto command = known->locate(*provider, std::move(*program), layout().runtime());
  if (!command) {
    return;
  }
  process::RunOptions options{
      .input =
          fmt::format("Give a title of at most eight words to the request below. Do not carry it out. Answer "
                      "with the title alone.\n\n<request>{}</request>\n",
                      firstCharacters(firstMessage, 4000)),
      .maxOutputBytes = 4096};
  spawn(loop().offload(Pool::Chores, "titles",
                       [run = std::move(*command), options] { return process::run(run, options); }),
        [this, id = thread.id, old = thread.title](const Result<process::Finished>& finished) {
          const std::string title = finished && finished->status.succeeded()
                                        ? ellipsize(firstLine(cleanUtf8(finished->output)), 80)
                                        : "";
          if (title.empty()) {
            log::warning("No title could be generated for thread {}.", id.value);
          } else if (shared_->online) {
            threads_->report(id, core::UpdateMetadata{.title = title, .replacingTitle = old});
          }
        });
}

} // namespace t3::engine
