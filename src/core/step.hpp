#pragma once

#include "agents/agents.hpp"
#include "checkpoints/checkpoints.hpp"
#include "checks/checks.hpp"
#include "landing/landings.hpp"
#include "life/life.hpp"
#include "queue/queue.hpp"
#include "requests/requests.hpp"
#include "tasks/tasks.hpp"
#include "timeline/timeline.hpp"
#include "turns/turns.hpp"
#include "watches/watches.hpp"
#include "workspace/workspace.hpp"

namespace t3::core {

/// One input being applied to one thread. It goes to the one part that has an `apply` for it. An `apply`
/// that can refuse returns a Result, and checks all that it needs before it changes anything.
class Step {
  Result<> route(auto& input);
  Draft draft_;

public:
  Step(ThreadState& state, const Context& context) : draft_{state, context} {}

  Result<Decided> run(Input input);

  // These concern several parts.
  void apply(AgentSaid input);
  void apply(const Tick& input);
  void apply(Recover input);

  Life life{*this, draft_};
  Queue queue{*this, draft_};
  Messages messages{*this, draft_};
  Turns turns{*this, draft_};
  Recovery recovery{*this, draft_};
  Takeovers takeovers{*this, draft_};
  Agents agents{*this, draft_};
  Timeline timeline{*this, draft_};
  Requests requests{*this, draft_};
  Workspace workspace{*this, draft_};
  Jobs jobs{*this, draft_};
  Scripts scripts{*this, draft_};
  Checkpoints checkpoints{*this, draft_};
  Checks checks{*this, draft_};
  Tasks tasks{*this, draft_};
  Children children{*this, draft_};
  Watches watches{*this, draft_};
  Landings landings{*this, draft_};
  Reviews reviews{*this, draft_};
};

} // namespace t3::core
