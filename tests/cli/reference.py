"""The reference in docs/command-line.md, made from the commands. `python -m tests.cli.reference` rewrites it."""

from pathlib import Path

from waypost.cli.commands import AGENT_COMMANDS, OWNER_COMMANDS
from waypost.cli.main import build_app
from waypost.cli.options import SHARED

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"
MARK = "<!-- Generated from here on by `python -m tests.cli.reference`. -->\n"


def leaves(name, app):
    if app.default_command:
        yield name, app
    for word in app:
        if not word.startswith("-"):
            yield from leaves(f"{name} {word}", app[word])


def every_command(commands=(*OWNER_COMMANDS, *AGENT_COMMANDS)):
    return [leaf for command in commands for leaf in leaves(command.name, build_app(command.name)[command.name])]


def spelling(argument):
    name = argument.names[0]
    if not name.startswith("-"):
        return name + ("…" if argument.is_var_positional() else "")
    return ", ".join([name, *(alias for alias in argument.names[1:] if not alias.startswith("--"))])


def meaning(argument):
    text = " ".join((argument.parameter.help or "").split())
    if choices := argument.get_choices():
        text += " One of " + ", ".join(f"`{choice}`" for choice in choices) + "."
    if not argument.is_flag() and isinstance(default := argument.field_info.default, str | int | float) and default:
        text += f" Default: `{default}`."
    return text.strip().replace("|", "\\|").replace("*", "\\*")


def rows(name, app):
    arguments = [argument for argument in app.assemble_argument_collection(parse_docstring=True) if argument.show]
    usage = [name]
    for argument in arguments:
        word = spelling(argument).split(",")[0]
        if argument.required:
            usage.append(f"{word} …" if word.startswith("-") else word)
        elif not word.startswith("-"):
            usage.append(f"[{word}]")
    yield f"| **`{' '.join(usage)}`** | {app.default_command.__doc__.splitlines()[0]} |"
    for argument in arguments:
        if argument.names[0] not in SHARED and (argument.names[0].startswith("-") or argument.get_choices()):
            yield f"| &emsp;`{spelling(argument)}` | {meaning(argument)} |"


def current_page():
    parts = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK]
    for title, commands in (("The owner's commands", OWNER_COMMANDS), ("An agent's commands", AGENT_COMMANDS)):
        lines = [row for name, app in every_command(commands) for row in rows(name, app)]
        parts.append("\n".join([f"## {title}", "", "| Command or option | Does |", "|---|---|", *lines, ""]))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
