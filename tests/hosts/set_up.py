"""Pointing each host at the scripted model. Each function returns the host's version."""

CODEX_EXEC = ("codex", "exec", "--skip-git-repo-check", "-c", "mcp_optional_startup_grace_ms=30000")
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-flash"},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


def set_up_claude_code(stage, *also_trusted):
    stage.environment |= {
        "ANTHROPIC_BASE_URL": stage.model.url,
        "ANTHROPIC_AUTH_TOKEN": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    trusted = {str(folder): {"hasTrustDialogAccepted": True} for folder in (stage.project, *also_trusted)}
    stage.write(".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    return stage.run("claude", "--version").strip()


def set_up_codex(stage):
    provider = f'name = "scripted"\nbase_url = "{stage.model.url}/v1"\nwire_api = "responses"\n'
    choice = 'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
    stage.write(".codex/config.toml", f"{choice}[model_providers.scripted]\n{provider}")
    return stage.run("codex", "--version").strip()


def trust_codex(stage):
    stage.when_shown("Trust and continue", "Enter")
    stage.when_shown("Trust all and continue", "2", "Enter")
    stage.when_shown("Ask Codex")
    stage.wait_until_idle()


def set_up_gemini(stage):
    stage.environment |= {"GOOGLE_GEMINI_BASE_URL": stage.model.url, "GEMINI_API_KEY": "scripted"}
    stage.write(".gemini/settings.json", GEMINI_SETTINGS)
    stage.write(".gemini/trustedFolders.json", {str(stage.project): "TRUST_FOLDER"})
    return stage.run("gemini", "--version").strip()


def set_up_opencode(stage, **settings):
    options = {"baseURL": f"{stage.model.url}/v1", "apiKey": "scripted"}
    provider = {"npm": "@ai-sdk/anthropic", "options": options, "models": {"scripted": {}}}
    settings |= {"provider": {"scripted": provider}, "model": "scripted/scripted", "autoupdate": False}
    stage.write(".config/opencode/opencode.json", settings)
    stage.environment |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    return stage.run("opencode", "--version").strip()
