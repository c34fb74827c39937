"""What a privacy rule is called. Its own text may be a secret, so logs name it by its kind and id."""

from waypost.state.presenter import Presenter

READY_MADE_RULES = ("email", "phone", "identity_number", "credential")
RULES_WITH_VALUE = ("literal", "regex", "metadata_key")


def rule_name(say: Presenter, kind: str, rule_id: str) -> str:
    kind_name, number = say.t(f"rule.{kind}"), rule_id.removeprefix("rule-").removeprefix(f"{kind}-")
    if kind in READY_MADE_RULES:
        return kind_name
    if number[:1].isdigit():
        return say.t("privacy.numbered", kind=kind_name, number=number)
    return say.t("privacy.named", kind=kind_name, name=rule_id)
