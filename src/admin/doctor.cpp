

#include "t3/admin/doctor.hpp"

#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/projects.hpp"
#include "t3/contract/providers.hpp"
#include "t3/contract/schedules.hpp"
#include "t3/contract/server.hpp"
#include "t3/contract/worktrees.hpp"
#include "t3/drivers/driver.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/process/command.hpp"
#include "t3/store/lock.hpp"
#include "t3/store/upkeep.hpp"

#include <algorithm>

namespace t3::admin {
namespace {

using namespace daemon;

constexpr std::uintmax_t mebibyte = 1U << 20U;

class Doctor {
public:
  Doctor(const Client& client, bool fix) : client_(client), layout_(client.layout), fix_(fix) {}

  std::vector<Finding> run() {
    checkPath();
    checkGit();
    checkDisk();
    checkPermissions();
    const auto settings = checkSettings();
    const bool opens = checkStore();
    if (settings && opens) {
      checkProjects(*settings);
      checkWebhooks();
      checkProviders(*settings);
      checkWorktrees(settings->worktreesDirectory.value_or(layout_.worktrees()));
    }
    checkDaemon();
    return std::move(findings_);
  }

private:
  template <class... Args>
  void note(std::string check, Verdict status, fmt::format_string<Args...> format, Args&&... args) {
    findings_.push_back(
        {std::move(check), status, cleanUtf8(fmt::format(format, std::forward<Args>(args)...))});
  }

  /// Notes a fault that `fix` can put right, which it does with --fix.
  void offer(std::string check, const std::string& fault, const std::function<Result<>()>& fix) {
    const auto fixed = fix_ ? fix() : invalid("`t3 doctor --fix` fixes that.");
    note(std::move(check), fixed ? Verdict::Fixed : Verdict::Warning, "{}{}", fault,
         fixed ? "" : " " + fixed.error().message);
  }

  void checkPath() {
    const Path own = process::ownProgram();
    const std::string path = process::currentEnvironment()["PATH"];
    for (const std::string_view folder : split(path, ':')) {
      if (const Path found = Path(folder) / "t3"; pathExists(found)) {
        std::error_code ignored;
        return fs::equivalent(found, own, ignored)
                   ? note("path", Verdict::Ok, "t3 is {}.", found.string())
                   : note("path", Verdict::Warning,
                          "The t3 on PATH is another program, {}. Put {} before it.", found.string(),
                          own.parent_path().string());
      }
    }
    note("path", Verdict::Warning, "t3 is not on PATH, where agents and scripts look for it. Add {}.",
         own.parent_path().string());
  }

  void checkGit() {
    const auto git = [&](std::vector<std::string> arguments) {
      arguments.insert(arguments.begin(), "git");
      const auto finished = process::run({std::move(arguments), "/", process::currentEnvironment()});
      return finished && finished->status.succeeded() ? oneLine(finished->output) : "";
    };
    if (const std::string version = git({"--version"}); version.empty()) {
      note("git", Verdict::Problem,
           "git cannot be run, so there are no worktrees. Install it, and put it on PATH.");
    } else if (git({"config", "user.email"}).empty()) {
      note("git", Verdict::Warning,
           "git has no identity, so commits fail. Set user.name and user.email with `git config --global`.");
    } else {
      note("git", Verdict::Ok, "{}.", version);
    }
    const auto sandbox = engine::probeSandbox();
    note("sandbox", sandbox ? Verdict::Ok : Verdict::Warning, "{}",
         sandbox ? "It can be enforced." : sandbox.error().message);
  }

  void checkDisk() {
    Path folder = layout_.base;
    while (!pathExists(folder) && folder.has_relative_path()) {
      folder = folder.parent_path();
    }
    std::error_code ignored;
    const std::uintmax_t free = fs::space(folder, ignored).available / mebibyte;
    note("disk",
         free < 100    ? Verdict::Problem
         : free < 1024 ? Verdict::Warning
                       : Verdict::Ok,
         "{} MiB are free.{}", free, free < 1024 ? " Make room, as with `t3 worktree prune`." : "");
  }

  void checkPermissions() {
    constexpr auto others = fs::perms::group_all | fs::perms::others_all;
    for (const Path& path :
         {layout_.userdata(), layout_.secrets(), layout_.runtime(), layout_.serviceEnvironment()}) {
      if (std::error_code problem;
          pathExists(path) && (fs::status(path, problem).permissions() & others) != fs::perms::none) {
        offer("permissions", fmt::format("Other users can open {}.", path.string()), [&] {
          fs::permissions(path, others, fs::perm_options::remove, problem);
          return problem ? invalid("{}. Run `chmod go=` on it.", problem.message()) : Result<>();
        });
      }
    }
  }

  std::shared_ptr<const config::Settings> checkSettings() {
    const auto policy = config::loadPolicy();
    if (!policy || policy->identity) {
      note("policy", policy ? Verdict::Ok : Verdict::Problem, "{}",
           policy ? fmt::format("That of {} applies.", policy->identity->organization)
                  : policy.error().message);
    }
    const auto isKnown = [](std::string_view driver) { return drivers::findDriver(driver) != nullptr; };
    auto file = config::SettingsFile::open(layout_.settings(), isKnown, policy.value_or(config::Policy{}));
    note("settings", file ? Verdict::Ok : Verdict::Problem, "{}",
         file ? "They can be read." : file.error().message);
    if (policy) {
      noteUnread("policy", config::policyFile, policy->unreadKeys);
    }
    if (file) {
      noteUnread("settings", "settings.json", file->current()->unreadKeys);
    }
    return file && policy ? file->current() : nullptr;
  }

  void noteUnread(const std::string& check, std::string_view file,
                  const std::vector<config::UnreadKey>& keys) {
    std::vector<std::string> t3CodeKeys;
    for (const config::UnreadKey& unread : keys) {
      if (unread.kind == config::UnreadKey::Kind::T3Code) {
        t3CodeKeys.push_back(unread.key);
      } else if (unread.kind == config::UnreadKey::Kind::Unknown) {
        note(check, Verdict::Warning, "{}: {}", file, unread.message);
      } else {
        note(check, Verdict::Problem,
             "{}: {} It looks like a cap or a right, so work is refused until it is fixed.", file,
             unread.message);
      }
    }
    if (!t3CodeKeys.empty()) {
      note(check, Verdict::Ok, "{}: These are T3 Code's own, and do nothing here: {}.", file,
           listOfNames(t3CodeKeys));
    }
  }

  void checkProjects(const config::Settings& settings) {
    const auto projects = client_.listAll<ProjectList>("projects");
    if (!projects) {
      return note("projects", Verdict::Problem, "{}", projects.error().message);
    }
    auto overrides = settings.projectDefaults;
    std::error_code ignored;
    // The folder that `doctor` runs in may be no project yet.
    std::set<Path> folders{fs::current_path(ignored)};
    for (const core::Project& project : projects->projects) {
      overrides.erase(project.id);
      folders.insert(realPath(project.workspaceRoot));
    }
    for (const auto& [id, defaults] : overrides) {
      note("settings", Verdict::Warning, "{}", config::noProjectWarning(id));
    }
    for (const Path& folder : folders) {
      if (const auto file = config::readProjectFile(folder); !file) {
        note("projects", Verdict::Warning, "{}", file.error().message);
      } else if (*file) {
        noteUnread("projects", (folder / "t3.json").string(), (*file)->unreadKeys);
      }
    }
  }

  bool checkStore() {
    if (!pathExists(layout_.database())) {
      note("store", Verdict::Ok, "There is none yet.");
      return true;
    }
    const auto health = store::examine(layout_.database());
    if (!health || health->damage) {
      note("store", Verdict::Problem, "{}",
           health ? fmt::format("It is damaged ({}). Run `t3 stop`, then `t3 restore` with a backup.",
                                oneLine(*health->damage))
                  : health.error().message);
      return false;
    }
    note("store", Verdict::Ok, "It is whole, and has {:.1f} MiB.",
         static_cast<double>(health->bytes) / mebibyte);
    if (std::cmp_greater(health->freeBytes, mebibyte)) {
      offer(
          "store", fmt::format("{} MiB of it are unused.", health->freeBytes / mebibyte), [&]() -> Result<> {
            T3_LET(lock, store::DataLock::tryForCommand(layout_.lock()));
            return lock ? store::compact(layout_.database())
                        : invalid(
                              "The daemon will reuse them. To free them, run `t3 stop --keep-agents` first.");
          });
    }
    checkAttachments(health->attachmentIds);
    return true;
  }

  void checkAttachments(const std::set<std::string>& used) {
    // A younger one may be in a draft.
    const auto old = fs::file_time_type::clock::now() - std::chrono::days(7);
    std::error_code ignored;
    std::vector<Path> records = listFolder(layout_.attachments());
    std::erase_if(records, [&](const Path& file) {
      return file.extension() != ".json" || used.contains(file.stem()) ||
             fs::last_write_time(file, ignored) > old;
    });
    if (records.empty()) {
      return;
    }
    offer("attachments", fmt::format("No thread has {} any more.", counted(records.size(), "attachment")),
          [&] {
            std::vector<Path> folders = listFolder(layout_.attachments() / "threads");
            folders.push_back(layout_.attachments());
            for (const Path& record : records) {
              for (const Path& folder : folders) {
                removeAll(folder / record.stem());
              }
              removeAll(record);
            }
            return Result<>();
          });
  }

  void checkWebhooks() {
    std::vector<std::string> exposed;
    const auto listed = client_.listAll<ScheduleList>("tasks");
    for (const ScheduleView& task : listed ? listed->tasks : std::vector<ScheduleView>()) {
      if (std::holds_alternative<core::Webhook>(task.schedule) && task.sandbox == core::Sandbox::None) {
        exposed.push_back(task.title);
      }
    }
    if (!exposed.empty()) {
      note("webhooks", Verdict::Warning,
           "Strangers can write to these, and they run with no sandbox: {}. Add one with `t3 hook edit "
           "<task> --sandbox workspace`.",
           listOfNames(exposed));
    }
  }

  void checkNamedProviders(const config::Settings& settings, const std::vector<ProviderView>& providers) {
    const auto known = mapped(providers, &ProviderView::instanceId);
    std::vector<core::ModelSelection> named = settings.limitFallbacks;
    auto defaults = settings.projectDefaults;
    defaults[{}] = settings.threadDefaults;
    for (const auto& [project, each] : defaults) {
      named.insert(named.end(), each.defaultModelSelection ? 1 : 0,
                   each.defaultModelSelection.value_or(core::ModelSelection{}));
    }
    for (const core::ModelSelection& selection : named) {
      if (std::ranges::count(known, selection.instanceId) == 0) {
        note("settings", Verdict::Warning, "They name the provider {}, and there is none. Use {}.",
             selection.instanceId,
             nearestName(selection.instanceId, known).value_or("one that `t3 provider list` shows"));
      }
    }
  }

  void checkProviders(const config::Settings& settings) {
    const auto listed = client_.call<ProviderList>({.refresh = true});
    if (!listed) {
      return note("providers", Verdict::Problem, "{}", listed.error().message);
    }
    checkNamedProviders(settings, listed->providers);
    bool anyReady = false;
    for (const ProviderView& provider : listed->providers) {
      const drivers::Driver* driver = drivers::findDriver(provider.driver);
      const bool isUsual = driver != nullptr && driver->traits().pickedByDefault;
      const bool ready = provider.status == ProviderStatus::Ready;
      const bool isOwnEntry = provider.instanceId != provider.driver;
      anyReady = anyReady || (ready && (isUsual || isOwnEntry));
      if (provider.status != ProviderStatus::Disabled &&
          (isOwnEntry || isUsual || (provider.installed && !ready))) {
        note("providers", ready ? Verdict::Ok : Verdict::Warning, "{}: {}", provider.displayName,
             ready ? fmt::format("ready, version {}.", provider.version.value_or("unknown"))
                   : provider.message.value_or("It is not signed in. Sign in with its own program."));
      }
    }
    if (!anyReady) {
      note("providers", Verdict::Warning,
           "No coding agent is ready. Fix one of those above, or try `t3 demo`.");
    }
  }

  void checkWorktrees(const Path& root) {
    const auto listed = client_.listAll<WorktreeList>("worktrees");
    if (!listed) {
      return note("worktrees", Verdict::Problem, "{}", listed.error().message);
    }
    const std::size_t before = findings_.size();
    std::set<Path> known;
    for (const WorktreeView& worktree : listed->worktrees) {
      // Those of several repositories lie in one folder.
      for (Path folder = realPath(worktree.path); folder.has_relative_path(); folder = folder.parent_path()) {
        known.insert(folder);
      }
      if (worktree.state == "missing") {
        note("worktrees", Verdict::Warning, "{} is gone. `t3 worktree restore {}` brings it back.",
             worktree.path, worktree.threadId.value);
      } else if (worktree.threadState == "deleted" && isFolder(worktree.path)) {
        note("worktrees", Verdict::Warning,
             "The thread of {} is deleted. `t3 worktree prune` saves its work and removes it.",
             worktree.path);
      }
    }
    for (const Path& repository : listFolder(root)) {
      for (const Path& folder : listFolder(repository)) {
        // t3d removes only what it recorded making.
        if (isFolder(folder) && !known.contains(realPath(folder)) &&
            !folder.filename().native().starts_with('.')) {
          note("worktrees", Verdict::Warning,
               "{} belongs to no thread. Save what you need of it, then use `git worktree remove`.",
               folder.string());
        }
      }
    }
    if (findings_.size() == before) {
      note("worktrees", Verdict::Ok, "{}, and no stray one.", counted(listed->worktrees.size(), "worktree"));
    }
  }

  void checkDaemon() {
    const auto daemon = findDaemon(layout_);
    if (daemon && !*daemon) {
      return note("daemon", Verdict::Ok, "None is running.");
    }
    const auto status = daemon ? client_.call<ServerStatus>() : std::unexpected(daemon.error());
    if (!status) {
      note("daemon", Verdict::Problem, "{}", status.error().message);
    } else if (status->version != T3_VERSION) {
      note("daemon", Verdict::Warning, "It is version {}, and this t3 is " T3_VERSION ". Run `t3 restart`.",
           status->version);
    } else {
      note("daemon", Verdict::Ok, "It runs at {}.", status->origin);
      for (const auto& worker : status->failingWorkers) {
        note("workers", Verdict::Warning, "A job of the {}{} is failing, and is being tried again. {}",
             worker.name, worker.job.empty() ? "" : " (" + worker.job + ")", worker.problem);
      }
    }
  }

  const Client& client_;
  const config::Layout& layout_;
  bool fix_;
  std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> checkUp(const Client& client, bool fix) {
  return Doctor(client, fix).run();
}

std::string describe(const Finding& finding) {
  return fmt::format("{:<8} {:<12} {}", nameOf(finding.status), finding.check, finding.message);
}

} // namespace t3::admin
