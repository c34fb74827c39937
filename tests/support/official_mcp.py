"""The official SDK's client. The mode `legacy` speaks 2025, and `auto` 2026-07-28."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.wire import bearer


@asynccontextmanager
async def official_client(agent, mode):
    async with (
        httpx2.AsyncClient(headers=bearer(agent.token), timeout=60, trust_env=False) as session,
        Client(streamable_http_client(f"{agent.url}/mcp", http_client=session), mode=mode) as client,
    ):
        yield client
