#include "client_settings.hpp"
#include "keybindings.hpp"
#include "subscription.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/ops/catalogue.hpp"
#include "t3/ops/views.hpp"
#include "t3/t3compat/desktop.hpp"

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

/// `own` is what `readClientSettings` gave.
Json serverConfig(workflows::Services& services, const auth::Caller& caller, Json own) {
  const config::Layout& layout = services.engine.layout();
  own.update({{"environment", environmentDescriptor(services)},
              {"auth", authInfo(services)},
              {"cwd", services.daemon.cwd().string()},
              {"keybindingsConfigPath", keybindingsFile(layout).string()},
              {"providers", providerRecords(services.engine, caller)},
              {"observability",
               {{"logsDirectoryPath", layout.logs().string()},
                {"localTracingEnabled", false},
                {"otlpTracesEnabled", false},
                {"otlpMetricsEnabled", false}}},
              {"shellResumeCompletionMarker", true},
              {"threadResumeCompletionMarker", true}});
  return own;
}

/// Sends its values, and then stays open.
class LifecycleSubscription final : public Subscription {
public:
  LifecycleSubscription(const Call& call, Values values)
      : Subscription(call, std::nullopt), values_(std::move(values)) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (values_.empty() && !cancelled_) {
      co_await sleep();
    }
    co_return cancelled_ ? std::nullopt : std::optional(values_.take());
  }

private:
  void onCommit(const engine::SharedTransaction& /*transaction*/) override {}

  Values values_;
};

/// Sends the configuration, and then the providers, settings and shortcuts whenever they change.
class ConfigSubscription final : public Subscription {
public:
  explicit ConfigSubscription(const Call& call)
      : Subscription(call, std::nullopt), services_(call.services) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (!cancelled_ && !std::exchange(stale_, false)) {
      co_await sleep();
    }
    if (cancelled_) {
      co_return std::nullopt;
    }
    T3_CO_LET(now, co_await readClientSettings(services_, caller_));
    co_return news(std::move(now));
  }

private:
  Piece news(Json now) {
    Values values;
    const auto add = [&](std::string_view type, Json payload) {
      Json value = objectWith(sent_.is_null() ? "config" : "payload", std::move(payload));
      value["version"] = 1;
      value["type"] = type;
      values.add(value);
    };
    if (sent_.is_null()) {
      add("snapshot", serverConfig(services_, caller_, now));
    } else {
      add("providerStatuses", objectWith("providers", providerRecords(engine_, caller_)));
      if (now["settings"] != sent_["settings"]) {
        add("settingsUpdated", objectWith("settings", now["settings"]));
      }
      if (now["keybindings"] != sent_["keybindings"] || now["issues"] != sent_["issues"]) {
        Json payload = objectWith("keybindings", now["keybindings"]);
        payload["issues"] = now["issues"];
        add("keybindingsUpdated", std::move(payload));
      }
    }
    sent_ = std::move(now);
    return values.take();
  }

  void onCommit(const engine::SharedTransaction& /*transaction*/) override {}

  void onProviders() override {
    stale_ = true;
    wake();
  }

  workflows::Services& services_;
  bool stale_ = true;
  Json sent_;
};

Opened subscribeConfig(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  spawn(call.engine.catalogues().refresh(catalogueLife, {}), [](bool) {});
  return std::make_shared<ConfigSubscription>(call);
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
  return std::make_shared<LifecycleSubscription>(call, std::move(first));
}

Reply<Probe> probe(Call& /*call*/) {
  co_return Json::object();
}

// t3d does nothing in the background that a client's presence could change.
Reply<ReportActivity> reportActivity(Call& /*call*/) {
  co_return Json();
}

Reply<GetConfig> getConfig(Call& call) {
  // A provider that is slow to answer is listed without its models.
  co_await call.engine.catalogues().refresh(catalogueLife, std::chrono::seconds(4));
  T3_CO_LET(own, co_await readClientSettings(call.services, call.caller));
  co_return serverConfig(call.services, call.caller, std::move(own));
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
        "threadVisitedTracking", "threadPinReorder", "threadActiveReorder", "threadAutoSettlement",
        "threadAutoSettleOptOut", "threadForceStop", "sideChats", "serverResolvedCommandContext", "t3dDeltas",
        "t3dLinks"}) {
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
  const DesktopLaunch* desktop = desktopOf(services);
  const bool isReachable = services.daemon.networkOrigin().has_value();
  Json methods = Json::array();
  if (desktop != nullptr && desktop->hasCredential()) {
    methods.push_back("desktop-bootstrap");
  }
  if (isReachable || methods.empty()) {
    methods.push_back("one-time-token");
  }
  return {{"policy", isReachable          ? "remote-reachable"
                     : desktop != nullptr ? "desktop-managed-local"
                                          : "loopback-browser"},
          {"bootstrapMethods", std::move(methods)},
          {"sessionMethods", Json::array({"browser-session-cookie", "bearer-access-token"})},
          {"sessionCookieName", sessionCookieName(services)}};
}

Handlers configMethods() {
  return {serveStream<SubscribeConfig, subscribeConfig>(),
          serveStream<SubscribeLifecycle, subscribeLifecycle>(),
          serve<Probe, probe>(),
          serve<ReportActivity, reportActivity>(),
          serve<GetConfig, getConfig>(),

          serve<GetProjects, getProjects>(),
          serve<RefreshProviders, refreshProviders>()};
}

} // namespace t3::t3compat
