#include "t3/drivers/sandbox_needs.hpp"

#include "t3/base/ranges.hpp"

#include <algorithm>

namespace t3::drivers {
namespace {

Path configHome(const Variables& environment) {
  return folderOf(environment, "XDG_CONFIG_HOME", ".config");
}

Path dataHome(const Variables& environment) {
  return folderOf(environment, "XDG_DATA_HOME", ".local/share");
}

Path stateHome(const Variables& environment) {
  return folderOf(environment, "XDG_STATE_HOME", ".local/state");
}

/// For agents that work with any vendor's models.
SandboxNeeds anyVendor() {
  return {.variables = {"ANTHROPIC_", "AZURE_OPENAI_", "AWS_BEARER_TOKEN_BEDROCK", "CEREBRAS_", "COHERE_",
                        "DEEPSEEK_", "FIREWORKS_", "GEMINI_", "GOOGLE_GENERATIVE_AI_", "GROQ_", "MISTRAL_",
                        "MOONSHOT_", "OLLAMA_", "OPENAI_", "OPENROUTER_", "TOGETHER_", "XAI_", "ZHIPU_"},
          .hosts = {"api.anthropic.com", "api.openai.com", "auth.openai.com", "chatgpt.com",
                    "api.cerebras.ai", "api.deepseek.com", "generativelanguage.googleapis.com",
                    "api.groq.com", "api.mistral.ai", "openrouter.ai", "api.x.ai", "*.githubcopilot.com"}};
}

std::string claudeFolderFor(const Path& folder) {
  std::string name = folder;
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return name;
}

SandboxNeeds claudeNeeds(const Variables& environment, const WorkSite& site) {
  const Path home = folderOf(environment, "CLAUDE_CONFIG_DIR", ".claude");
  const std::string own = claudeFolderFor(site.cwd);
  // It cuts a long name and adds a hash, and counts characters where this counts bytes.
  const std::size_t sure =
      std::min<std::size_t>(200, std::ranges::find_if(site.cwd.native(), [](unsigned char byte) {
                                   return byte > 127;
                                 }) - site.cwd.native().begin());
  SandboxNeeds needs{.state = {home},
                     .signIns = {home / ".credentials.json"},
                     .conversations = home / "projects",
                     .conversationPrefix = sure < own.size() ? own.substr(0, sure) : own + "/",
                     .copied = {home / "projects" / claudeFolderFor(site.project) / "memory"},
                     .projectsFile = folderOf(environment, "CLAUDE_CONFIG_DIR", "") / ".claude.json",
                     .settings = {home / "settings.json"},
                     .variables = {"ANTHROPIC_", "CLAUDE_"},
                     .hosts = {"*.anthropic.com", "claude.ai", "*.claude.com"}};
  const std::string settings =
      site.cwd.empty() ? "" : readFile(home / "settings.json", 1U << 20U).value_or("");
  const auto uses = [&](const char* name) { return environment.contains(name) || settings.contains(name); };
  if (uses("CLAUDE_CODE_USE_BEDROCK")) {
    needs.shown.push_back(folderOf(environment, "", ".aws"));
    needs.variables.emplace_back("AWS_");
    needs.hosts.emplace_back("*.amazonaws.com");
  }
  if (uses("CLAUDE_CODE_USE_VERTEX")) {
    needs.shown.push_back(folderOf(environment, "GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"));
    needs.variables.emplace_back("GOOGLE_");
    needs.hosts.emplace_back("*.googleapis.com");
  }
  return needs;
}

SandboxNeeds codexNeeds(const Variables& environment) {
  const Path home = folderOf(environment, "CODEX_HOME", ".codex");
  return {.state = {home},
          .signIns = {home / "auth.json", home / ".credentials.json"},
          .conversations = home / "sessions",
          .trustFile = home / "config.toml",
          .locks = {home / "thread-writer-locks"},
          .settings = {home / "config.toml"},
          .variables = {"AZURE_OPENAI_", "CODEX_", "OPENAI_"},
          .hosts = {"api.openai.com", "auth.openai.com", "chatgpt.com"}};
}

SandboxNeeds openCodeNeeds(const Variables& environment) {
  const Path config = configHome(environment) / "opencode";
  const Path data = dataHome(environment) / "opencode";
  SandboxNeeds needs = anyVendor();
  needs.state = {data, stateHome(environment) / "opencode"};
  needs.settingsFolders = {config, folderOf(environment, "XDG_CACHE_HOME", ".cache") / "opencode"};
  needs.signIns = {data / "auth.json", data / "mcp-auth.json"};
  needs.ownedLocks = needs.state.back() / "locks";
  needs.database = data / "opencode.db";
  needs.databaseVariable = "OPENCODE_DB";
  needs.shown = {folderOf(environment, "", ".claude/CLAUDE.md"), folderOf(environment, "", ".claude/skills")};
  needs.settings = {config / "opencode.json", config / "opencode.jsonc", config / "config.json",
                    folderOf(environment, "OPENCODE_CONFIG", ".opencode/opencode.json")};
  needs.variables.emplace_back("OPENCODE_");
  needs.hosts.insert(needs.hosts.end(), {"opencode.ai", "*.opencode.ai", "models.dev"});
  return needs;
}

SandboxNeeds geminiNeeds(const Variables& environment, const WorkSite& site) {
  const Path home = folderOf(environment, "GEMINI_CLI_HOME", "") / ".gemini";
  SandboxNeeds needs{.state = {home},
                     .signIns = {home / "oauth_creds.json", home / "mcp-oauth-tokens.json"},
                     .conversations = home / "tmp",
                     .idCharacters = 8,
                     .settings = {home / "settings.json", home / ".env"},
                     .variables = {"GEMINI_", "GOOGLE_"},
                     .hosts = {"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
                               "oauth2.googleapis.com", "www.googleapis.com"}};
  if (environment.contains("GOOGLE_GENAI_USE_VERTEXAI")) {
    needs.shown.push_back(folderOf(environment, "GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"));
    needs.hosts.emplace_back("*.googleapis.com");
  }
  // It names a checkout's folder by those that are taken.
  for (const Path& folder : listFolder(site.cwd.empty() ? Path() : home / "tmp")) {
    if (folder.filename().string().starts_with(site.cwd.filename().string().substr(0, 1))) {
      needs.copied.push_back(folder / ".project_root");
    }
  }
  return needs;
}

SandboxNeeds copilotNeeds(const Variables& environment) {
  const Path home = folderOf(environment, "COPILOT_HOME", ".copilot");
  return {.state = {home},
          .conversations = home / "session-state",
          .settings = {home / "config.json", home / "mcp-config.json"},
          .variables = {"COPILOT_"},
          .hosts = {"api.github.com", "*.githubcopilot.com"}};
}

} // namespace

Path folderOf(const Variables& environment, const std::string& variable, const Path& usual) {
  const Path moved = valueIn(environment, variable).value_or("");
  const Path folder = moved.is_absolute() ? moved : valueIn(environment, "HOME").value_or("/") / usual;
  return folder.has_filename() ? folder : folder.parent_path();
}

std::optional<Path> mainCheckoutOf(const Path& top, std::string_view gitFile) {
  constexpr std::string_view mark = "gitdir: ";
  const std::size_t end = gitFile.rfind("/.git/worktrees/");
  if (!gitFile.starts_with(mark) || end == std::string_view::npos) {
    return std::nullopt;
  }
  return top / gitFile.substr(mark.size(), end - mark.size());
}

SandboxNeeds sandboxNeedsOf(std::string_view driver, const Variables& environment, const WorkSite& site) {
  if (driver == "claudeAgent") {
    return claudeNeeds(environment, site);
  }
  if (driver == "codex") {
    return codexNeeds(environment);
  }
  if (driver == "opencode") {
    return openCodeNeeds(environment);
  }
  if (driver == "gemini") {
    return geminiNeeds(environment, site);
  }
  if (driver == "copilot") {
    return copilotNeeds(environment);
  }
  if (driver == "scripted") {
    const Path home = stateHome(environment) / "t3-scripted-agent";
    return {.state = {home}, .conversations = home};
  }
  if (driver == "cursor") {
    return {.state = {folderOf(environment, "", ".cursor"), configHome(environment) / "cursor"},
            .signIns = {configHome(environment) / "cursor/auth.json"},
            .variables = {"CURSOR_"},
            .hosts = {"*.cursor.sh", "*.cursor.com"}};
  }
  if (driver == "grok") {
    const Path home = folderOf(environment, "GROK_HOME", ".grok");
    return {.state = {home},
            .signIns = {home / "auth.json"},
            .variables = {"GROK_", "XAI_"},
            .hosts = {"*.x.ai", "*.grok.com"}};
  }
  SandboxNeeds needs = driver.empty() ? SandboxNeeds{} : anyVendor();
  if (driver == "hermes") {
    const Path home = folderOf(environment, "HERMES_HOME", ".hermes");
    needs.state = {home};
    needs.signIns = {home / "auth.json"};
    needs.shown = {home / "hermes-agent"};
    needs.settings = {home / "config.yaml"};
    needs.variables.emplace_back("HERMES_");
  } else if (driver == "goose") {
    needs.state = {dataHome(environment) / "goose", stateHome(environment) / "goose"};
    needs.settingsFolders = {configHome(environment) / "goose"};
    needs.settings = {configHome(environment) / "goose/config.yaml"};
    needs.variables.emplace_back("GOOSE_");
  }
  return needs;
}

} // namespace t3::drivers
