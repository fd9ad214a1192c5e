#include "handlers.hpp"

#include "t3/contract/tools.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/ops/previews.hpp"
#include "t3/workers/workers.hpp"

#include <algorithm>

namespace t3::ops {

Handlers handlers() {
  Handlers all;
  for (const auto group :
       {accessHandlers,     batchHandlers,      catalogueHandlers,   capabilityHandlers, changeHandlers,
        checkoutHandlers,   deletionHandlers,   exportHandlers,      fileHandlers,       assetHandlers,
        hookHandlers,       hostedTaskHandlers, importHandlers,      inboxHandlers,      landingHandlers,
        launchHandlers,     machineHandlers,    messageHandlers,     outsideHandlers,    overviewHandlers,
        preferenceHandlers, projectHandlers,    pullRequestHandlers, scheduleHandlers,   secretHandlers,
        serverHandlers,     settingHandlers,    shareHandlers,       taskHandlers,       threadLifeHandlers,
        threadReadHandlers, usageHandlers,      waitHandlers,        worktreeHandlers,   reviewHandlers,
        scriptHandlers,     terminalHandlers,   previewHandlers,     pushHandlers}) {
    std::ranges::copy(group(), std::back_inserter(all));
  }
  return all;
}

Table::Table(Handlers handlers) : handlers_(std::move(handlers)) {
  std::ranges::sort(handlers_, {}, &Handler::name);
}

const Handler* Table::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(handlers_, name, {}, &Handler::name);
  return found != handlers_.end() && found->name == name ? &*found : nullptr;
}

Services::Services(engine::Engine& theEngine, std::string ownerToken, Daemon& theDaemon,
                   const Table& theTable)
    : workflows::Services(theEngine, std::move(ownerToken), theDaemon), table(theTable),
      workers(std::make_unique<workers::Workers>(*this)),
      terminals(std::make_unique<engine::Terminals>(engine)),
      previews(std::make_unique<Previews>(engine.loop())) {
  std::vector<std::string_view> writing{ToolFinder::spec.name};
  for (const Handler& operation : table.all()) {
    if (operation.isAgentTool() && !operation.onlyReads()) {
      writing.push_back(operation.name);
    }
  }
  engine.setWritingTools(std::move(writing));
}

Services::~Services() = default;

} // namespace t3::ops
