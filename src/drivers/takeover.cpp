#include "t3/drivers/takeover.hpp"

#include "acp/state.hpp"

namespace t3::drivers {

bool mayHaveMissedTools(const Driver& driver, const Conversation& conversation) {
  using enum acp::Step;
  const auto step = enumFromName<acp::Step>(conversation.phase());
  // The scripted agent connects for each call.
  return driver.traits().name != "scripted" &&
         (step == New || step == Resume || step == Load || step == Fork);
}

} // namespace t3::drivers
