"""Finding Waypost's entries among the rest of a host's settings, and taking them out."""

from waypost.client.hosts.hook_command import OurHook, named_profile
from waypost.client.hosts.jsonc import Key
from waypost.client.hosts.settings_file import SettingsFile
from waypost.contract.host_setup import HostName

_SERVER_SECTIONS = ("mcpServers", "mcp_servers", "mcp", "servers")
_LISTED = {("enabledMcpjsonServers",): "waypost", ("permissions", "allow"): "mcp__waypost"}

Place = tuple[Key, ...]


def our_hooks(file: SettingsFile, host: HostName, event: str | None = None) -> dict[Place, OurHook]:
    """By their places, for one event or for all."""
    places: list[Place] = []
    for name in [event] if event else file.get("hooks", expect=dict) or {}:
        # Gemini CLI also keeps switches and lists of names here.
        entries = file.get("hooks", name, expect=list if event else object)
        for at, entry in enumerate(entries if isinstance(entries, list) else []):
            if isinstance(entry, dict):
                # Cursor and VS Code list their hooks directly; the others list groups of them.
                group = file.get("hooks", name, at, "hooks", expect=list) or []
                places += [("hooks", name, at), *(("hooks", name, at, "hooks", inner) for inner in range(len(group)))]
    return {place: hook for place in places if (hook := OurHook.parse(host, file.get(*place, "command")))}


def our_bridges(file: SettingsFile) -> dict[Place, list[str]]:
    """The command of each, word by word."""
    bridges: dict[Place, list[str]] = {}
    for section in _SERVER_SECTIONS:
        if command := file.get(section, "waypost", "command"):
            arguments = file.get(section, "waypost", "args", expect=list) or []
            words = list(map(str, command if isinstance(command, list) else [command, *arguments]))
            if words[1:2] == ["mcp"]:
                bridges[section, "waypost"] = words
    return bridges


def named_profiles(file: SettingsFile, host: HostName) -> set[str]:
    """Entries of 0.1.0 name their agent."""
    names = [hook.profile for hook in our_hooks(file, host).values()]
    return set(filter(None, [*names, *map(named_profile, our_bridges(file).values())]))


def remove_entries(file: SettingsFile, host: HostName, *, keep_hooks: bool) -> None:
    places = list(our_bridges(file))
    if not keep_hooks:
        places += our_hooks(file, host)
        for path, ours in _LISTED.items():
            places += [(*path, at) for at, value in enumerate(file.get(*path, expect=list) or []) if value == ours]
    remove_places(file, places)
    if places and host == "cursor" and file.get().keys() == {"version"}:
        file.remove("version")


def remove_places(file: SettingsFile, places: list[Place]) -> None:
    # The last first, so that the others keep their places in a list.
    for place in reversed(places):
        is_alone_in_group = place[-2:] == ("hooks", 0) and len(file.get(*place[:-1])) == 1
        file.remove(*(place[:-2] if is_alone_in_group else place))
