"""Each host's permission prompts, answered by the owner and in the terminal."""

from set_up import CODEX_EXEC, set_up_claude_code, set_up_codex, set_up_opencode, trust_codex


def _owner_answers(stage, typed_at):
    stage.when_shown(typed_at, "run [touch allowed]", "Enter")
    stage.answer(stage.expect_request("touch allowed"), "Allow")
    stage.wait_until("the command has run", (stage.project / "allowed").exists)
    stage.wait_until_idle()
    assert not stage.model.has_seen("Waypost: 1 unread")
    yield "Allow runs the command, and the answer costs no turn"

    stage.type("run [touch denied]", "Enter")
    stage.answer(stage.expect_request("touch denied"), "Deny", note="Not before Monday.")
    stage.wait_until("the model has the reason", lambda: stage.model.has_seen("denied this: Not before Monday."))
    stage.wait_until_idle()
    assert not (stage.project / "denied").exists()
    yield "Deny refuses it, and the model gets the reason"


def _settled_by(stage, command, *keys):
    stage.type(f"run [{command}]", "Enter")
    request = stage.expect_request(command)
    stage.type(*keys)
    stage.expect_withdrawn(request)


def _slow_command(stage):
    (stage.project / "slow").write_text("#!/bin/sh\nwhile [ ! -e enough ]; do sleep 0.2; done\n")
    (stage.project / "slow").chmod(0o755)
    _settled_by(stage, "./slow", "Enter")
    (stage.project / "enough").touch()
    stage.wait_until_idle()
    return "a Yes in the terminal withdraws the request while the command still runs"


def _closing(stage):
    stage.type("run [touch abandoned]", "Enter")
    request = stage.expect_request("touch abandoned")
    stage.kill_host()
    stage.expect_withdrawn(request)
    return "killing the host withdraws it"


def _headless(stage, *command):
    run = stage.start(*command, "run [touch headless]")
    stage.answer(stage.expect_request("touch headless"), "Allow")
    assert (run.wait(120), (stage.project / "headless").exists()) == (0, True)
    return f"`{' '.join(command[:2])}` waits for the owner too"


def claude_code(stage):
    yield set_up_claude_code(stage)
    stage.connect("--ask-owner")
    stage.open_terminal("claude", "--permission-mode", "default")
    yield from _owner_answers(stage, "for shortcuts")
    yield _slow_command(stage)
    _settled_by(stage, "touch refused", "Escape")
    yield "a No in the terminal withdraws it"
    yield _closing(stage)
    yield _headless(stage, "claude", "-p", "--permission-mode", "default")


def codex(stage):
    yield set_up_codex(stage)
    stage.connect("--ask-owner")
    stage.open_terminal("codex")
    trust_codex(stage)
    yield from _owner_answers(stage, "Ask Codex")
    _settled_by(stage, "touch interrupted", "Escape")
    yield "Esc withdraws the request"

    stage.type("run [touch cancelled]", "Enter")
    stage.owner.revise(stage.expect_request("touch cancelled"), action="cancel", note="I am at the terminal.")
    stage.when_shown("Would you like to run", "Escape")
    yield "cancelling the request brings its own prompt"
    stage.close_terminal()
    yield _headless(stage, *CODEX_EXEC)


def opencode(stage):
    yield set_up_opencode(stage, permission={"bash": "ask"})
    stage.connect("--ask-owner")
    stage.open_terminal("opencode", "--port", "4096")
    yield from _owner_answers(stage, "Ask anything")
    yield _slow_command(stage)
    _settled_by(stage, "touch refused", "Escape")
    yield "Reject in the terminal withdraws it"
    yield _closing(stage)

    stage.run("opencode", "run", "run [touch headless]")
    assert not (stage.project / "headless").exists()
    yield "`opencode run` rejects by itself"


TRIALS = {"claude-code": claude_code, "codex": codex, "opencode": opencode}
