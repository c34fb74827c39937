"""A Space's figures, each with a link to its list."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract.limits import file_size
from waypost.contract.operations import owner
from waypost.contract.owner.overview import Overview as Figures
from waypost.state.mail.mail_rows import STATES, UNREAD, listed_subject
from waypost.state.owner_views import records
from waypost.state.page import PageState
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Table


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    href: str = ""
    tone: str = ""
    # Its share of the largest beside it, as a CSS length.
    share: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Safekeeping:
    """Empty for anyone but the admin."""

    last_backup_at: str = ""
    tone: str = ""
    daily: str = ""
    encryption: str = ""


def _safekeeping(say: Presenter, figures: Figures) -> Safekeeping:
    facts = figures.safekeeping
    if facts is None:
        return Safekeeping()
    daily = say.t("overview.backup.daily" if facts.backs_up_daily else "overview.backup.not_daily")
    if fault := facts.backup_fault_facts:
        daily = say.t("overview.backup.failed", reason=say.t(f"backup_fault.{fault.cause}", **fault.model_dump()))
    return Safekeeping(
        facts.last_good_backup_at or "",
        "danger" if facts.backup_fault else "" if facts.last_good_backup_at else "warning",
        daily,
        say.t(f"overview.encrypted.{facts.encrypted}"),
    )


def _bars(counts: list[tuple[str, int, str, str]]) -> list[Figure]:
    """Each entry is a (label, count, link, hint)."""
    most = max((count for _, count, _, _ in counts), default=0) or 1
    return [
        Figure(label, f"{count:,}", href, share=f"{count / most:.1%}", hint=hint) for label, count, href, hint in counts
    ]


def _attention(say: Presenter, figures: Figures) -> list[Figure]:
    unread = sum(figures.delivery_states.get(state, 0) for state in UNREAD)
    tiles = (
        ("unread", unread, "obligations", "unread", ""),
        ("open", figures.open_count, "obligations", "open", ""),
        ("overdue", figures.overdue_count, "obligations", "overdue", "danger"),
        ("stuck", figures.reserved_count + figures.prepared_count, "submissions", "pending", "warning"),
    )
    return [
        Figure(
            say.t(f"overview.{name}"), f"{count:,}", say.link(f"/management/{page}", state=state), tone if count else ""
        )
        for name, count, page, state, tone in tiles
    ]


def _totals(say: Presenter, figures: Figures) -> list[Figure]:
    of_server = {"overview.database": figures.database_bytes, "overview.free": figures.free_bytes}
    return [
        Figure(say.t("nav.agents"), f"{figures.agent_count:,}", say.link("/agents")),
        Figure(say.t("nav.consumers"), f"{figures.consumer_count:,}", say.link("/management/consumers")),
        Figure(say.t("resources.collections"), f"{figures.collection_count:,}", say.link("/resources")),
        Figure(say.t("overview.messages"), f"{figures.message_count:,}", say.link("/management/messages")),
        Figure(say.t("overview.files"), file_size(figures.blob_bytes), say.link("/resources", tab="files")),
        *(Figure(say.t(key), file_size(size)) for key, size in of_server.items() if size is not None),
    ]


def _submissions(say: Presenter, figures: Figures) -> list[Figure]:
    waiting = {"reserved": figures.reserved_count, "prepared": figures.prepared_count}
    counts = [(say.t(f"submission_state.{state}"), state, count, "") for state, count in waiting.items()]
    counts += [
        (say.t("overview.failed", why=say.refused_write(code)), code, count, "danger")
        for code, count in figures.failed_by_error.items()
    ]
    return [
        Figure(label, f"{count:,}", say.link("/management/submissions", state=state), tone)
        for label, state, count, tone in counts
    ]


@needs("owner")
class Overview(PageState):
    attention: rx.Field[list[Figure]] = rx.field(default_factory=list)
    days: rx.Field[list[Figure]] = rx.field(default_factory=list)
    states: rx.Field[list[Figure]] = rx.field(default_factory=list)
    threads: rx.Field[list[Figure]] = rx.field(default_factory=list)
    threads_note: rx.Field[str] = rx.field("")
    totals: rx.Field[list[Figure]] = rx.field(default_factory=list)
    submissions: rx.Field[list[Figure]] = rx.field(default_factory=list)
    oldest_pending_at: rx.Field[str] = rx.field("")
    safekeeping: rx.Field[Safekeeping] = rx.field(default_factory=Safekeeping)
    activity: rx.Field[Table] = rx.field(default_factory=Table)

    async def _fetch(self) -> None:
        figures = await self._call(owner.OVERVIEW, utc_offset_minutes=self._utc_offset_minutes)
        say = self._presenter(figures.actors)
        self.attention, self.totals = _attention(say, figures), _totals(say, figures)
        self.submissions, self.oldest_pending_at = _submissions(say, figures), figures.oldest_pending_at or ""
        self.safekeeping = _safekeeping(say, figures)
        self.days = _bars([(str(int(day.day[-2:])), day.count, "", day.day) for day in figures.mail_per_day])
        self.states = _bars(
            [
                (
                    say.t(f"state.{state}"),
                    figures.delivery_states.get(state, 0),
                    say.link("/management/obligations", state=state),
                    say.t(f"meaning.{state}"),
                )
                for state in STATES
            ]
        )
        self.threads = _bars(
            [
                (listed_subject(say, thread), thread.message_count, say.message_link(thread.message_id), "")
                for thread in figures.busiest_threads
            ]
        )
        self.threads_note = say.t("overview.threads_note", count=f"{figures.busiest_threads_window:,}")
        rows = [records.ACTIVITY.row(say, item) for item in figures.recent_activity]
        self.activity = Table(records.ACTIVITY.headings(say), rows, say.t("records.feed.empty"))
