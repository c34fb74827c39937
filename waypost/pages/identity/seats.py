"""The part of an Actor's page that shows its seats."""

from typing import cast

import reflex as rx

from waypost.components.controls import shown_if
from waypost.components.frame import section
from waypost.components.layout import card
from waypost.components.table import data_table
from waypost.components.wording import t
from waypost.state.agent import AgentPage
from waypost.state.identity.seats import Seats
from waypost.state.table import Table


@section(AgentPage, state=Seats, order=5)
def seats() -> rx.Component:
    shown = card(t("seat.title"), data_table(table=Seats.seats), note=t("seat.note"))
    return shown_if(cast(Table, Seats.seats).rows, shown)
