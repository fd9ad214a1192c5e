#pragma once

// Making, checking and ending links to other machines.

#include "t3/contract/machines.hpp"
#include "t3/workflows/links.hpp"

namespace t3::workflows {

/// With `expectedId`, the code is sent to no other machine.
Reply<EnvironmentLink> makeLink(Services& services, EnvironmentLink::Args order,
                                std::optional<std::string> expectedId = {});
/// Asks the machine whether the link works.
Async<LinkView> checkLink(Links& links, remote::Link link);
Reply<EnvironmentUnlink> endLink(Context& context, const EnvironmentUnlink::Args& args);

} // namespace t3::workflows
