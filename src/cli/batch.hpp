#pragma once

// Showing batches, and waiting for one.

#include "context.hpp"

#include "t3/contract/batches.hpp"

namespace t3::cli {

/// Such as "3 working, 5 landed of 8, $1.20 of $40".
string describeProgress(const BatchView& batch);

/// With all its items.
Result<Answer<BatchShow::Result>> readBatch(const Context& context, const string& name);

/// Its heading and a table of its items. `withAll` also lists those of a long batch that need no attention.
void printBatch(const BatchShow::Result& shown, bool withAll);

/// Says on stderr what to do next.
void adviseOnBatch(const Context& context, const BatchView& batch, const vector<BatchItemView>& items = {});

/// The thread of the alternative with this key, among the batches where none is picked yet.
Result<optional<string>> findAlternative(const Context& context, const string& key);

/// Waits until it has ended, with its progress on a terminal, and prints how.
Exit awaitBatch(const Context& context, const string& name, Deadline deadline);

/// What has become of the items that were not added, like ", 2 updated, 1 ticked and skipped".
string describeRest(const AddedItems& read);

/// Says what a start has made, then prints its id or waits for it.
Exit reportStart(const Context& context, const Answer<AddedItems>& started, bool waits, Deadline deadline);

/// `thread start --on`. `launch` has the arguments that a single thread would get.
Exit startAlternatives(const Context& context, const Json& launch, const string& providers, bool waits,
                       Deadline deadline);

} // namespace t3::cli
