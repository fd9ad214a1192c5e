#pragma once

#include "preset.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

std::unique_ptr<Conversation> makeConversation(const Preset& preset, State state);

} // namespace t3::drivers::acp
