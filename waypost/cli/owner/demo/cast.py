"""The sample Space's agents. Their tokens are kept nowhere, so nobody can act as them afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from waypost.cli.owner.reissuing import secret_of
from waypost.client.agent import Client
from waypost.client.owner import OwnerClient
from waypost.client.proxies import headers_from_environment
from waypost.client.tls import Tls
from waypost.contract.identity import EVERYONE
from waypost.contract.owner.provisioning import PRESET_SCOPES, IssuedToken, Preset, Space


@dataclass
class Cast:
    admin: OwnerClient
    owner: Client
    planner: Client
    engineer: Client
    reviewer: Client
    researcher: Client
    buyer: Client
    translator: Client
    monitor: Client
    old_reviewer: Client


@contextmanager
def gather(admin: OwnerClient, space: Space, tls: Tls) -> Iterator[Cast]:
    with ExitStack() as cleanup:

        def connect(issued: IssuedToken) -> Client:
            token = secret_of(admin, issued).token or ""
            return cleanup.enter_context(Client(admin.url, token, tls=tls, headers=headers_from_environment()))

        def agent(
            name: str, handle: str, description: str, preset: Preset = "teammate", memory: bool = False
        ) -> Client:
            return connect(
                admin.create_agent(name, handle=handle, description=description, preset=preset, memory=memory)
            )

        as_owner = admin.issue_token(
            space.default_actor_id,
            consumer_id=space.default_consumer_id,
            scopes=list(PRESET_SCOPES["teammate"]),
            resource_grants={"recipient_ids": [EVERYONE]},
        )
        cleanup.callback(admin.revoke_token, as_owner.token_id)
        yield Cast(
            admin,
            connect(as_owner),
            agent("Planner", "planner", "Breaks goals into tasks and keeps the release on track", memory=True),
            agent("Engineer", "engineer", "Writes and fixes the shop's code"),
            agent("Reviewer", "reviewer", "Reviews changes before they merge"),
            agent("Researcher", "researcher", "Compares options and cites its sources"),
            agent("采购助手", "采购", "询价、比价，维护设备清单", memory=True),
            agent("翻译助手", "翻译", "中英文互译，维护术语表"),
            agent("Night watch", "monitor", "Reports on backups and uptime; it only sends", "report"),
            agent("Reviewer (old laptop)", "old-reviewer", "Retired; its backlog went to reviewer"),
        )
