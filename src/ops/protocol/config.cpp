#include "../catalogue.hpp"
#include "../views.hpp"
#include "subscription.hpp"

#include "t3/base/text.hpp"

#include <sys/utsname.h>

namespace t3::ops {
namespace {

using protocol::Values;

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
  for (const auto& [id, defaults] : settings.projectDefaults) {
    view["projectSettingsOverrides"][id.value] = defaultsView(defaults, settings.policy);
  }
  return view;
}

Json serverConfig(const Call& call) {
  const config::Layout& layout = call.engine.layout();
  return {{"environment", environmentDescriptor(call.services)},
          {"auth", authInfo(call.services)},
          {"cwd", call.services.daemon->cwd().string()},
          {"keybindingsConfigPath", (layout.userdata() / "keybindings.json").string()},
          {"keybindings", Json::array()},
          {"issues", Json::array()},
          {"providers", providerCatalogue(call.engine, call.caller)},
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

/// Sends its first values, and then the providers whenever they change, if it follows them.
class ServerSubscription final : public protocol::Subscription {
public:
  ServerSubscription(const Call& call, Values first, bool followsProviders)
      : Subscription(call, std::nullopt), values_(std::move(first)), followsProviders_(followsProviders) {}

  Task<Result<std::optional<Piece>>> next() override {
    while (!cancelled_) {
      if (std::exchange(providersChanged_, false)) {
        values_.add({{"version", 1},
                     {"type", "providerStatuses"},
                     {"payload", {{"providers", providerCatalogue(engine_, caller_)}}}});
      }
      if (!values_.empty()) {
        co_return values_.take();
      }
      co_await sleep();
    }
    co_return std::nullopt;
  }

private:
  void onCommit(const engine::SharedBatch& /*batch*/) override {}

  void onProviders() override {
    providersChanged_ = followsProviders_;
    wake();
  }

  Values values_;
  bool followsProviders_;
  bool providersChanged_ = false;
};

Opened subscribeConfig(const Call& call, const Backlog& /*backlog*/) {
  spawn(call.engine.catalogues().refresh(catalogueLife, {}), [](bool) {});
  Values first;
  first.add({{"version", 1}, {"type", "snapshot"}, {"config", serverConfig(call)}});
  return std::make_shared<ServerSubscription>(call, std::move(first), true);
}

Opened subscribeLifecycle(const Call& call, const Backlog& /*backlog*/) {
  const Json environment = environmentDescriptor(call.services);
  const Path& cwd = call.services.daemon->cwd();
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

Reply probe(Call& /*call*/) {
  co_return Json::object();
}

// t3d does nothing in the background that a client's presence could change.
Reply reportActivity(Call& /*call*/) {
  co_return Json();
}

Reply getConfig(Call& call) {
  // A provider that is slow to answer is listed without its models.
  co_await call.engine.catalogues().refresh(catalogueLife, std::chrono::seconds(4));
  co_return serverConfig(call);
}

Reply refreshProviders(Call& call) {
  co_await call.engine.catalogues().refresh({}, std::chrono::seconds(45),
                                            optionalTextAt(call.arguments, "instanceId"));
  call.engine.feed().publishProviders();
  co_return Json{{"providers", providerCatalogue(call.engine, call.caller)}};
}

Reply getProjects(Call& call) {
  Json projects = Json::array();
  Time updatedAt{};
  for (const core::Project& project : call.engine.projects()) {
    updatedAt = std::max(updatedAt, project.updatedAt);
    if (!project.deletedAt) {
      projects.push_back(projectView(project, call.caller));
    }
  }
  co_return Json{{"projects", std::move(projects)}, {"updatedAt", formatTime(updatedAt)}};
}

} // namespace

Json environmentDescriptor(const Services& services) {
  utsname system{};
  uname(&system);
  const std::string os = lowerAscii(system.sysname);
  const std::string_view machine = system.machine;
  const std::string label = oneLine(cleanUtf8(system.nodename));
  Json capabilities;
  for (const std::string_view name :
       {"connectionProbe", "threadStop", "threadSettlement", "threadSnooze", "threadPinning",
        "serverResolvedCommandContext", "t3dDeltas", "t3dLinks"}) {
    capabilities[name] = true;
  }
  return {{"environmentId", services.engine.environmentId()},
          {"label", label.empty() ? "t3d" : label},
          {"platform",
           {{"os", os == "linux" || os == "darwin" ? os : "unknown"},
            {"arch", machine == "x86_64"                          ? "x64"
                     : machine == "aarch64" || machine == "arm64" ? "arm64"
                                                                  : "other"}}},
          {"serverVersion", T3_VERSION},
          {"orchestrationProtocolVersion", 2},
          {"capabilities", std::move(capabilities)}};
}

// Browsers share cookies between the ports of a host, so each daemon names its own.
std::string sessionCookieName(const Services& services) {
  return services.daemon->networkOrigin() ? "t3_session"
                                          : fmt::format("t3_session_{}", services.daemon->port());
}

Json authInfo(const Services& services) {
  return {{"policy", services.daemon->networkOrigin() ? "remote-reachable" : "loopback-browser"},
          {"bootstrapMethods", Json::array({"one-time-token"})},
          {"sessionMethods", Json::array({"browser-session-cookie", "bearer-access-token"})},
          {"sessionCookieName", sessionCookieName(services)}};
}

Operations configMethods() {
  constexpr Right right = Right::SeeStatus;
  return {
      {"server.probe", "Answers at once.", right, noArguments, probe, Form::Method},
      {"server.reportClientActivity", "Accepted, and changes nothing.", right, noArguments, reportActivity,
       Form::Method},
      {"server.getConfig", "Describes the daemon and its providers.", right, noArguments, getConfig,
       Form::Method},
      {"server.refreshProviders", "Looks at the providers again.", right, noArguments, refreshProviders,
       Form::Method},
      {"t3d.getProjects", "Lists all projects.", right, noArguments, getProjects, Form::Method},
      {"subscribeServerConfig", "Follows the providers.", right, noArguments, nullptr, Form::Subscription,
       subscribeConfig},
      {"subscribeServerLifecycle", "Says that the daemon is ready.", right, noArguments, nullptr,
       Form::Subscription, subscribeLifecycle},
  };
}

} // namespace t3::ops
