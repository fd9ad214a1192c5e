#pragma once

// What the files of this folder share.

#include "t3/store/batches.hpp"
#include "t3/workflows/batches.hpp"
#include "t3/workflows/launch.hpp"

namespace t3::workflows {

/// A batch that nobody else can change while this lives.
struct LockedBatch {
  std::shared_ptr<void> hold;
  core::Batch batch;
};

Async<std::shared_ptr<void>> takeBatchLock(Services& services, const core::BatchId& id);

/// It has heard all that its threads on this machine have stored.
Async<Result<LockedBatch>> lockBatch(Services& services, core::BatchId id);

Result<core::BatchChanges> decideBatch(engine::Engine& engine, const core::Batch& batch,
                                       core::BatchInput input);

/// Stores the changes with `more`, and with the notification of the batch's end if that is one of them.
Async<Result<>> commitBatch(engine::Engine& engine, core::BatchChanges changes, store::Transaction more = {},
                            std::optional<engine::IdempotencyKey> key = {});

/// Decides and commits, and gives the batch as it then is.
Async<Result<core::Batch>> changeBatch(Services& services, core::BatchId id, core::BatchInput input);

/// Archives the threads of these attempts, or stops those that are on other machines.
Async<Result<>> putAwayAttempts(Services& services, core::Batch batch, std::vector<core::BatchItem> attempts);

/// Warns if a new cap for each item does not reach some, since their threads have the old one.
void warnOfOldCaps(Context& context, const core::Batch& before, const BatchCaps& caps);

/// Refuses an agent that did not start the batch. Others' batches may have rights that it lacks.
Result<> checkMayChangeBatch(const Context& context, const core::Batch& batch);

/// The rights with which its items are launched.
auth::Caller callerOf(const core::Batch& batch);

Result<ItemLaunch> itemLaunchOf(engine::Engine& engine, const core::Batch& batch,
                                const core::BatchItem& item);

Async<Result<Launch>> launchOf(engine::Engine& engine, auth::Caller caller, ItemLaunch item);

/// The project's open issues with this label, oldest first.
Async<Result<core::Backlog>> readIssues(Context& context, std::string projectRoot, std::string label);

/// The machine for each of so many items. Empty is this one.
Async<Result<std::vector<std::optional<core::ItemSite>>>>
chooseItemSites(Services& services, core::Batch batch, std::size_t count);

Async<Result<>> stopRemoteItem(Services& services, core::Batch batch, core::BatchItem item);

} // namespace t3::workflows
