"""Settings. Other modules add theirs with `@section(Settings)`."""

import reflex as rx

from waypost.components.controls import button, callout, shown_if
from waypost.components.dialog import confirmation, dialog, opens
from waypost.components.forms import form, hidden, new_password_fields, option, options, select, text_input
from waypost.components.frame import for_role, page, section, sections
from waypost.components.layout import card, grid, page_body, row
from waypost.components.renaming import rename_button, rename_dialog
from waypost.components.wording import ago, t
from waypost.pages.identity.removing import remove_button, remove_dialog
from waypost.state.identity.password import Password, RemovePassword
from waypost.state.people.account import Account
from waypost.state.settings import NewSpace, PhoneLink, Settings, SpaceLink


@section(Settings, order=10)
def spaces() -> rx.Component:
    def space(link: SpaceLink) -> rx.Component:
        current = shown_if(link.is_current, rx.el.span(t("settings.current"), class_name="badge accent"))
        return rx.el.li(
            rx.el.a(rx.el.span(rx.el.bdi(link.name), " ", rx.el.small(link.description)), current, href=link.href)
        )

    name = text_input("name", required=True, aria_label=t("settings.space_name"), placeholder=t("settings.space_name"))
    create = button(t("settings.create_space"), type="submit")
    return card(
        t("settings.spaces"),
        rx.el.ul(rx.foreach(Settings.space_links, space), class_name="figures"),
        for_role("admin", form(NewSpace.create, name, create, class_name="inline-form")),
        rename_dialog("space"),
        note=t("settings.spaces_note"),
        aside=rename_button("space", Settings.space_id, "small"),
    )


@section(Settings, order=20)
def primary_assistant() -> rx.Component:
    picker = select(
        option(t("settings.no_primary"), ""),
        options(Settings.assistants),
        name="actor_id",
        default_value=Settings.primary_id,
        aria_label=t("settings.primary"),
        key=f"{Settings.space_id}:{Settings.primary_revision}",
    )
    choose = form(
        Settings.choose_primary,
        hidden("revision", Settings.primary_revision.to_string()),
        picker,
        button(t("common.save"), type="submit"),
        class_name="inline-form",
    )
    return card(t("settings.primary"), choose, note=t("settings.primary_note"))


@section(Settings, state=Password, order=200, role="admin")
def password() -> rx.Component:
    boxes = grid(*new_password_fields(t("settings.new_password")), at_least=200)
    remove = button(t("settings.remove_password"), look="small quiet", on_click=opens(RemovePassword))
    confirm = confirmation(
        Password.set_password, t("settings.remove_password"), rx.el.p(t("settings.remove_consequence"))
    )
    return card(
        t("settings.password"),
        dialog(RemovePassword, t("settings.remove_password"), confirm),
        form(Password.set_password, boxes, row(button(t("settings.set_password"), type="submit"))),
        note=t("settings.password_note"),
        aside=shown_if(Password.is_set, remove),
    )


@section(Account, order=210, role="member")
@section(Settings, order=210, role="admin")
def phone() -> rx.Component:
    show = button(t("settings.show_code"), glyph="qr-code", on_click=opens(PhoneLink))
    code = dialog(
        PhoneLink,
        t("settings.phone"),
        shown_if(
            PhoneLink.is_out_of_reach, callout(t("settings.out_of_reach"), glyph="triangle-alert", tone="warning")
        ),
        rx.el.img(src=PhoneLink.image, alt=t("settings.code"), class_name="qr-code"),
        rx.el.p(t("settings.code_warning"), " ", t("settings.code_expires"), " ", ago(PhoneLink.expires_at)),
    )
    return rx.fragment(card(t("settings.phone"), note=t("settings.phone_note"), aside=show), code)


@section(Settings, order=300, role="admin")
def space_removal() -> rx.Component:
    remove = remove_button("space", Settings.space_id, "small")
    return card(t("remove.space"), remove_dialog("space"), note=t("remove.space_note"), aside=remove)


@page("/management/settings", title=t("nav.settings"), state=Settings, under="/management", order=200)
def settings() -> rx.Component:
    return page_body(sections(Settings), narrow=True)
