#pragma once

#include "state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

std::unique_ptr<Conversation> makeConversation(State state);

} // namespace t3::drivers::acp
