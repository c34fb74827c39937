"""Claude Code and Codex as teammates in two worktrees of one repository, with the owner on a phone."""

import json
import re
import shutil
from contextlib import ExitStack, closing

from playwright.sync_api import expect, sync_playwright
from scripted_model import CLAIM
from set_up import set_up_claude_code, set_up_codex, trust_codex
from stage import PATIENCE_SECONDS, WAYPOST, Stage


def team(main):
    commit = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start"]
    main.run("git", "init")
    main.run("git", *commit)
    with ExitStack() as stages:
        claude = stages.enter_context(closing(Stage("claude-code", main.folder / "author", home=main.home)))
        codex = stages.enter_context(closing(Stage("codex", main.folder / "reviewer", home=main.home)))
        # One worktree is there before the team, and the other comes after.
        claude.project = claude.folder / "author"
        main.run("git", "worktree", "add", claude.project)
        yield f"{set_up_claude_code(claude, main.project)}, {set_up_codex(codex)}"
        for host in ("claude-code", "codex"):
            main.run(WAYPOST, "connect", host, "--install", "--team", "--approve", "--ask-owner")
        codex.project = codex.folder / "reviewer"
        main.run("git", "worktree", "add", codex.project)
        yield from _work(main, claude, codex)


def _work(main, claude, codex):
    claude.open_terminal("claude", "--permission-mode", "default")
    codex.open_terminal("codex")
    trust_codex(codex)
    claude.when_shown("for shortcuts")
    for stage in (claude, codex):
        stage.type("hello", "Enter")
        stage.when_shown("Finished.")
    handles = [json.loads(stage.run(WAYPOST, "whoami", "--json"))["handle"] for stage in (claude, codex)]
    assert handles == ["author", "reviewer"], handles
    yield "--team: each worktree is a teammate of its own"

    def holders():
        return [main.owner.list_obligations(message_id=task.message_id).items[0].holder for task in tasks]

    tasks = [main.owner.send(["team"], kind="task", subject=f"Job {n}", body="Do it.") for n in (1, 2)]
    claude.wait_until_idle()
    for stage in (claude, codex):
        stage.type(CLAIM, "Enter")
    codex.wait_until("each holds a task", lambda: sorted(map(str, holders())) == handles)
    for stage in (claude, codex):
        stage.wait_until_idle()
    yield "each takes a different task from the group"

    codex.type("run [touch allowed]", "Enter")
    request = codex.expect_request("touch allowed")
    held = main.owner.list_obligations(message_id=tasks[holders().index("reviewer")].message_id).items[0]
    assert (held.lease_paused, main.admin.inspect_message(request).producer_id) == (True, held.recipient_id)
    _allow_in_dashboard(main, codex.project)
    codex.wait_until("the command has run", (codex.project / "allowed").exists)
    codex.wait_until_idle()
    yield "Codex's permission prompt is allowed in the dashboard, and its lease is paused meanwhile"

    claude.close_terminal()
    main.environment |= {name: value for name, value in claude.environment.items() if name.startswith(("ANTH", "CLAU"))}
    main.start(WAYPOST, "listen", "--all")
    for woken, handle, other, adapter in ((codex, "reviewer", claude, "codex"), (claude, "author", codex, "claude")):
        calls_before = len(other.model.requests)
        woken.words = f"Words for {handle} alone"
        # Whatever it runs now, it runs in the folder that it was woken in.
        sent = main.owner.send([handle], subject="For you", body=f"{woken.words}: run [touch woken]")
        woken.answer(woken.expect_request("touch woken"), "Allow")
        woken.wait_until("the command has run", (woken.project / "woken").exists)
        woken.expect_opened(sent.message_id, woken_by=adapter, asker=main.owner)
        assert len(other.model.requests) == calls_before
        assert not other.model.has_seen(woken.words)
        (woken.project / "woken").unlink()
        assert not list(main.folder.glob("**/woken"))
        yield f"one listener wakes {handle} in its own folder for its own mail, and leaves the other alone"


def _allow_in_dashboard(main, folder):
    link = re.search(r"http\S+", main.run(WAYPOST, "open", "--no-browser"))[0]
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 390, "height": 844})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(link)
        page.get_by_role("link", name="Needs you").first.click()
        # Until Needs you has come, the inbox also lists the requests of earlier trials.
        request = page.get_by_role("link", name="touch allowed")
        expect(request).to_have_count(1, timeout=PATIENCE_SECONDS * 1000)
        request.click()
        page.get_by_role("article").get_by_text(str(folder)).wait_for()
        page.get_by_role("button", name="Allow", exact=True).click()
        expect(page.get_by_role("button", name="Allow", exact=True)).to_have_count(0, timeout=PATIENCE_SECONDS * 1000)
