#pragma once

// The providers, their models and what has been used of them.

#include "t3/contract/common.hpp"
#include "t3/drivers/provider_query.hpp"
#include "t3/store/usage.hpp"

namespace t3::contract {

T3_RECORD(SelectValue, (string, id) (string, label) (bool, isDefault));
/// Without `options` it is a flag.
T3_RECORD(OptionDescriptor,
  (string, id) (string, label) (string, type) (optional<vector<SelectValue>>, options));
T3_RECORD(ModelCapabilities, (vector<OptionDescriptor>, optionDescriptors));
T3_RECORD(ModelView,
  (string, slug) (string, name) (vector<string>, aliases) (bool, isCustom) (bool, isDefault)
  (ModelCapabilities, capabilities));

enum class ProviderStatus { Ready, Warning, Error, Disabled };
T3_ENUM_NAMES(ProviderStatus, "ready", "warning", "error", "disabled")
T3_RECORD(ProviderAuth, (drivers::SignIn, status));

T3_RECORD(ProviderView,
  (string, instanceId) (string, driver) (string, displayName) (bool, enabled) (bool, installed)
  (Nullable<string>, version) (ProviderStatus, status) (ProviderAuth, auth) (Time, checkedAt)
  (vector<ModelView>, models) (vector<core::RuntimeMode>, supportedRuntimeModes) (bool, daemonAppliesModes)
  (vector<drivers::Capability>, nativeCapabilities) (optional<string>, message));

struct ProviderList {
  static constexpr Spec spec{
      "provider_list",
      "Lists the provider instances, with their models, options and modes, as their CLIs give them.",
      Right::SeeStatus, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, instanceId, anId.about("Only this one.").argument("[instance]"))
    (bool, refresh, about("Ask again, even if the last answer is under an hour old.").flag("--refresh")));
  T3_RECORD(Result, (vector<ProviderView>, providers));
};

T3_RECORD(OptionBrief,
  (string, id) (vector<OptionValue>, values) (optional<OptionValue>, usual, any.named("default")));
T3_RECORD(ModelBrief, (string, id) (string, label) (optional<vector<OptionBrief>>, options));
T3_RECORD(ProviderBrief,
  (string, providerInstanceId) (string, driverKind) (string, displayName)
  (vector<ModelBrief>, models) (optional<Int>, omittedModels) (vector<core::RuntimeMode>, runtimeModes)
  (bool, canRunChildTask) (bool, canRunCrossProviderChildTask) (vector<string>, constraints));
T3_RECORD(OrchestratorFeatures,
  (bool, appOwnedSubagents, any, true) (bool, asyncPolling, any, true) (bool, cancellation, any, true)
  (bool, batchThreadCreation, any, true) (bool, threadManagement, any, true)
  (bool, incrementalThreadRead, any, true)
  (bool, scheduledTasks, any, true) (Int, maxBatchThreads));

struct OrchestratorCapabilities {
  static constexpr Spec spec{"orchestrator_capabilities",
                             "Lists the providers and models that a task or thread can use, and your own "
                             "limits. Call it once before you delegate.",
                             Right::Read, Agents::Any, Listing::Always};
  T3_RECORD(Args, (string, search, trimmed(200, 0).about("Words that a model's id or label must have."), ""));
  T3_RECORD(Result,
    (Nullable<core::ThreadId>, parentThreadId) (Nullable<string>, inheritedProviderInstanceId)
    (Nullable<string>, inheritedModel) (vector<core::ModelOption>, inheritedOptions)
    (core::RuntimeMode, runtimeMode) (core::InteractionMode, interactionMode)
    (core::Sandbox, sandbox) (core::Network, network)
    (vector<ProviderBrief>, providers) (OrchestratorFeatures, features));
};

T3_RECORD(WindowView,
  (core::UsageWindow, window, inlined) (Time, reportedAt)
  (bool, hasReset, about("Nothing has been heard of the window that came after.")));
T3_RECORD(ProviderUsage,
  (string, providerInstanceId) (string, driverKind) (vector<WindowView>, windows) (Int, runs)
  (core::Usage, usage));

struct UsageReport {
  static constexpr Spec spec{"t3_usage",
                             "Gives each provider's usage windows as last reported, and the tokens and cost "
                             "of runs by day and project.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args, (Int, days, pageOf(366).about("How many, in UTC.")
    .flag("--days COUNT", "How many to add up, in UTC and with today"), 30));
  T3_RECORD(Result, (vector<ProviderUsage>, providers) (vector<store::UsageDay>, days));
};

} // namespace t3::contract
