"""The files in which a project keeps each host's hooks, and which of them a host runs in a worktree."""

from contextlib import suppress
from pathlib import Path

from waypost.client.folders.checkouts import main_root_around, up_to_root
from waypost.contract.host_setup import HostName

PROJECT_HOOK_FILES: dict[HostName, str] = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "vscode": ".github/hooks/waypost.json",
}


def folders_with_hooks(host: HostName, folder: Path) -> list[Path]:
    """The folders whose hooks a host runs, when it is started in this one."""
    above, main_root = up_to_root(folder), main_root_around(folder)
    if host == "claude-code":
        # Its own, and those at the root of the repository's main checkout.
        return [folder, main_root or above[-1]]
    if host == "codex":
        # Each folder that has settings, but in a linked worktree the main checkout's folder of that name stands in.
        with_settings = [one for one in above if (one / ".codex").is_dir()]
        return [main_root / one.relative_to(above[-1]) if main_root else one for one in with_settings]
    return [folder]


def project_has_own_hook(host: HostName, folder: Path, program: str, option: str = "") -> bool:
    """An entry that a colleague committed runs another install, which is not here, and so doesn't count."""
    for one in folders_with_hooks(host, folder):
        with suppress(OSError, KeyError):
            for line in (one / PROJECT_HOOK_FILES[host]).read_text("utf-8", "replace").splitlines():
                # In the home folder, the project's file is the user's own.
                is_ours = f" hook {host} --" in line and option in line and " --global" not in line
                if is_ours and (" --profile " in line or _letters(program) in _letters(line)):
                    return True
    return False


def _letters(text: str) -> str:
    """Without the quoting that a shell and JSON add to a path."""
    return "".join(filter(str.isalnum, text))
