#include "t3/workflows/messages.hpp"

#include "t3/engine/attachments.hpp"

namespace t3::workflows {
namespace {

using namespace core;

} // namespace

Async<Result<std::vector<core::Attachment>>> readAttachments(engine::Engine& engine,
                                                             const std::vector<AttachmentName>& named) {
  std::vector<core::Attachment> found;
  if (named.size() > engine::maxAttachments) {
    co_return invalid("A message can have {} attachments. Send the others with another.",
                      engine::maxAttachments);
  }
  for (const AttachmentName& entry : named) {
    T3_CO_LET(attachment, co_await engine.loop().offload(engine::Pool::Chores, {}, [&] {
      return engine::findAttachment(engine.layout(), entry.id);
    }));
    found.push_back(std::move(attachment));
  }
  co_return found;
}

Async<Result<>> checkConfiguration(engine::Engine& engine, ThreadId id, Configure change) {
  const ThreadState* live = engine.liveThread(id);
  T3_CO_LET(record, live != nullptr ? store::ThreadRecord{live->thread} : engine.lookup().thread(id));
  const Thread& thread = record.thread;
  T3_CO_TRY(engine.providers()->command({.setup = {change.modelSelection.value_or(thread.modelSelection),
                                                   change.runtimeMode.value_or(thread.runtimeMode),
                                                   change.interactionMode.value_or(thread.interactionMode),
                                                   {},
                                                   thread.sandbox}}));
  if (!change.modelSelection || *change.modelSelection == thread.modelSelection) {
    co_return Result<>();
  }
  co_return co_await engine.catalogues().check(*change.modelSelection);
}

} // namespace t3::workflows
