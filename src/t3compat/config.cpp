#include "keybindings.hpp"
#include "subscription.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/ops/catalogue.hpp"
#include "t3/ops/views.hpp"

namespace t3::t3compat {
namespace {

struct Probe {
  static constexpr Spec spec{
      .name = "server.probe", .summary = "Answers at once.", .right = Right::SeeStatus, .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct ReportActivity {
  static constexpr Spec spec{.name = "server.reportClientActivity",
                             .summary = "Accepted, and changes nothing.",
                             .right = Right::SeeStatus,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct GetConfig {
  static constexpr Spec spec{.name = "server.getConfig",
                             .summary = "Describes the daemon and its providers.",
                             .right = Right::SeeStatus,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct GetProjects {
  static constexpr Spec spec{.name = "t3d.getProjects",
                             .summary = "Lists all projects.",
                             .right = Right::SeeStatus,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct RefreshProviders {
  static constexpr Spec spec{.name = "server.refreshProviders",
                             .summary = "Looks at the providers again.",
                             .right = Right::SeeStatus,
                             .form = Form::Method};
  T3_RECORD(Args, (optional<string>, instanceId));
  using Result = Json;
};

struct GetSettings {
  static constexpr Spec spec{.name = "server.getSettings",
                             .summary = "Gives the settings that a new thread starts from.",
                             .right = Right::SeeStatus,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct UpdateSettings {
  static constexpr Spec spec{.name = "server.updateSettings",
                             .summary = "Changes where new threads work.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args, (Json, patch, anyObject));
  using Result = Json;
};

struct SubscribeConfig {
  static constexpr Spec spec{.name = "subscribeServerConfig",
                             .summary = "Follows the providers and the settings.",
                             .right = Right::SeeStatus,
                             .form = Form::Subscription};
  using Args = Nothing;
  using Result = Json;
};

struct SubscribeLifecycle {
  static constexpr Spec spec{.name = "subscribeServerLifecycle",
                             .summary = "Says that the daemon is ready.",
                             .right = Right::SeeStatus,
                             .form = Form::Subscription};
  using Args = Nothing;
  using Result = Json;
};

Json defaultsView(const config::ThreadDefaults& defaults, const config::Policy& policy) {
  Json view = Json::object();
  if (const auto& selection = defaults.defaultModelSelection) {
    view["defaultModelSelection"] = encode(*selection);
  }
  if (const auto mode = defaults.defaultRuntimeMode) {
    view["defaultRuntimeMode"] = nameOf(std::min(*mode, policy.maxRuntimeMode.value_or(*mode)));
  }
  if (const auto mode = defaults.defaultThreadEnvMode) {
    view["defaultThreadEnvMode"] = nameOf(*mode);
  }
  return view;
}

/// Only what a client starts a new thread from. Other settings may hold secrets.
Json settingsView(const config::Settings& settings) {
  Json view = defaultsView(settings.threadDefaults, settings.policy);
  view["newWorktreesStartFromOrigin"] = settings.threadDefaults.newWorktreesStartFromOrigin;
  for (const auto& [id, defaults] : settings.projectDefaults) {
    view["projectSettingsOverrides"][id.value] = defaultsView(defaults, settings.policy);
  }
  return view;
}

/// T3's composer calls a skill by `$name`, which only Codex knows. The skills of the others are commands to
/// it.
Json providerRecords(engine::Engine& engine, const auth::Caller& caller) {
  const auto providers = engine.providers();
  Json records = encode(providerCatalogue(engine, caller));
  for (Json& record : records) {
    Json& commands = record["slashCommands"] = Json::array();
    Json skills = Json::array();
    const auto provider = providers->find(textAt(record, "instanceId"));
    const auto probed =
        provider && caller.may(Right::Read) ? engine.catalogues().known(*provider) : std::nullopt;
    for (const drivers::SlashCommand& command :
         probed ? probed->catalogue.commands : std::vector<drivers::SlashCommand>()) {
      Json entry{{"name", command.name}};
      if (!command.description.empty()) {
        entry["description"] = command.description;
      }
      if (command.kind == drivers::CommandKind::Skill && command.path &&
          provider->instance.driver == "codex") {
        entry.update({{"path", *command.path}, {"enabled", true}});
        skills.push_back(std::move(entry));
      } else {
        entry.update(command.hint ? Json{{"input", {{"hint", *command.hint}}}} : Json::object());
        commands.push_back(std::move(entry));
      }
    }
    record["skills"] = std::move(skills);
  }
  return records;
}

Json serverConfig(const Call& call) {
  const config::Layout& layout = call.engine.layout();
  return {{"environment", environmentDescriptor(call.services)},
          {"auth", authInfo(call.services)},
          {"cwd", call.services.daemon.cwd().string()},
          {"keybindingsConfigPath", (layout.userdata() / "keybindings.json").string()},
          {"keybindings", keybindingRecords()},
          {"issues", Json::array()},
          {"providers", providerRecords(call.engine, call.caller)},
          {"availableEditors", Json::array()},
          {"observability",
           {{"logsDirectoryPath", layout.logs().string()},
            {"localTracingEnabled", false},
            {"otlpTracesEnabled", false},
            {"otlpMetricsEnabled", false}}},
          {"settings", settingsView(*call.engine.settings())},
          {"shellResumeCompletionMarker", true},
          {"threadResumeCompletionMarker", true}};
}

/// Sends its first values, and then the providers and settings whenever they change, if it follows them.
class ServerSubscription final : public Subscription {
public:
  ServerSubscription(const Call& call, Values first, bool followsProviders)
      : Subscription(call, std::nullopt), values_(std::move(first)), followsProviders_(followsProviders),
        settings_(settingsView(*call.engine.settings())) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (!cancelled_) {
      if (std::exchange(providersChanged_, false)) {
        values_.add({{"version", 1},
                     {"type", "providerStatuses"},
                     {"payload", {{"providers", providerRecords(engine_, caller_)}}}});
        addSettings();
      }
      if (!values_.empty()) {
        co_return values_.take();
      }
      co_await sleep();
    }
    co_return std::nullopt;
  }

private:
  void addSettings() {
    if (Json now = settingsView(*engine_.settings()); now != settings_) {
      settings_ = std::move(now);
      values_.add({{"version", 1}, {"type", "settingsUpdated"}, {"payload", {{"settings", settings_}}}});
    }
  }

  void onCommit(const engine::SharedTransaction& /*transaction*/) override {}

  void onProviders() override {
    providersChanged_ = followsProviders_;
    wake();
  }

  Values values_;
  bool followsProviders_;
  bool providersChanged_ = false;
  /// As the client has them.
  Json settings_;
};

Opened subscribeConfig(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  spawn(call.engine.catalogues().refresh(catalogueLife, {}), [](bool) {});
  Values first;
  first.add({{"version", 1}, {"type", "snapshot"}, {"config", serverConfig(call)}});
  return std::make_shared<ServerSubscription>(call, std::move(first), true);
}

Opened subscribeLifecycle(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  const Json environment = environmentDescriptor(call.services);
  const Path& cwd = call.services.daemon.cwd();
  const std::string name = oneLine(cwd.filename().string());
  Values first;
  first.add({{"version", 1},
             {"sequence", 1},
             {"type", "welcome"},
             {"payload",
              {{"environment", environment},
               {"cwd", cwd.string()},
               {"projectName", name.empty() ? "t3d" : name}}}});
  first.add({{"version", 1},
             {"sequence", 2},
             {"type", "ready"},
             {"payload", {{"at", formatTime(currentTime())}, {"environment", environment}}}});
  return std::make_shared<ServerSubscription>(call, std::move(first), false);
}

Reply<Probe> probe(Call& /*call*/) {
  co_return Json::object();
}

// t3d does nothing in the background that a client's presence could change.
Reply<ReportActivity> reportActivity(Call& /*call*/) {
  co_return Json();
}

Reply<GetSettings> getSettings(Call& call) {
  co_return settingsView(*call.engine.settings());
}

Reply<UpdateSettings> updateSettings(Call& call, const UpdateSettings::Args& args) {
  for (const auto& [key, value] : args.patch.items()) {
    if (key != "defaultThreadEnvMode" && key != "newWorktreesStartFromOrigin") {
      co_return invalid(
          "A client cannot change {}, so nothing was changed. Use `t3 config` on the daemon's machine.",
          ellipsize(oneLine(key), 80));
    }
  }
  T3_CO_TRY(co_await OperationCaller(call).run("t3_environment_preferences_update", args.patch));
  co_return settingsView(*call.engine.settings());
}

Reply<GetConfig> getConfig(Call& call) {
  // A provider that is slow to answer is listed without its models.
  co_await call.engine.catalogues().refresh(catalogueLife, std::chrono::seconds(4));
  co_return serverConfig(call);
}

Reply<RefreshProviders> refreshProviders(Call& call, const RefreshProviders::Args& args) {
  co_await call.engine.catalogues().refresh({}, std::chrono::seconds(45), args.instanceId);
  call.engine.feed().publishProviders();
  co_return Json{{"providers", providerRecords(call.engine, call.caller)}};
}

Reply<GetProjects> getProjects(Call& call) {
  Json projects = Json::array();
  Time updatedAt{};
  for (const core::Project& project : call.engine.projects()) {
    updatedAt = std::max(updatedAt, project.updatedAt);
    if (!project.deletedAt) {
      projects.push_back(encode(projectView(project, call.caller)));
    }
  }
  co_return Json{{"projects", std::move(projects)}, {"updatedAt", formatTime(updatedAt)}};
}

} // namespace

Json environmentDescriptor(const workflows::Services& services) {
  Json capabilities;
  for (const std::string_view name :
       {"connectionProbe", "threadStop", "threadSettlement", "threadSnooze", "threadPinning",
        "threadVisitedTracking", "serverResolvedCommandContext", "t3dDeltas", "t3dLinks"}) {
    capabilities[name] = true;
  }
  capabilities["attachmentUploads"] = true;
  capabilities["fileAttachments"]["maxUploadBytes"] = engine::maxAttachmentBytes;
  Json descriptor = encode(machineView(services.engine));
  descriptor.update({{"orchestrationProtocolVersion", 2}, {"capabilities", std::move(capabilities)}});
  return descriptor;
}

// Browsers share cookies between the ports of a host, so each daemon names its own.
std::string sessionCookieName(const workflows::Services& services) {
  return services.daemon.networkOrigin() ? "t3_session"
                                         : fmt::format("t3_session_{}", services.daemon.port());
}

Json authInfo(const workflows::Services& services) {
  return {{"policy", services.daemon.networkOrigin() ? "remote-reachable" : "loopback-browser"},
          {"bootstrapMethods", Json::array({"one-time-token"})},
          {"sessionMethods", Json::array({"browser-session-cookie", "bearer-access-token"})},
          {"sessionCookieName", sessionCookieName(services)}};
}

Handlers configMethods() {
  return {serveStream<SubscribeConfig, subscribeConfig>(),
          serveStream<SubscribeLifecycle, subscribeLifecycle>(),
          serve<Probe, probe>(),
          serve<ReportActivity, reportActivity>(),
          serve<GetConfig, getConfig>(),
          serve<GetSettings, getSettings>(),
          serve<UpdateSettings, updateSettings>(),

          serve<GetProjects, getProjects>(),
          serve<RefreshProviders, refreshProviders>()};
}

} // namespace t3::t3compat
