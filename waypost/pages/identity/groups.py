"""The parts of the Agents page that manage groups."""

import reflex as rx

from waypost.components.controls import button, callout, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons
from waypost.components.forms import checkboxes, choice, field, form, group, hidden, text_input
from waypost.components.frame import section
from waypost.components.wording import t
from waypost.state.display import Option
from waypost.state.frame import Frame
from waypost.state.identity.agents import Agents
from waypost.state.identity.groups import Joining, Members, NewGroup, RemoveGroup


@section(Agents, state=Joining)
def joining() -> rx.Component:
    def outsider(agent: Option) -> rx.Component:
        return choice("checkbox", "member", agent.label, agent.value, default_checked=True, key=agent.value)

    offer = form(
        Joining.join_team,
        hidden("group_id", Joining.team_id),
        rx.el.p(rx.el.strong(Joining.offer), t("group.joining")),
        rx.el.div(rx.foreach(Joining.outsiders, outsider), class_name="outsiders"),
        button(t("group.add_outsiders"), look="small primary", type="submit"),
        class_name="owed joining",
    )
    return rx.fragment(
        shown_if(Joining.outsiders, offer),
        rx.foreach(Joining.withheld, lambda text: callout(text, glyph="eye-off", tone="warning", role="status")),
    )


def group_dialogs() -> rx.Component:
    group_id, name = hidden("group_id", Frame.dialog_subject[0]), Frame.dialog_subject[1]
    create = form(
        NewGroup.create,
        field(t("connect.handle"), text_input("handle", required=True), t("group.handle_hint")),
        field(t("column.description"), text_input("description")),
        group(t("group.members"), checkboxes("member", NewGroup.candidates)),
        dialog_buttons(t("common.create")),
    )
    change = form(
        Members.save,
        group_id,
        rx.foreach(Members.member_ids, lambda actor_id: hidden("was_member", actor_id)),
        group(t("group.members"), checkboxes("member", Members.candidates, Members.member_ids)),
        rx.el.small(t("group.joining")),
        dialog_buttons(t("common.save")),
    )
    remove = confirmation(RemoveGroup.remove, t("group.remove"), group_id, rx.el.p(t("group.remove_consequence")))
    return rx.fragment(
        dialog(NewGroup, t("group.new"), create),
        dialog(Members, t("group.members_title", who=name), change),
        dialog(RemoveGroup, t("group.remove_title", who=name), remove),
    )
