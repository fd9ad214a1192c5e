#include "credentials.hpp"

#include "t3/base/secrets.hpp"
#include "t3/base/text.hpp"
#include "t3/drivers/driver.hpp"

#include <unistd.h>

#include <algorithm>
#include <deque>

namespace t3::sandbox {
namespace {

constexpr std::size_t maxSettingsBytes = 1U << 20U;

// Each is a list of paths with commas between them.
constexpr std::string_view secretsInHome =
    ".ssh,.gnupg,.pki,.netrc,.authinfo,.git-credentials,.git-credential-cache,.subversion/auth,"
    ".password-store,.1password,.Xauthority,.aws,.azure,.oci,.aliyun,.bluemix,.gsutil,.boto,.s3cfg,.mc,"
    ".fly,.railway,.wrangler,.cloudflared,.netlify,.vercel,.heroku,.supabase,.doppler,.ngrok2,.pscale,"
    ".pulumi/credentials.json,.terraform.d,.terraformrc,.docker,.kube,.minikube,.talos,"
    ".pgpass,.pg_service.conf,.my.cnf,.mylogin.cnf,.databrickscfg,.databricks,.snowflake,.snowsql,.dbt,"
    ".pypirc,.gem/credentials,.composer/auth.json,.m2/settings-security.xml,.nuget/NuGet,"
    ".sbt/.credentials,.ivy2/.credentials,.huggingface,.kaggle,.sentryclirc,.env,.envrc,"
    ".qwen,.kimi,.continue,.factory,.aider.conf.yml,.mozilla,.thunderbird,.librewolf,.var,snap,"
    ".histfile,.viminfo,.lesshst,.zsh_sessions,.bash_sessions,.ipython,.t3,.t3d";
constexpr std::string_view secretsInConfig =
    "gh,hub,glab-cli,tea,github-copilot,git/credentials,gcloud,doctl,hcloud,scw,rclone,helm,openstack,"
    "argocd,ngrok,linode-cli,exoscale,pulumi,planetscale,containers/auth.json,configstore,netlify,stripe,"
    ".wrangler,op,Bitwarden,Bitwarden CLI,1Password,keepassxc,sops,age,pypoetry/auth.toml,pnpm/auth.ini,"
    "composer/auth.json,NuGet,dart/pub-credentials.json,google-chrome,google-chrome-beta,chromium,"
    "BraveSoftware,microsoft-edge,vivaldi,opera,mozilla,Slack,discord,Signal,Claude,Code,Cursor,"
    "zsh/.zsh_history,zsh/.histfile,zsh/history,nushell/history.txt,fish/fish_variables";
constexpr std::string_view secretsInData =
    "keyrings,kwalletd,gnupg,gopass,python_keyring,fish/fish_history,zsh/history,bash/history,atuin,"
    "com.vercel.cli,uv/credentials,gem/credentials";
constexpr std::string_view secretsInState = "zsh,bash,psql_history,python_history,node_repl_history,lesshst";
constexpr std::string_view secretsOfRoot =
    "/etc/shadow,/etc/shadow-,/etc/gshadow,/etc/gshadow-,/etc/ssh,/etc/ssl/private";
constexpr std::string_view namingVariables =
    "AWS_CONFIG_FILE,AWS_SHARED_CREDENTIALS_FILE,AZURE_CONFIG_DIR,CLOUDSDK_CONFIG,DOCKER_CONFIG,"
    "GH_CONFIG_DIR,GNUPGHOME,GOOGLE_APPLICATION_CREDENTIALS,HISTFILE,KUBECONFIG,NETRC,PASSWORD_STORE_DIR";

constexpr std::string_view settingsInHome =
    ".npmrc,.yarnrc,.yarnrc.yml,.bunfig.toml,.condarc,.pip/pip.conf,.bundle/config,.m2/settings.xml";
constexpr std::string_view settingsInConfig = "pip/pip.conf,uv/uv.toml,pnpm/rc,go/env";
constexpr std::string_view shellScriptsInHome =
    ".bashrc,.bashrc.local,.bash_profile,.bash_login,.bash_aliases,.profile,.exports,.extra,"
    ".zshrc,.zshrc.local,.zshenv,.zprofile,.zlogin";
constexpr std::string_view shellScriptsInConfig = "fish/config.fish,zsh/.zshrc,zsh/.zshenv,zsh/.zprofile";

/// There is no key to sign with, also in a repository that the agent makes.
constexpr std::string_view noSigning = "\n[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";

constexpr std::array socketVariables{"DBUS_SESSION_BUS_ADDRESS", "DISPLAY",        "DOCKER_HOST",
                                     "GPG_AGENT_INFO",           "SSH_AUTH_SOCK",  "TMUX",
                                     "WAYLAND_DISPLAY",          "XDG_RUNTIME_DIR"};

void addEach(std::set<Path>& places, const Path& folder, std::string_view list) {
  const Path real = realPath(folder);
  for (const Path path : split(list, ',')) {
    places.insert(path.has_parent_path() && pathExists(real / *path.begin()) ? placeOf(real / path)
                                                                             : real / path);
  }
}

/// Whether the line is all of a command that gives a secret to a variable.
bool setsSecret(std::string_view line) {
  const auto words = split(trim(line), ' ');
  const bool isWhole = !line.ends_with('\\') && std::ranges::count(line, '"') % 2 == 0 &&
                       std::ranges::count(line, '\'') % 2 == 0;
  if (!isWhole || words.empty()) {
    return false;
  }
  if (words[0] == "set") {
    return words.size() > 3 && words[1].starts_with('-') &&
           (isNamedLikeSecret(words[2]) || hasUrlWithSecret(line));
  }
  const bool assigns =
      words.size() == 1 || words[0] == "export" || words[0] == "declare" || words[0] == "typeset";
  return assigns && withoutSecrets(line) != line;
}

/// An agent's shell reads these, and would get the variables back.
std::string withoutSecretExports(std::string_view script) {
  std::string kept;
  for (const std::string_view line : split(script, '\n')) {
    kept.append(setsSecret(line) ? "true" : line).push_back('\n');
  }
  kept.pop_back();
  return kept;
}

/// Near their tops, and as far as can be looked in a few milliseconds. A folder in `checkout` that cannot be
/// searched counts as one, since a sandbox can give it its rights back.
std::vector<Path> findEnvFiles(const std::vector<Path>& projects, const Path& checkout) {
  constexpr int maxDepth = 5;
  std::deque<std::pair<Path, int>> unseen;
  for (const Path& project : projects) {
    unseen.emplace_back(project, 0);
  }
  std::vector<Path> found;
  std::error_code problem;
  for (std::size_t budget = 1000 + projects.size(); !unseen.empty() && budget > 0;
       unseen.pop_front(), --budget) {
    const auto [folder, depth] = unseen.front();
    if (liesIn(folder, checkout) && access(folder.c_str(), R_OK | X_OK) != 0 && errno == EACCES) {
      Path closed = folder;
      while (!pathExists(closed)) {
        closed = closed.parent_path();
      }
      found.push_back(closed);
    }
    for (fs::directory_iterator at(folder, problem); at != fs::directory_iterator(); at.increment(problem)) {
      const std::string name = at->path().filename();
      const bool isSample =
          name.ends_with("example") || name.ends_with("sample") || name.ends_with("template");
      if (!at->is_directory(problem) && (name.starts_with(".env") || name.ends_with(".env")) && !isSample) {
        found.push_back(at->path());
      } else if (at->is_directory(problem) && !at->is_symlink(problem) && depth < maxDepth &&
                 (!name.starts_with('.') || name == ".devcontainer" || name == ".docker" ||
                  name == ".vercel") &&
                 name != "node_modules") {
        unseen.emplace_back(at->path(), depth + 1);
      }
    }
  }
  return found;
}

} // namespace

Credentials::Credentials(const View& view) : home_(view.home()) {
  for (const auto* paths : {&view.plan.settings.read, &view.plan.settings.write}) {
    std::ranges::transform(*paths, std::back_inserter(allowed_), placeOf);
  }
  std::ranges::transform(view.needs.shown, std::back_inserter(allowed_), placeOf);
  const Path config = view.folder("XDG_CONFIG_HOME", ".config");
  const Path cargo = view.folder("CARGO_HOME", ".cargo");
  addEach(withheld_, home_, secretsInHome);
  addEach(withheld_, config, secretsInConfig);
  addEach(withheld_, view.folder("XDG_DATA_HOME", ".local/share"), secretsInData);
  addEach(withheld_, view.folder("XDG_STATE_HOME", ".local/state"), secretsInState);
  addEach(withheld_, cargo, "credentials,credentials.toml");
  if (geteuid() == 0) {
    addEach(withheld_, "/", secretsOfRoot);
  }
  for (const std::string_view name : split(namingVariables, ',')) {
    const auto found = view.command.environment.find(std::string(name));
    for (const Path path :
         split(found == view.command.environment.end() ? std::string_view() : found->second, ':')) {
      if (path.is_absolute() && !liesIn(home_, realPath(path)) && !liesIn(path, "/dev")) {
        withheld_.insert(placeOf(path));
      }
    }
  }
  // The agent's own are put in their place afterwards.
  std::set<Path> ofAgents;
  for (const drivers::Driver* driver : drivers::allDrivers()) {
    for (const auto& environment : {view.command.environment, process::Environment{{"HOME", home_}}}) {
      const drivers::SandboxNeeds needs = drivers::sandboxNeedsOf(driver->traits().name, environment);
      for (const auto& paths : {needs.state, needs.settingsFolders, {needs.projectsFile}}) {
        ofAgents.insert(paths.begin(), paths.end());
      }
    }
  }
  std::ranges::transform(ofAgents, std::inserter(withheld_, withheld_.end()), placeOf);
  for (const std::string& folder : view.plan.otherHomes) {
    withheld_.insert(placeOf(folder));
  }
  withholdEnvFiles(view.plan);
  std::erase_if(withheld_, [&](const Path& place) { return !place.has_filename() || liesIn(home_, place); });
  for (const std::string& path : view.plan.settings.hide) {
    withheld_.insert(placeOf(path));
  }

  addEach(gitSettings_, home_, ".gitconfig");
  addEach(gitSettings_, config, "git/config");
  settings_ = gitSettings_;
  addEach(settings_, home_, settingsInHome);
  addEach(settings_, config, settingsInConfig);
  addEach(settings_, cargo, "config,config.toml");
  addEach(settings_, view.folder("GRADLE_USER_HOME", ".gradle"), "gradle.properties");
  for (const std::string& project : view.plan.otherProjects) {
    addEach(settings_, project, ".git/config,.npmrc");
  }
  addEach(settings_, view.plan.project, ".git/config");
  addEach(shellScripts_, home_, shellScriptsInHome);
  addEach(shellScripts_, config, shellScriptsInConfig);
}

void Credentials::withholdEnvFiles(const Plan& plan) {
  const Path checkout = realPath(plan.checkout);
  const Path project = realPath(plan.project);
  const std::vector<Path> others = mapped(plan.otherProjects, realPath);
  for (const Path& place : findEnvFiles(others, checkout)) {
    // A file belongs to the nearest project above it, whatever links lead to it.
    const Path file = realPath(place);
    const auto isOwn = [&](const Path& own) {
      return !own.empty() && liesIn(file, own) && std::ranges::none_of(others, [&](const Path& other) {
        return (liesIn(file, other) || liesIn(other, file)) && !liesIn(own, other);
      });
    };
    if (isOwn(project) || isOwn(checkout) || isAllowed(place) || isAllowed(file)) {
      continue;
    }
    if (liesIn(file, checkout)) {
      inCheckout_.insert(file);
    } else {
      withheld_.insert(file);
    }
  }
}

bool Credentials::isAllowed(const Path& place) const {
  return std::ranges::any_of(allowed_, [&](const Path& allowed) { return allowed == place; });
}

bool Credentials::isWithheld(const Path& place) const {
  const std::string name = place.filename();
  const bool looksSecret =
      place.parent_path() == home_ && name.starts_with('.') &&
      (name.contains("history") || name.starts_with(".claude.json") || name.starts_with(".env.") ||
       name.starts_with(".git-credentials") || isNamedLikeSecret(name));
  return (looksSecret || withheld_.contains(place)) && !isAllowed(place);
}

std::optional<std::string> Credentials::scrubbed(const Path& place) const {
  const bool isScript = shellScripts_.contains(place);
  if ((!isScript && !settings_.contains(place)) || isAllowed(place)) {
    return std::nullopt;
  }
  const std::string text = readFile(place, maxSettingsBytes).value_or("");
  std::string clean = isScript ? withoutSecretExports(text) : withoutSecrets(text);
  if (const std::string lower = lowerAscii(text);
      gitSettings_.contains(place) && (lower.contains("gpgsign") || lower.contains("[include"))) {
    clean += noSigning;
  }
  return clean == text ? std::nullopt : std::optional(std::move(clean));
}

Result<> Credentials::hide(View& view) const {
  for (const Path& place : withheld_) {
    if (isAllowed(place) || !pathExists(place) || !view.mounts.isShown(place)) {
      continue;
    }
    // Making a folder read-only too takes as long as all the rest.
    isFolder(place) ? view.mounts.makeScratch(place) : view.mounts.hide(place);
  }
  int number = 0;
  for (const auto* places : {&settings_, &shellScripts_}) {
    for (const Path& place : *places) {
      if (const auto text = view.mounts.isShown(place) ? scrubbed(place) : std::nullopt) {
        T3_LET(folder, view.scratch("scrubbed"));
        const Path copy = folder / std::to_string(number++);
        T3_TRY(replaceFile(copy, *text, Durability::Unsynced));
        view.mounts.substitute(place, copy, Access::ReadOnly);
      }
    }
  }
  return {};
}

bool isAgentsVariable(const View& view, const std::string& name) {
  const auto isPart = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const std::string text = " " + view.agentSettings + " ";
  for (std::size_t at = text.find(name); at != std::string::npos && !name.empty();
       at = text.find(name, at + 1)) {
    if (!isPart(text[at - 1]) && !isPart(text[at + name.size()])) {
      return true;
    }
  }
  return std::ranges::any_of(view.needs.variables,
                             [&](const std::string& start) { return name.starts_with(start); });
}

void dropSecretVariables(View& view) {
  std::erase_if(view.command.environment, [&](const auto& variable) {
    const auto& [name, value] = variable;
    // Git's GIT_CONFIG_KEY_0 is the name of a setting.
    const bool isSecret = (isNamedLikeSecret(name) && !name.starts_with("GIT_CONFIG_KEY_")) ||
                          (hasUrlWithSecret(value) && !lowerAscii(name).ends_with("_proxy"));
    return std::ranges::count(view.plan.settings.env, name) == 0 && !name.starts_with("T3_MCP_") &&
           (std::ranges::count(socketVariables, name) > 0 || (isSecret && !isAgentsVariable(view, name)));
  });
}

} // namespace t3::sandbox
