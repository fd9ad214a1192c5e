#pragma once

#include "t3/contract/terminals.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/ops/handler.hpp"

namespace t3::ops {

engine::Terminals& terminalsOf(const Call& call);
TerminalView terminalView(const engine::Terminal& terminal);
std::unexpected<Error> noSuchTerminal(std::string_view id);

} // namespace t3::ops
