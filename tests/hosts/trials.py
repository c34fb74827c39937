"""What is tried with each host. Each trial yields a line for every thing that it has seen work."""

import shutil

from scripted_model import GREET
from set_up import (
    CODEX_EXEC,
    GEMINI_SETTINGS,
    set_up_claude_code,
    set_up_codex,
    set_up_gemini,
    set_up_opencode,
    trust_codex,
)
from stage import WAYPOST

from waypost.client.profiles import read_profile
from waypost.contract.host_setup import host_setups


def claude_code(stage):
    yield set_up_claude_code(stage)

    stage.connect()
    stage.run("claude", "-p", GREET)
    stage.expect_sends(1)
    yield "sends through the installed settings, and `claude -p` is not held up by the waiting hook"

    # As when an agent runs it from an open session.
    stage.run("claude", "-p", "hello", CLAUDE_CODE_ENTRYPOINT="cli", CLAUDE_CODE_SESSION_ATTENDED="1", CLAUDECODE="1")
    yield stage.expect_another_turn("claude", "-p", "remember this")

    stage.slow_the_bridge(".mcp.json")
    stage.listen("--wake", "claude")
    stage.expect_wake("claude")
    assert "remember this" in str(stage.model.requests[-1])
    yield "closed: the listener resumes its conversation, and it opens the message"
    shutil.rmtree(stage.home / ".claude/projects")
    stage.expect_wake("claude")
    yield "closed, with its conversation gone: the listener starts another"

    stage.open_terminal("claude")
    stage.when_shown("shift+tab")
    stage.wait_until_idle()
    stage.expect_wake("claude-code hook")
    yield "open, before any prompt: its hook wakes it, and the listener stands back"
    stage.stop_listening()
    stage.expect_wake("claude-code hook")
    yield "idle after a turn, with no listener: its hook wakes it"
    stage.close_terminal()

    stage.run(WAYPOST, "disconnect")
    stage.connect("--global")
    message_id = stage.send()
    stage.run("claude", "-p", "hello")
    stage.expect_opened(message_id, woken_by=None)
    yield "--global: told of mail at a prompt, it opens it"

    stage.run("claude", "mcp", "remove", "waypost")
    yield from over_http(stage, "claude", "-p", GREET)


def codex(stage):
    yield set_up_codex(stage)

    stage.connect()
    stage.open_terminal("codex")
    trust_codex(stage)
    stage.when_shown("Ask Codex", GREET, "Enter")
    stage.expect_sends(1)
    yield "sends through the installed settings"

    stage.listen("--wake", "codex")
    stage.expect_wake("codex")
    assert "Waypost: 1 unread" in stage.screen()
    yield "open and idle: the listener queues to it, and it opens the message"

    stage.close_terminal()
    stage.run("codex", "app-server", "daemon", "stop")
    stage.slow_the_bridge(".codex/config.toml")
    stage.expect_wake("codex")
    assert GREET in str(stage.model.requests[-1])
    yield "closed: the listener resumes its conversation"
    stage.stop_listening()

    message_id = stage.send()
    stage.run(*CODEX_EXEC, "resume", "--last", "hello")
    stage.expect_opened(message_id, woken_by=None)
    yield "told of mail at a prompt, it opens it"
    yield stage.expect_another_turn(*CODEX_EXEC, "resume", "--last", "hello")

    stage.forget_project_settings()
    stage.connect("--global")
    stage.run(*CODEX_EXEC, f"{GREET} again")
    stage.expect_sends(2)
    yield "--global: sends"

    stage.run("codex", "mcp", "remove", "waypost")
    approval = 'mcp_servers.waypost.default_tools_approval_mode="approve"'
    yield from over_http(stage, *CODEX_EXEC, "-c", approval, GREET)


def gemini(stage):
    yield set_up_gemini(stage)

    stage.connect()
    stage.run("gemini", "-p", GREET)
    stage.expect_sends(1)
    yield "sends through the installed settings"

    message_id = stage.send()
    stage.run("gemini", "-p", "hello")
    stage.expect_opened(message_id, woken_by=None)
    yield "told of mail at a prompt, it opens it"
    yield stage.expect_another_turn("gemini", "-p", "hello")

    stage.open_terminal("gemini")
    stage.when_shown("1 MCP server")
    stage.wait_until_idle()
    stage.listen("--wake", "tmux", "--wake-target", "agent")
    stage.expect_wake("tmux")
    yield "open and idle in tmux: the listener wakes it"
    stage.stop_listening()
    stage.close_terminal()

    settings = stage.project / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace(WAYPOST, "/gone/waypost"))
    stage.run("gemini", "-p", "the install is gone")
    assert stage.model.has_seen("the install is gone")
    yield "with the install gone, its hooks block no prompt"

    stage.forget_project_settings()
    stage.connect("--global")
    stage.run("gemini", "-p", f"{GREET} again")
    stage.expect_sends(2)
    yield "--global: sends"

    stage.write(".gemini/settings.json", GEMINI_SETTINGS)
    yield from over_http(stage, "gemini", "--yolo", "-p", GREET)


def opencode(stage):
    yield set_up_opencode(stage)

    stage.connect()
    stage.run("opencode", "run", GREET)
    stage.expect_sends(1)
    yield "sends through the installed settings"

    stage.open_terminal("opencode", "--continue", "--port", "4096")
    stage.when_shown(GREET)
    stage.listen("--wake", "opencode")
    stage.expect_wake("opencode")
    stage.when_shown("Waypost: 1 unread")
    yield "open and idle: the listener wakes its conversation, and it opens the message"
    stage.stop_listening()
    stage.close_terminal()

    stage.forget_project_settings()
    stage.connect("--global")
    stage.run("opencode", "run", f"{GREET} again")
    stage.expect_sends(2)
    yield "--global: sends"

    set_up_opencode(stage)
    yield from over_http(stage, "opencode", "run", GREET)


def over_http(stage, *greet):
    """The set-up text that the dashboard shows."""
    profile = read_profile(stage.name)
    setup = next(setup for setup in host_setups(profile.url) if setup.host == stage.host)
    if setup.file:
        (stage.project / setup.file).write_text(setup.text)
    else:
        stage.run("sh", "-c", setup.text)
    sent = len(stage.agent.list_mail(box="sent").items)
    stage.run(*greet, WAYPOST_TOKEN=profile.token)
    stage.expect_sends(sent + 1)
    yield "sends over HTTP, set up by the dashboard's text"


TRIALS = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "opencode": opencode}
