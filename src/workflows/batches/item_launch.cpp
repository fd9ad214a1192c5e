// From a batch's item to its thread's launch.

#include "steps.hpp"

#include "t3/base/random.hpp"
#include "t3/workflows/messages.hpp"
#include "t3/workflows/output_schema.hpp"

namespace t3::workflows {

Result<ItemLaunch> itemLaunchOf(engine::Engine& engine, const core::Batch& batch,
                                const core::BatchItem& item) {
  T3_LET(setup, decodeText<ItemSetup>(batch.launch));
  T3_LET(message, store::itemMessage(engine.lookup(), batch.id, item.number));
  if (item.model) {
    T3_LET(choice, decode<ModelChoice>(encode(*item.model)));
    setup.modelSelection = std::move(choice);
  }
  if (item.verify) {
    setup.verify = setup.verify.value_or(Verify{});
    setup.verify->command = *item.verify;
    setup.noVerify = false;
  }
  return ItemLaunch{.setup = std::move(setup),
                    .projectId = item.site ? item.site->projectId : batch.projectId.value,
                    .place = {batch.id, item.key, batch.hasAlternatives},
                    .title = item.title,
                    .message = std::move(message),
                    .maxCostUsd = batch.eachUsd,
                    .needsCost = batch.budgetUsd.has_value(),
                    .fromStranger = item.fromStranger,
                    .landsUnasked = !batch.maker};
}

Async<Result<Launch>> launchOf(engine::Engine& engine, auth::Caller caller, ItemLaunch item) {
  const ItemSetup& setup = item.setup;
  T3_CO_LET(attachments, co_await readAttachments(engine, setup.attachments));
  T3_CO_LET(outputSchema, co_await readOutputSchema(engine, setup.outputSchema));
  WorkspaceStrategy strategy =
      toCore(setup.workspaceStrategy).value_or(WorkspaceStrategy{.type = StrategyType::Worktree});
  // What other machines have landed is only on the remote.
  if (setup.landing.push) {
    strategy.startFromOrigin = true;
  }
  const core::Origin origin{caller.ceiling ? core::CreatedBy::Agent : core::CreatedBy::User,
                            core::CreationSource::Server};
  co_return Launch{
      .projectId = item.projectId,
      .title = item.title,
      .origin = origin,
      .model = toCore(setup.modelSelection).value_or(core::ModelRequest{}),
      .runtimeMode = setup.runtimeMode,
      .interactionMode = setup.interactionMode,
      .sandbox = setup.confinement.sandbox,
      .network = setup.confinement.network,
      .isForWebhook = item.fromStranger,
      .check = toCore(setup.verify),
      .skipsDefaultCheck = setup.noVerify,
      .landing =
          onlyIf(setup.landing.land || setup.landing.push, core::LandingOptions{.push = setup.landing.push}),
      .purpose = {.labels = onlyIf(!setup.labels.empty(), setup.labels),
                  .batch = item.place,
                  .fromStranger = onlyIf(item.fromStranger, true),
                  .grant = setup.grant},
      .budget = toCore(Caps{setup.deadlineMs, setup.maxTokens, item.maxCostUsd}, currentTime()),
      .needsCost = item.needsCost,
      .strategy = std::move(strategy),
      .startsFromNewest = true,
      .message = core::Message{{randomUuid()}, std::move(item.message), origin, std::move(attachments)},
      .caller = std::move(caller),
      .outputSchema = std::move(outputSchema),
      .preset = setup.preset};
}

} // namespace t3::workflows
