#pragma once

#include "base.hpp"

#include "t3/core/decide.hpp"

namespace t3::precompiled {

inline void useCore(core::ThreadState& state, core::Change& change, core::AgentEvent& event) {
  useValue(state.thread);
  useValue(state.control);
  useValue(*state.activeRun);
  useValue(state.openItems[0].item);
  useValue(change);
  useValue(event);
}

} // namespace t3::precompiled
