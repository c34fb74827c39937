import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.process import WAYPOST, ServerProcess, environment

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "README.zh.md", CHECKOUT / "CHANGELOG.md", *CHECKOUT.glob("docs/*.md")]


def follow(doc, home):
    """Run a page's commands as a newcomer would. Returns what they printed, and the subjects in the owner's inbox."""
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (CHECKOUT / doc).read_text("utf-8"), re.DOTALL))
    variables = environment(data=home / "data", config_dir=home / "config", HOME=home)
    variables["PATH"] = f"{WAYPOST.parent}{os.pathsep}{variables['PATH']}"
    subprocess.run(["git", "init", "-q", home / "project"], env=variables, check=True)
    with ServerProcess(home / "data") as server, server.owner() as owner:
        command = ["bash", "-euo", "pipefail", "-c", script]
        printed = subprocess.check_output(command, cwd=home / "project", env=variables, input="", text=True)
        inbox = owner.inspect(space_id=owner.list_spaces().spaces[0].space_id, kind="inbox", state="needs_you")
        return printed, [message.subject for message in inbox.items]


@pytest.mark.parametrize(("doc", "subject"), [("README.md", "Hello"), ("README.zh.md", "你好")])
def test_the_readme_makes_a_team_and_brings_a_question_to_the_owner(doc, subject, tmp_path):
    printed, needing_the_owner = follow(doc, tmp_path)
    assert needing_the_owner == [subject]
    assert all(text in printed for text in ("project is a teammate", "It is blocked until", "mcpServers"))


def test_the_quickstart_has_a_team_share_a_job(tmp_path):
    printed, needing_the_owner = follow("docs/quickstart.md", tmp_path)
    assert needing_the_owner == ["Ship today?"]
    assert re.findall(r"^State: +(\w+)", printed, re.MULTILINE) == ["DELIVERY_PENDING", "CONSUMED"]
    assert all(text in printed for text in ("Blocked: 1", "Input 1 file:", "Exit status 4", "Done: 2"))
    assert "It belongs to shop." in printed and (tmp_path / ".codex/config.toml").exists()


@pytest.mark.parametrize("doc", PAGES, ids=lambda doc: doc.name)
def test_every_link_leads_to_a_file(doc):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", doc.read_text("utf-8"))
    assert [target for target in targets if not (doc.parent / target).exists()] == []
