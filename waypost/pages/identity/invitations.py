"""The part of the Agents page that lists open invitations."""

from typing import cast

import reflex as rx

from waypost.components.controls import shown_if
from waypost.components.dialog import confirmation, dialog
from waypost.components.forms import hidden
from waypost.components.frame import section
from waypost.components.layout import card
from waypost.components.table import data_table
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.identity.agents import Agents
from waypost.state.identity.invitations import OpenInvitations, Withdraw
from waypost.state.table import Table


@section(Agents, state=OpenInvitations)
def open_invitations() -> rx.Component:
    more = shown_if(OpenInvitations.has_more, rx.el.p(t("invitation.more"), class_name="nothing"))
    listed = card(t("invitation.open"), data_table(table=OpenInvitations.invitations), more)
    return shown_if(cast(Table, OpenInvitations.invitations).rows, listed)


def withdraw_dialog() -> rx.Component:
    withdraw = confirmation(
        Withdraw.withdraw,
        t("invitation.withdraw"),
        hidden("invitation_id", Frame.dialog_subject[0]),
        rx.el.p(t("invitation.consequence")),
    )
    return dialog(Withdraw, t("invitation.withdraw_title", who=Frame.dialog_subject[1]), withdraw)
