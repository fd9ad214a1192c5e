#include "../step.hpp"

namespace t3::core {

Result<> Takeovers::apply(TakeOver command) {
  T3_TRY(step_.workspace.apply(StopIdleAgent{}));
  edit(takeover_) = std::move(command.takeover);
  attachedAt_ = context_.now;
  return {};
}

Result<> Takeovers::apply(HandBack command) {
  if (!takeover_ || takeover_->id != command.id) {
    return invalid("The thread has been handed back already.");
  }
  edit(takeover_).reset();
  attachedAt_.reset();
  return {};
}

} // namespace t3::core
