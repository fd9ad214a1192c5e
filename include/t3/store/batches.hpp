#pragma once

// Batches and their items.

#include "t3/core/batch.hpp"
#include "t3/store/automation.hpp"

namespace t3::store {

Result<std::optional<core::Batch>> batch(Reader& reader, const core::BatchId& id);
/// The one with this id, or the only one whose id starts so. "last" is the one that was last started or
/// added to, in that project if given.
Result<core::Batch> batchNamed(Reader& reader, const std::string& name,
                               const std::optional<core::ProjectId>& projectId = {});
/// It keeps the reader.
core::BatchState batchState(Reader& reader, core::Batch batch);
/// Newest first.
Result<Page<core::Batch>> batches(Reader& reader, const std::optional<core::ProjectId>& projectId,
                                  std::optional<std::int64_t> cursor, std::int64_t limit);
/// Those that have something to do, or news of their threads, soonest first. One may be named twice.
Result<std::vector<Due>> dueBatches(Reader& reader, std::int64_t limit);

/// In their order, after the one with this number.
Result<std::vector<core::BatchItem>> batchItems(Reader& reader, const core::BatchId& id, std::int64_t after,
                                                std::int64_t limit);
/// The first that wait for nothing but a place.
Result<std::vector<core::BatchItem>> startableItems(Reader& reader, const core::BatchId& id,
                                                    std::int64_t limit);
Result<std::vector<core::BatchItem>> openBatchItems(Reader& reader, const core::BatchId& id);
Result<std::string> itemMessage(Reader& reader, const core::BatchId& id, std::int64_t number);
/// What the items' threads have done that the batch has not heard of.
Result<std::vector<core::ItemNews>> itemNews(Reader& reader, const core::BatchId& id);
/// From the thread's rows.
Result<core::ItemProgress> itemProgress(Reader& reader, const core::ThreadId& id);

struct PlacedItem {
  core::Batch batch;
  core::BatchItem item;
};

/// The item whose present thread has this id, or an id that alone starts so.
Result<std::optional<PlacedItem>> itemOfThread(Reader& reader, const std::string& prefix);
/// The threads of the open items that are on other machines.
Result<std::vector<Due>> remoteItemThreads(Reader& reader, std::int64_t limit);

} // namespace t3::store
