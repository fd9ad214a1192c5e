#pragma once

// Starting and changing batches, and the steps that their workers take.

#include "t3/contract/batches.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

BatchView batchView(const core::Batch& batch);

/// Refuses one that is out of the caller's reach.
Result<core::Batch> findBatch(const Context& context, const std::string& name);

/// Has the batch hear what its threads on this machine have done, and gives it.
Async<Result<core::Batch>> catchUpBatch(Services& services, core::BatchId id);

Reply<BatchStart> startBatch(Context& context, const BatchStart::Args& args);
Reply<BatchAdd> addToBatch(Context& context, const BatchAdd::Args& args);
Reply<BatchPause> pauseBatch(Context& context, const BatchPause::Args& args);
Reply<BatchResume> resumeBatch(Context& context, const BatchResume::Args& args);
Reply<BatchRetry> retryBatch(Context& context, const BatchRetry::Args& args);
Reply<BatchStop> stopBatch(Context& context, const BatchStop::Args& args);
Reply<BatchPick> pickAlternative(Context& context, const BatchPick::Args& args);

/// Hears of its threads, then starts the items that can start, or winds it up.
Async<Result<>> advanceBatch(Services& services, core::BatchId id);

/// One call to the machine that has this item's thread. It carries the launch until that machine has
/// answered, and is safe to repeat. `version` is what the last call gave.
Async<Result<std::string>> followRemoteItem(Services& services, core::ThreadId id, std::string version);

/// The other machine's side of that.
Reply<LinkItem> hostItem(Context& context, const LinkItem::Args& args);

} // namespace t3::workflows
