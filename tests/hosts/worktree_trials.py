"""One agent in the main checkout, and another in a worktree of it, each connected by itself."""

from scripted_model import DELEGATE, GREET
from set_up import CODEX_EXEC, set_up_claude_code, set_up_codex, trust_codex
from stage import WAYPOST

from waypost.client.profiles import read_profile


def claude_code(stage):
    yield set_up_claude_code(stage, stage.folder / "review")

    def open_host():
        stage.open_terminal("claude")
        stage.when_shown("shift+tab")
        stage.wait_until_idle()

    yield from two_checkouts(stage, open_host, stage.close_terminal, ("claude", "-p"))


def codex(stage):
    yield set_up_codex(stage)

    def open_host():
        stage.open_terminal("codex")
        trust_codex(stage)

    def close_host():
        stage.close_terminal()
        stage.run("codex", "app-server", "daemon", "stop")

    yield from two_checkouts(stage, open_host, close_host, CODEX_EXEC)


def two_checkouts(stage, open_host, close_host, one_off):
    """The stage's agent works in the worktree."""
    author, main = f"author-{stage.name}", stage.project
    stage.run("git", "init")
    stage.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "A")
    stage.run("git", "worktree", "add", "../review")
    stage.run(WAYPOST, "agent", "add", author, "--preset", "teammate", "--no-team")
    stage.run(WAYPOST, "connect", stage.host, "--install", "--approve", "--profile", author)
    stage.asker.send([author], subject="For the author", body="Not for the worktree")
    stage.project = stage.folder / "review"
    stage.connect()

    open_host()
    stage.type(GREET, "Enter")
    stage.expect_sends(1)
    close_host()
    assert not stage.model.has_seen("Waypost: 1 unread")
    assert not read_profile(author).client().list_mail(box="sent").items
    yield "in the worktree it sends as that folder's agent, and hears nothing of the main checkout's mail"

    message_id = stage.send()
    stage.run(*one_off, "write a commit message")
    stage.run(*one_off, DELEGATE)
    assert stage.model.has_seen("only the main conversation may open")
    if stage.host == "claude-code":
        stage.run(*one_off, f"{DELEGATE}: run [{WAYPOST} read {message_id}]", "--allowedTools", "Bash")
        about_shell = [text for text in map(str, stage.model.requests) if f"read {message_id}" in text]
        assert any("only the main conversation may open" in text for text in about_shell)
    assert stage.asker.list_obligations(message_id=message_id).items[0].state == "DELIVERY_PENDING"
    yield "neither a one-off run nor a subagent takes the mail"

    stage.project = main
    stage.run("git", "worktree", "move", "../review", "../moved")
    stage.listen("--wake", "auto")
    stage.expect_opened(message_id, woken_by=one_off[0])
    last_request = str(stage.model.requests[-1])
    assert GREET in last_request and str(stage.folder / "moved") in last_request
    yield "after the worktree is moved, a wake resumes the working conversation there"


TRIALS = {"claude-code": claude_code, "codex": codex}
