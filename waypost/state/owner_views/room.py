"""What takes the Space's room, and pruning it."""

from collections.abc import AsyncIterator

import reflex as rx

from waypost.contract.limits import file_size
from waypost.contract.operations import pruning as operations
from waypost.contract.owner import pruning as wire
from waypost.reflex_internals import FormData
from waypost.state.actions import Form, submission, submitting
from waypost.state.display import Fact, Option
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, Table, number_cell, person_cell

TAB = "room"
_AGES = [days * wire.DAY_SECONDS for days in (7, 30, 90, 180, 365)]
USUAL_AGE = 90 * wire.DAY_SECONDS
_MOST_ROWS = 100


def age_text(say: Presenter, seconds: int) -> str:
    days, rest = divmod(seconds, wire.DAY_SECONDS)
    return say.t("prune.seconds", count=seconds) if rest else say.t("prune.days", count=days)


def _age_options(say: Presenter, *more: int) -> list[Option]:
    return [Option(str(age), age_text(say, age)) for age in sorted({*_AGES, *more})]


def _size_cell(size: int) -> Cell:
    return Cell(file_size(size), kind="number", look="" if size else "zero")


def _row(say: Presenter, usage: wire.ActorUsage) -> Row:
    sizes = usage.total_bytes, usage.mail_bytes, usage.file_bytes, usage.memory_bytes
    cells = [person_cell(say.person(usage.actor_id)), *map(_size_cell, sizes), number_cell(usage.messages)]
    return Row(usage.actor_id, cells)


def _figures(say: Presenter, run: wire.Pruned) -> list[Fact]:
    def sized(count: int, size: int) -> str:
        return say.t("prune.count_and_size", number=f"{count:,}", size=file_size(size))

    figures = {
        "messages": sized(run.messages, run.message_bytes),
        "files": sized(run.files, run.file_bytes),
        "revisions": f"{run.revisions:,}",
        "records": f"{run.records:,}",
    }
    return [Fact(say.t(f"prune.{name}"), figures[name]) for name in (["files"] if run.files_only else figures)]


def _kept_text(say: Presenter, run: wire.Pruned) -> str:
    kept = [say.t("prune.kept", count=run.kept_messages)] if run.kept_messages else []
    held = [say.t(f"prune.held.{run.held_by.reason}", handle=run.held_by.handle)] if run.held_by else []
    return " ".join([*kept, *held])


def _progress_text(say: Presenter, pruning: wire.Pruning, run: wire.Pruned) -> str:
    if pruning.is_running:
        return say.t(f"prune.stage.{run.stage}", percent=run.percent)
    return say.t("prune.finished" if run.finished_at else "prune.cut_short", time=say.moment(run.updated_at))


@needs("owner")
class Room(Frame):
    is_shown: rx.Field[bool] = rx.field(False)
    totals: rx.Field[list[Fact]] = rx.field(default_factory=list)
    by_actor: rx.Field[Table] = rx.field(default_factory=Table)
    note: rx.Field[str] = rx.field("")

    ages: rx.Field[list[Option]] = rx.field(default_factory=list)
    # Empty while daily pruning is off.
    daily_age: rx.Field[str] = rx.field("")
    daily_files_only: rx.Field[bool] = rx.field(False)
    next_run: rx.Field[str] = rx.field("")
    progress: rx.Field[str] = rx.field("")
    last_figures: rx.Field[list[Fact]] = rx.field(default_factory=list)
    last_kept: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        self.is_shown = self._query.get("tab") == TAB
        if self.is_shown:
            room = await self._call(operations.GET_ROOM)
            say = self._presenter({actor.actor_id: actor for actor in room.actors})
            self._show_room(say, room)
            self._show_pruning(say, await self._call(operations.GET_PRUNING))

    def _show_room(self, say: Presenter, room: wire.Room) -> None:
        sizes = {"total": room.total_bytes, "mail": room.mail_bytes, "files": room.file_bytes}
        sizes["memory"] = room.memory_bytes
        titles = [say.t(f"room.{name}") for name in sizes]
        self.totals = list(map(Fact, titles, map(file_size, sizes.values()))) if room.measured_at else []
        self.by_actor = Table(
            [say.t("room.whose"), *titles, say.t("prune.messages")],
            [_row(say, usage) for usage in room.actors[:_MOST_ROWS]],
            say.t("room.empty" if room.measured_at else "room.first_measure"),
        )
        notes = [say.t("room.measured", time=say.moment(room.measured_at))] if room.measured_at else []
        notes += [say.t("room.measuring")] if room.measured_at and room.is_measuring else []
        notes += [say.t("room.shared", size=file_size(room.shared_bytes))] if room.shared_bytes else []
        notes += [say.t("room.largest", count=_MOST_ROWS)] if len(room.actors) > _MOST_ROWS else []
        self.note = " ".join([say.t("room.note"), *notes])

    def _show_pruning(self, say: Presenter, pruning: wire.Pruning) -> None:
        daily, run = pruning.daily, pruning.last_run
        self.ages = _age_options(say, *([daily.older_than_seconds] if daily else []))
        self.daily_age = str(daily.older_than_seconds) if daily else ""
        self.daily_files_only = bool(daily and daily.files_only)
        self.next_run = say.t("prune.next", time=say.moment(pruning.next_run_at)) if pruning.next_run_at else ""
        self.progress = _progress_text(say, pruning, run) if run else ""
        self.last_figures, self.last_kept = (_figures(say, run), _kept_text(say, run)) if run else ([], "")

    @submission
    async def set_daily(self, form: Form) -> None:
        age = form.number("age")
        daily = {"older_than_seconds": age, "files_only": bool(form["files_only"])} if age else None
        await self._call(operations.SET_PRUNING, request_id=form.request_id, daily=daily)
        self.toast = self._t("common.saved")


@needs("owner")
class PruneNow(DialogState):
    """First the choice, then a dry run's figures, and only then the button that removes."""

    ages: rx.Field[list[Option]] = rx.field(default_factory=list)
    is_counting: rx.Field[bool] = rx.field(False)
    # What was counted, and so what the button removes.
    age: rx.Field[str] = rx.field("")
    files_only: rx.Field[str] = rx.field("")
    heading: rx.Field[str] = rx.field("")
    figures: rx.Field[list[Fact]] = rx.field(default_factory=list)
    kept: rx.Field[str] = rx.field("")
    finds_nothing: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        self.ages = _age_options(self._presenter())

    @rx.event
    async def count(self, fields: FormData[str, str]) -> AsyncIterator[None]:
        form, say = Form(fields), self._presenter()
        self.is_counting = True
        yield
        async with submitting(self):
            try:
                run = await self._prune(form, dry_run=True)
            finally:
                self.is_counting = False
            self.age, self.files_only = form["age"], form["files_only"]
            self.finds_nothing = not (run.messages or run.files or run.revisions or run.records)
            key = "prune.nothing" if self.finds_nothing else "prune.would_remove"
            self.heading = say.t(key, age=age_text(say, int(self.age)))
            self.figures, self.kept = _figures(say, run), _kept_text(say, run)

    @submission
    async def remove(self, form: Form) -> None:
        await self._prune(form, wait=False)
        await self._close_dialog()

    async def _prune(self, form: Form, **how: bool) -> wire.Pruned:
        chosen = {"older_than_seconds": form.number("age"), "files_only": bool(form["files_only"])}
        return await self._call(operations.PRUNE, **chosen, **how)
