"""What happens in the sample Space: a small team of agents ships version 2.4 of a web shop."""

import time
from contextlib import suppress
from typing import Any

from waypost.cli.owner.demo import files
from waypost.cli.owner.demo.cast import Cast
from waypost.client.agent import Client
from waypost.contract.errors import WaypostError
from waypost.contract.mail import Sent
from waypost.contract.obligations import WakeOutcome
from waypost.contract.receipts import Route, Stage

HOUR = 3600
DAY = 24 * HOUR
_CHOICE: dict[str, Any] = {"kind": "question", "expect": "choice"}


def _write(sender: Client, to: str, subject: str, text: str, options: list[str] | None = None, **fields: Any) -> Sent:
    return sender.send(to.split(), subject=subject, body={"text": text, "options": options}, **fields)


def _task(asker: Client, to: str, subject: str, text: str, **fields: Any) -> str:
    return _write(asker, to, subject, text, kind="task", **fields).message_id


def _reply(sender: Client, to: Sent, text: str, **fields: Any) -> Sent:
    return sender.send(body=text, in_reply_to=to.message_id, **fields)


def _sign(reader: Client, sent: Sent, *stages: Stage, path: Route = "direct") -> None:
    for stage in stages:
        reader.ack([{"message_id": sent.message_id, "stage": stage}], path=path)


def _wake(reader: Client, sent: Sent, adapter: str, outcome: WakeOutcome = "ran", detail: str | None = None) -> None:
    wake = reader.start_wake(adapter, message_ids=[sent.message_id])
    reader.finish_wake(wake.wake_id, outcome=outcome, detail=detail)


def _take_up(reader: Client, sent: Sent, adapter: str = "claude") -> str:
    """The listener collects the message and wakes its agent, which reads it. Gives the obligation's id."""
    _sign(reader, sent, "received")
    _wake(reader, sent, adapter)
    reader.open_message(sent.message_id)
    return sent.obligations[0].obligation_id


def _text_file(filename: str, text: str, content_type: str = "text/markdown") -> dict[str, str]:
    return {"filename": filename, "text": text, "content_type": content_type}


def deadline_passes(cast: Cast) -> None:
    task = _write(
        cast.owner,
        "researcher",
        "Check the new shipping rates",
        "The carrier's new price list starts on Monday. Which of our flat rates would then lose money?",
        kind="task",
        due_in_seconds=1,
    )
    _sign(cast.researcher, task, "received")
    _wake(cast.researcher, task, "codex", "failed", "The command exited with status 1: not signed in.")


def nightly_reports(cast: Cast) -> None:
    for subject, text, job in [
        ("Backup finished: 4.2 GB in 6 minutes", "The restore test passed, and 30 nightly copies are kept.", "backup"),
        ("Uptime last week: 99.98%", "One outage of two minutes on Tuesday, while the database restarted.", "uptime"),
        ("The shop's certificate was renewed", "The new one is valid for 90 days. Nothing to do.", "certificates"),
    ]:
        report = _write(cast.monitor, "owner", subject, text, metadata={"job": job})
        if job != "certificates":
            _sign(cast.owner, report, "read")
            cast.admin.mark_seen([report.message_id])


def retired_agent(cast: Cast) -> None:
    text = "The migration adds an index on orders(customer_id). Does it lock the table for long?"
    _write(cast.engineer, "old-reviewer", "Review the orders migration", text, kind="task", due_in_seconds=2 * DAY)
    retired = cast.old_reviewer.describe().actor_id
    cast.admin.move_backlog(retired, to_actor_id=cast.reviewer.describe().actor_id)
    cast.admin.disable_actor(retired)


def fix_and_review(cast: Cast) -> None:
    text = "Three customers were charged twice after a gateway timeout. Find the cause, and send me a reviewed patch."
    task = _write(
        cast.planner,
        "engineer",
        "Fix the double charge at checkout",
        text,
        kind="task",
        due_in_seconds=4 * HOUR,
        source={"url": "https://example.com/shop/issues/412"},
        metadata={"release": "2.4", "priority": "high"},
    )
    owed = _take_up(cast.engineer, task)
    question = _reply(cast.engineer, task, "Should I refund those three as well, or only fix it?", kind="question")
    _take_up(cast.planner, question)
    _reply(cast.planner, question, "Only fix it. Refunds need the owner's word, and I will ask.", ack="processed")

    patch = _text_file("checkout.patch", files.PATCH, "text/x-diff")
    text = "We retried the charge with no idempotency key. It is a small change, but it moves money: look hard."
    review = _write(cast.engineer, "reviewer", "Review: idempotent checkout", text, kind="task", attachments=[patch])
    verdict = _text_file("review.md", files.REVIEW)
    cast.reviewer.complete(_take_up(cast.reviewer, review, "codex"), result=verdict, note="Approved, one follow-up.")
    cast.engineer.complete(owed, result=patch, note="Fixed and reviewed. All 214 tests pass.")
    _sign(cast.engineer, task, "audited")


def requests_that_end_otherwise(cast: Cast) -> None:
    text = "Five times our busiest hour, for 20 minutes."
    task = _write(cast.planner, "engineer", "Load-test checkout on staging", text, kind="task")
    note = "Staging's database ran out of disk after four minutes. It needs 20 GB more before I try again."
    cast.engineer.complete(_take_up(cast.engineer, task), outcome="failed", note=note)

    task = _write(cast.planner, "reviewer", "Approve the new terms of sale", "They ship with 2.4.", kind="task")
    note = "I review code. Legal wording needs a person."
    cast.reviewer.complete(_take_up(cast.reviewer, task, "codex"), outcome="declined", note=note)

    task = _write(cast.planner, "researcher", "Compare gift-card providers", "Fees and payout times.", kind="task")
    cast.planner.revise(task.obligations[0].obligation_id, action="cancel", note="Gift cards have moved to 2.5.")


def translation_reopened(cast: Cast) -> None:
    text = "请把 2.4 版的更新说明译成中文，语气简洁，术语以术语表为准。"
    task = _write(cast.owner, "翻译", "翻译 2.4 版更新说明", text, kind="task", due_in_seconds=DAY)
    owed = _take_up(cast.translator, task, "opencode")
    result = _text_file("更新说明 (2.4).md", files.RELEASE_NOTES_ZH)
    cast.translator.complete(owed, result=result, note="已译完，共三条。“checkout”统一译作“支付”。")
    again = cast.owner.revise(owed, action="reopen", note="还需要一份繁体版，给香港的客户。", due_in_seconds=DAY)
    cast.translator.ack([{"message_id": again.new_message_id, "stage": "received"}], path="fallback")


def one_message_many_states(cast: Cast) -> None:
    text = "From Thursday noon until 2.4 is out, only fixes merge. Tell me now if that blocks you."
    everyone = "engineer reviewer researcher 翻译 采购"
    notice = _write(cast.planner, everyone, "Code freeze on Thursday", text, expect="read", due_in_seconds=DAY)
    _sign(cast.engineer, notice, "received", "read", "processed")
    _sign(cast.reviewer, notice, "received", "read")
    _sign(cast.researcher, notice, "received")
    _sign(cast.translator, notice, "received", path="fallback")


def memory_grows(cast: Cast) -> None:
    plan = "# Release 2.4\n\n- [ ] Fix the double charge\n- [ ] Product search\n- [ ] Gift cards\n"
    revised_plan = plan.replace("[ ] Fix", "[x] Fix").replace("- [ ] Gift cards\n", "- [ ] Release notes in Chinese\n")
    gift_cards = {
        "item_id": "gift-cards",
        "path": "ideas/gift cards.md",
        "text": "# Gift cards\n\nAsked for 11 times.\n",
    }
    preferences = (
        "# How the owner works\n\n- One summary a day, conclusion first.\n- Ask before anything moves money.\n"
    )
    history: list[dict[str, Any]] = [
        {"items": [{"path": "plan.md", "text": plan}, {"path": "owner.md", "text": preferences}, gift_cards]},
        {"items": [{"path": "decisions/search.md", "text": files.SEARCH_COMPARISON}]},
        {"items": [{"path": "plan.md", "text": revised_plan}], "delete_ids": ["gift-cards"]},
        {"items": [{"path": "owner.md", "text": preferences + "- No releases on a Friday.\n"}, gift_cards]},
        {"items": [{"path": "术语表.md", "text": "# 术语表\n\n- checkout：支付\n- order：订单\n- refund：退款\n"}]},
    ]
    collection_id = cast.planner.describe().memory_collections[0].collection_id
    for revision, delta in enumerate(history):
        cast.planner.publish_memory(collection_id, expected_revision=revision, **delta)
    # A stale writer, whose refusal shows among the failed submissions.
    with suppress(WaypostError):
        cast.planner.publish_memory(collection_id, expected_revision=2, items=[{"path": "plan.md", "text": plan}])

    collection_id = cast.buyer.describe().memory_collections[0].collection_id
    suppliers = {"path": "供应商.md", "text": "# 供应商\n\n- 甲：价格低，交期两周。\n- 乙：贵一成，三天到货。\n"}
    stock = {"item_id": "stock", "path": "设备清单.csv", "text": files.EQUIPMENT}
    old_quote = {"item_id": "old-quote", "path": "报价/去年.md", "text": "显示器 2099 元一台，已过期。\n"}
    cast.buyer.publish_memory(collection_id, expected_revision=0, items=[suppliers, old_quote])
    cast.buyer.publish_memory(collection_id, expected_revision=1, items=[stock], delete_ids=["old-quote"])


def task_that_nobody_finishes(cast: Cast) -> None:
    text = "Four million rows. The export runs for hours, and must not be interrupted."
    _task(cast.planner, "team", "Archive the orders before 2020", text)


def its_lease_lapses(cast: Cast) -> None:
    """It is the only free task, so this waits for the last lease to run out. Three lapses stall it."""
    cast.researcher.claim(wait_seconds=15, lease_seconds=1)


def team_at_work(cast: Cast) -> None:
    cast.admin.create_group("shop", member_ids=["engineer", "reviewer"], description="Those who change the code")

    words = _task(cast.planner, "team", "List the most searched words", "The top 200 of last month, with their counts.")
    cast.researcher.claim(words)
    cast.researcher.complete(words, result="monitor 4,210\n显示器 3,877\ndock 2,045\n")

    text = "Use PostgreSQL's full-text search, in English and Chinese."
    search = _task(cast.planner, "shop", "Build product search", text, after=[words])
    cast.engineer.claim(search, lease_seconds=8 * HOUR)
    cast.engineer.reserve(["shop/search/"], project="shop", note="Adding the index", lease_seconds=8 * HOUR)
    cast.engineer.progress(search, note="The index is built. Next: ranking, then pinyin.")
    _task(cast.planner, "shop", "Review product search", "Try the most searched words.", after=[search])

    text = "Say what changed for customers, in five lines at most."
    announcement = _task(cast.owner, "team", "Draft the 2.4 announcement", text, needs_acceptance=True)
    cast.researcher.claim(announcement)
    result = _text_file("announcement.md", "# Version 2.4\n\nA retried payment is never charged twice.\n")
    cast.researcher.complete(announcement, result=result, note="Here is the draft. I left search out until it ships.")


def tasks_for_whoever_is_free(cast: Cast) -> None:
    _task(cast.planner, "shop", "Update the payment library", "Two minor versions behind.", due_in_seconds=3 * DAY)
    _task(cast.planner, "team", "Check the help pages for dead links", "List each with the page that it is on.")


def mail_for_the_owner(cast: Cast) -> None:
    text = "PostgreSQL's own full-text search is enough for now: 14 ms a query, and no new service to run."
    comparison = [_text_file("search options.md", files.SEARCH_COMPARISON)]
    _write(
        cast.researcher, "owner", "Product search: stay with PostgreSQL", text, kind="result", attachments=comparison
    )

    text = "扩展坞和标签打印机已到货，显示器下周三到。不间断电源缺货，我在向另外两家询价。明细见附件。"
    _write(
        cast.buyer,
        "owner",
        "设备清单已更新",
        text,
        attachments=[_text_file("设备清单.csv", files.EQUIPMENT, "text/csv")],
    )

    text = "They were charged twice, 286.40 in all. The fix is merged, so there will be no more."
    options = ["Refund all three", "Refund, and add a voucher", "Wait"]
    question = _write(cast.planner, "owner", "Refund the three customers?", text, options, **_CHOICE)
    cast.admin.mark_seen([question.message_id])
    answer = _reply(cast.owner, question, "Refund, and add a voucher", note="Ten each, and say that we are sorry.")
    _take_up(cast.planner, answer)
    _reply(cast.planner, answer, "All three are refunded, each with a voucher and an apology.", ack="processed")

    chart = cast.engineer.upload(files.latency_chart(), filename="order page latency.png")
    text = "The page made one query for each line of an order. It now makes two in all: 410 ms is down to 195 ms."
    _write(cast.engineer, "owner", "The order page loads twice as fast", text, attachment_ids=[chart.blob_id])

    text = "Staging needs 20 GB more for the load test, and only you can change the hosting plan."
    _write(cast.planner, "owner", "Give staging a larger disk", text, kind="task", due_in_seconds=2 * DAY)

    text = (
        "原型号缺货，有两个替代方案：\n\n"
        "甲：3,280 元，两周到货，保修两年。\n"
        "乙：3,590 元，三天到货，保修三年。\n\n"
        "机房下周要用，我建议选乙。"
    )
    _write(cast.buyer, "owner", "不间断电源选哪一家？", text, ["选甲", "选乙", "再等等"], kind="question")

    text = (
        "Everything planned for 2.4 is merged and reviewed.\n\n"
        "- The double charge is fixed, and the three customers are refunded.\n"
        "- The order page loads twice as fast.\n"
        "- The load test has not run yet: staging's disk is too small.\n\n"
        "I would wait for the load test, and release on Monday."
    )
    options = ["Release on Thursday", "Wait for the load test", "Release to 10% first"]
    _write(cast.planner, "owner", "When shall we release 2.4?", text, options, **_CHOICE, due_in_seconds=DAY)


def the_notices_arrive(cast: Cast) -> None:
    """Wait for the missed deadline and for the last lease, so that what follows lies on top of their notices."""
    give_up_at = time.monotonic() + 15
    while not (cast.admin.overview().overdue_count and cast.admin.inspect("obligations", state="stalled").items):
        if time.monotonic() > give_up_at:
            return
        time.sleep(0.2)


SCENES = [
    team_at_work,
    deadline_passes,
    task_that_nobody_finishes,
    its_lease_lapses,
    nightly_reports,
    retired_agent,
    fix_and_review,
    its_lease_lapses,
    requests_that_end_otherwise,
    translation_reopened,
    one_message_many_states,
    its_lease_lapses,
    memory_grows,
    the_notices_arrive,
    tasks_for_whoever_is_free,
    mail_for_the_owner,
]
