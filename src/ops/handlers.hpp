#pragma once

#include "t3/ops/handler.hpp"

namespace t3::ops {

using namespace core;
using store::Reader;
using store::ThreadRecord;

// Each list stands at the end of the file with its handlers. Cold code is linked side by side, so that making
// the table does not load a page of every file.
[[gnu::cold]] Handlers accessHandlers();
[[gnu::cold]] Handlers assetHandlers();
[[gnu::cold]] Handlers batchHandlers();
[[gnu::cold]] Handlers catalogueHandlers();
[[gnu::cold]] Handlers capabilityHandlers();
[[gnu::cold]] Handlers changeHandlers();
[[gnu::cold]] Handlers checkoutHandlers();
[[gnu::cold]] Handlers deletionHandlers();
[[gnu::cold]] Handlers exportHandlers();
[[gnu::cold]] Handlers fileHandlers();
[[gnu::cold]] Handlers hookHandlers();
[[gnu::cold]] Handlers hostedTaskHandlers();
[[gnu::cold]] Handlers importHandlers();
[[gnu::cold]] Handlers inboxHandlers();
[[gnu::cold]] Handlers landingHandlers();
[[gnu::cold]] Handlers launchHandlers();
[[gnu::cold]] Handlers machineHandlers();
[[gnu::cold]] Handlers messageHandlers();
[[gnu::cold]] Handlers outsideHandlers();
[[gnu::cold]] Handlers overviewHandlers();
[[gnu::cold]] Handlers preferenceHandlers();
[[gnu::cold]] Handlers previewHandlers();
[[gnu::cold]] Handlers projectHandlers();
[[gnu::cold]] Handlers pullRequestHandlers();
[[gnu::cold]] Handlers pushHandlers();
[[gnu::cold]] Handlers reviewHandlers();
[[gnu::cold]] Handlers scheduleHandlers();
[[gnu::cold]] Handlers scriptHandlers();
[[gnu::cold]] Handlers secretHandlers();
[[gnu::cold]] Handlers serverHandlers();
[[gnu::cold]] Handlers settingHandlers();
[[gnu::cold]] Handlers shareHandlers();
[[gnu::cold]] Handlers taskHandlers();
[[gnu::cold]] Handlers terminalHandlers();
[[gnu::cold]] Handlers threadLifeHandlers();
[[gnu::cold]] Handlers threadReadHandlers();
[[gnu::cold]] Handlers usageHandlers();
[[gnu::cold]] Handlers waitHandlers();
[[gnu::cold]] Handlers worktreeHandlers();

/// Null unless the item is a render.
const Attachment* renderOf(const TurnItem& item);

} // namespace t3::ops
