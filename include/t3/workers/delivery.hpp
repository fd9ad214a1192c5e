#pragma once

#include "t3/core/hook_request.hpp"
#include "t3/store/automation.hpp"
#include "t3/workers/hooks.hpp"

namespace t3::workers {

struct HookBudgets;

/// Decides what one request to a task gives. The caller holds the task's lock, and stores `changes()`.
class Delivery {
public:
  /// `task` is a webhook task. Both outlive this.
  Delivery(Workers& workers, const core::Schedule& task, const core::HookRequest& request,
           std::optional<std::string> relayId);

  /// Every check after the token's, in order.
  Result<HookAnswer> receive();
  /// Only the filters and the limits on runs.
  Result<HookAnswer> repeat(const core::HookDelivery& original);

  store::AutomationChanges& changes() { return changes_; }

private:
  [[nodiscard]] Result<bool> isAuthentic() const;
  std::optional<HookAnswer> filter();
  Result<HookAnswer> deduplicate();
  Result<HookAnswer> accept(core::Firing firing);
  std::string render();
  HookAnswer tooLong();
  HookAnswer log(core::HookOutcome outcome, std::optional<std::string> error = {});
  HookAnswer refuse(core::HookOutcome outcome, int status, std::string_view error, std::string why);
  HookAnswer overLimit(std::string_view error, std::string why);

  Workers& workers_;
  Services& services_;
  const core::Schedule& task_;
  const core::Webhook& hook_;
  const core::HookRequest& request_;
  std::optional<std::string> relayId_;
  HookBudgets& budgets_;
  core::HookFields fields_;
  Time now_ = currentTime();
  store::LoggedDelivery entry_;
  store::AutomationChanges changes_;
};

core::RenderedPrompt renderPrompt(const core::Schedule& task, const core::HookFields& fields);

inline constexpr std::string_view redacted = "[redacted]";

} // namespace t3::workers
