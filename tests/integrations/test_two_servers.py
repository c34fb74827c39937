"""Two servers on one PostgreSQL: each event and notification goes out once, and keys and grants hold on both."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.integrations.conftest import EVERYTHING_ON
from tests.integrations.test_notifications import add_channel, settled
from tests.integrations.test_oauth import App
from tests.integrations.test_webhooks import SCOPES, ids_at, last_try, subscribe
from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.wire import http


def test_two_servers_share_the_work_and_double_nothing(new_shared_store, start_server, start_receiver):
    settings = EVERYTHING_ON | new_shared_store()
    first, second = start_server(**settings), start_server(**settings)
    owner, hook, phone = Owner(first), start_receiver(), start_receiver()
    alice, bob = owner.add("alice"), owner.token_for(owner.add("bob"), SCOPES)
    senders = [alice, replace(alice, owner=Owner(second))]
    subscribe(bob, hook)
    add_channel(owner, phone)
    owner.call("card.publish", actor_id=bob.actor_id)
    keys = [http.get(f"{server.url}/.well-known/jwks.json").json()["keys"] for server in (first, second)]
    assert keys[0] == keys[1]

    with ThreadPoolExecutor(4) as pool:
        sent = list(pool.map(lambda number: senders[number % 2].send("bob").message_id, range(40)))
    alice.send(kind="question")
    last_try(bob, event_id=hook.wait_for(40)[-1].json["id"], state="accepted")
    settled(owner)

    app = App(owner)
    code, app.url = app.code(), second.url
    issued = app.redeem(code)

    first.stop()
    sent.append(senders[1].send("bob").message_id)
    senders[1].send(kind="task")
    wait_until(lambda: sent[-1] in ids_at(hook))
    assert sorted(ids_at(hook)) == sorted(sent)
    assert [request.json["title"].split()[1] for request in phone.wait_for(2)] == ["Question", "Task"]
    assert app.works(app.refresh(issued))
