"""The manual's recipes. Each model in scripted/ makes the given tool calls, and then repeats the last result."""

import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.installing import Venv
from waypost.contract.limits import MAX_WAIT_SECONDS
from waypost.server.build import CHECKOUT

MODELS = {
    "Pydantic AI": "pydantic_ai_model",
    "OpenAI Agents SDK": "openai_agents_model",
    "LangChain": "langchain_model",
}
NO_UPLOADS = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
USE = f"""
import asyncio, time
from waypost.client import AsyncClient

async def main():
    async with AsyncClient(os.environ["WAYPOST_URL"], os.environ["WAYPOST_TOKEN"]) as client:
        handle = (await client.describe()).handle
    calls = [
        ("waypost_send", dict(recipient_ids=["bob"], subject=handle, body=dict(text="Hello"))),
        ("waypost_mail", dict(wait_seconds={MAX_WAIT_SECONDS})),
    ]
    began = time.monotonic()
    print(await ask(model_that_makes(calls), "Greet bob, and wait for mail."))
    assert time.monotonic() - began >= {MAX_WAIT_SECONDS}, "the wait was cut short"

asyncio.run(main())
"""


@pytest.mark.shipping
@pytest.mark.timeout(900)
def test_each_recipe_sends_mail_and_outlasts_the_longest_wait(server, owner, bob, tmp_path):
    page = (CHECKOUT / "docs/frameworks.md").read_text("utf-8")

    def follow(title, model):
        section = re.search(f"## {title}\n.*?pip install (.*?)\n.*?```python\n(.*?)```", page, re.DOTALL)
        packages, recipe = section.groups()
        assert len(recipe.splitlines()) <= 10
        venv = Venv(tmp_path / model, CHECKOUT / "client", *shlex.split(packages))
        program = "\n".join([recipe, (Path(__file__).parent / f"scripted/{model}.py").read_text(), USE])
        with server.owner(space_id=owner.space_id) as admin:
            token = admin.create_agent(model, preset="teammate").token
        return venv.run("python", "-c", program, url=server.url, token=token, **NO_UPLOADS)

    # Side by side, since nearly all of the time is the wait.
    with ThreadPoolExecutor() as pool:
        for last_result in pool.map(follow, MODELS, MODELS.values()):
            assert "unread_count" in last_result
    with server.agent(bob.token) as reader:
        assert [item.subject == item.sender for item in reader.list_mail().items] == [True] * len(MODELS)
