"""The configuration and variables that point each CLI at the server."""

import json
from pathlib import Path


def cli_env(cli, url, home, path="/usr/local/bin:/usr/bin:/bin"):
    """Point a CLI at the mock: write its config under `home`, return its environment."""
    home = Path(home).absolute()
    home.mkdir(parents=True, exist_ok=True)

    def write(name, content):
        file = home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    env = {"PATH": path, "HOME": str(home)}
    if cli in ("claude", "claude-subscription"):
        key = "ANTHROPIC_API_KEY" if cli == "claude" else "CLAUDE_CODE_OAUTH_TOKEN"
        return env | {"ANTHROPIC_BASE_URL": url, key: "dummy", "DISABLE_AUTOUPDATER": "1",
                      "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    if cli == "codex":
        write(".codex/config.toml", f"""\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
# A test's home is under /tmp, and must count as outside the workspace.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
""")
        return env | {"MOCK_API_KEY": "dummy"}
    if cli == "opencode":
        model = {"reasoning": True, "limit": {"context": 200000, "output": 8000},
                 "cost": {"input": 3, "output": 15}, "modalities": {"input": ["text", "image"], "output": ["text"]},
                 "variants": {level: {"reasoningEffort": level} for level in ("low", "medium", "high")}}
        write(".config/opencode/opencode.json", {
            "model": "mock/mock-1", "enabled_providers": ["mock"], "autoupdate": False, "share": "disabled",
            "provider": {"mock": {"npm": "@ai-sdk/openai-compatible",
                                  "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
                                  "models": {"mock-1": model, "mock-2": model}}}})
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return env | {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}
    if cli == "gemini":
        write(".gemini/settings.json", {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}})
        return env | {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "gemini-2.5-pro"}
    if cli == "copilot":
        return env | {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy",
                      "COPILOT_MODEL": "mock-1", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    raise ValueError(f"unknown CLI: {cli}")


def shortcuts(cli, home):
    """The variables that spare a CLI a third to a half of the work of its start."""
    if cli == "opencode":
        config = Path(home).absolute() / ".config/opencode"
        # Or it decodes its built-in list of every provider's models. A sandbox shows this folder.
        models = config / "models.json"
        models.write_text("{}")
        # As in a used home. With no network it would try to install this at every start.
        (config / "node_modules").mkdir(exist_ok=True)
        installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (config / "package-lock.json").write_text(json.dumps(installed))
        # Its life is too short to repay Bun's optimising compilers.
        tiers = {f"BUN_JSC_thresholdForOptimize{when}": "20000" for when in ("AfterWarmUp", "AfterLongWarmUp", "Soon")}
        return {"OPENCODE_MODELS_PATH": str(models), "BUN_JSC_useFTLJIT": "0"} | tiers
    if cli == "gemini":
        # Or it loads its code, starts itself again with a larger heap, and loads it once more.
        return {"GEMINI_CLI_NO_RELAUNCH": "true"}
    return {}
