import json
import os
import random
import unicodedata
from pathlib import Path

import pytest

FILES = {
    "笔记/会议 记录 (最终).md": "\ufeff第一行\r\n第二行\r\n".encode(),
    "with space.txt": b"no last newline",
    "deep/er/data.bin": bytes(range(256)) * 400,
    "empty": b"",
}


def write(folder, files):
    for path, content in files.items():
        (Path(folder) / path).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / path).write_bytes(content)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.startswith(".waypost-"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def memory(owner_cli, waypost):
    """Runs `waypost memory …` as an agent with one Collection."""
    owner_cli("agent", "add", "keeper", "--memory")

    def run(*words, status=0):
        done = waypost("memory", *words, "--json", status=status)
        return json.loads(done.out) if done.out else done.err

    return run


@pytest.fixture
def synced(memory):
    """The folders `here` and `there`, both at revision 1."""
    write("here", FILES)
    memory("push", "here")
    memory("pull", "there")


def test_push_then_pull_elsewhere_gives_the_same_folder(synced):
    assert contents("there") == FILES


def test_a_second_push_changes_nothing(memory, synced):
    for folder in ("here", "there"):
        pushed = memory("push", folder)
        assert (pushed["changed"], pushed["revision"], pushed["written"]) == (False, 1, [])


def test_a_stale_push_is_a_conflict_and_a_pull_keeps_both_edits(memory, synced):
    write("here", {"with space.txt": b"edited here"})
    write("there", {"empty": b"edited there"})
    assert memory("push", "here")["written"] == ["with space.txt"]
    assert "REVISION_CONFLICT" in memory("push", "there", status=1)
    memory("pull", "there")
    memory("push", "there")
    memory("pull", "here")
    assert contents("here") == contents("there") == FILES | {"with space.txt": b"edited here", "empty": b"edited there"}


def test_a_file_edited_on_both_sides_is_kept_twice_until_someone_merges(memory, synced):
    write("here", {"empty": b"ours"})
    write("there", {"empty": b"theirs"})
    memory("push", "there")
    for _ in range(2):
        assert memory("pull", "here", status=1)["conflicts"] == ["empty.revision-2"]
    assert contents("here") == FILES | {"empty": b"ours", "empty.revision-2": b"theirs"}
    assert "not settled" in memory("push", "here", status=1)
    Path("here/empty.revision-2").unlink()
    assert memory("push", "here")["written"] == ["empty"]


def test_a_folder_that_never_synced_overwrites_nothing_either_way(memory, synced):
    write("new", {"empty": b"mine"})
    assert "Pull first" in memory("push", "new", "--delete", status=1)
    memory("pull", "new", status=1)
    assert contents("new") == FILES | {"empty": b"mine", "empty.revision-1": b""}


def test_only_push_with_delete_deletes_and_it_spares_an_edit_elsewhere(memory, synced):
    Path("here/empty").unlink()
    Path("here/deep/er/data.bin").unlink()
    assert memory("push", "here")["changed"] is False
    assert memory("pull", "here")["missing"] == ["deep/er/data.bin", "empty"]
    memory("push", "here", "--delete")
    write("there", {"empty": b"edited"})
    pulled = memory("pull", "there")
    assert (pulled["deleted"], pulled["kept"]) == (["deep/er/data.bin"], ["empty"])
    assert not Path("there/deep").exists()
    assert memory("push", "there")["written"] == ["empty"]


def test_restore_brings_back_what_was_deleted_here(memory, synced):
    Path("here/with space.txt").unlink()
    memory("pull", "here", "--restore")
    assert contents("here") == FILES


def test_hidden_files_and_links_travel_only_when_named(memory):
    write(".", {"secret": b"outside", "here/a": b"a", "here/.env": b"env", "here/.git/config": b"git"})
    Path("here/link").symlink_to("../secret")
    pushed = memory("push", "here")
    assert (pushed["written"], pushed["skipped"]) == (["a"], [".env", ".git", "link"])
    assert memory("push", "here", "--include", "here/.env", "link")["written"] == [".env", "link"]

    assert memory("pull", "there")["skipped"] == [".env"]
    assert memory("push", "there", "--delete")["changed"] is False
    write("there", {".env": b"another"})
    assert "never pulled" in memory("push", "there", "--include", ".env", status=1)
    Path("there/.env").unlink()
    memory("pull", "there", "--include", ".env")
    assert contents("there") == {"a": b"a", ".env": b"env", "link": b"outside"}


def test_a_pull_never_writes_through_a_link(memory, synced):
    for folder in ("outside", "new"):
        Path(folder).mkdir()
    Path("new/deep").symlink_to("../outside")
    assert memory("pull", "new")["skipped"] == ["deep/er/data.bin"]
    assert contents("outside") == {}


def test_an_item_with_no_place_in_the_folder_is_reported_and_not_taken_for_deleted(memory, synced):
    write("new", {"deep": b"a file where a folder belongs", "empty/inner": b"and the reverse"})
    assert set(memory("pull", "new", status=1)["unwritable"]) == {"deep/er/data.bin", "empty"}
    assert memory("push", "new", "--delete")["deleted"] == []


def test_files_that_cannot_be_saved_are_all_named_and_the_rest_is_saved(memory, waypost):
    colons = [f"standup 2026-03-{day:02}T09:30.md" for day in range(1, 26)]
    write("here", dict.fromkeys(["fine.md", *colons, "a\\b", os.fsdecode(b"caf\xe9.md"), "é", "e\u0301", "huge"], b"x"))
    os.truncate("here/huge", 257 << 20)
    pushed = memory("push", "here", status=1)
    assert (sorted(pushed["written"]), pushed["revision"]) == (["fine.md", "é"], 1)
    assert pushed["left_out"].keys() == {*colons, "a\\b", "caf\\xe9.md", "é", "huge"}
    said = waypost("memory", "push", "here", status=1).err
    assert all(f"Left out {name}: its path has a colon" in said for name in colons)


def test_what_systems_and_editors_leave_behind_is_skipped(memory):
    litter = [".DS_Store", "._a.md", "Icon\r", "Thumbs.db", "Desktop.ini", "~$plan.docx", "a.md:Zone.Identifier"]
    litter += [".a.md.swp", "a.md.swp", "a.md~", "#a.md#", "a.md___jb_tmp___"]
    write("here", dict.fromkeys(["a.md", "#1 idea.md", "__MACOSX/a.md", *litter], b"x"))
    pushed = memory("push", "here")
    assert (pushed["written"], set(pushed["skipped"])) == (["#1 idea.md", "a.md"], {"__MACOSX", *litter})
    assert memory("push", "here", "--include", "a.md~")["written"] == ["a.md~"]


def test_a_name_is_the_same_note_however_its_accents_are_stored(memory):
    def decomposed(path):
        return unicodedata.normalize("NFD", path)

    write("mac", {decomposed("Café/résumé.md"): b"1"})
    assert memory("push", "mac")["written"] == ["Café/résumé.md"]
    memory("pull", "linux")
    write("linux", {"Café/résumé.md": b"2", "Café/new/menu.md": b"3"})
    memory("push", "linux")
    memory("pull", "mac")
    assert contents("mac") == {decomposed("Café/résumé.md"): b"2", decomposed("Café/new/menu.md"): b"3"}
    assert memory("push", "mac", "--delete")["changed"] is False
    Path("linux/Café/résumé.md").unlink()
    memory("push", "linux", "--delete")
    assert memory("pull", "mac")["deleted"] == ["Café/résumé.md"]


def test_a_file_renamed_only_in_case_is_the_same_note(memory, synced):
    Path("here/with space.txt").rename("here/With Space.txt")
    assert memory("push", "here")["missing"] == []
    assert [item["change"] for item in memory("diff", 1, 2)["items"]] == ["modified"]
    memory("pull", "there")
    assert contents("there") == contents("here")


def test_notes_that_differ_only_in_case_never_overwrite_each_other(memory, monkeypatch):
    both = {"Makefile": b"1", "makefile": b"2"}
    write("here", both)
    memory("push", "here")
    memory("pull", "linux")
    assert contents("linux") == both

    def exists_in_any_case(path):
        return Path(path).name.lower() in [each.name.lower() for each in Path(path).parent.iterdir()]

    monkeypatch.setattr(os.path, "lexists", exists_in_any_case)
    for _ in range(2):
        [refused] = memory("pull", "mac", status=1)["unwritable"]
        assert contents("mac") == {path: content for path, content in both.items() if path != refused}
    assert memory("push", "mac", "--delete")["changed"] is False


def test_a_file_that_cannot_be_read_is_left_out_and_not_taken_for_deleted(memory, synced, monkeypatch):
    def refusing(call):
        def refuse(path, *more, **options):
            if Path(path).name in ("deep", "empty"):
                raise PermissionError(13, "Permission denied")
            return call(path, *more, **options)

        return refuse

    write("here", {"new": b"x"})
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(Path, "open", refusing(Path.open))
    pushed = memory("push", "here", "--delete", status=1)
    assert (pushed["written"], pushed["deleted"], list(pushed["left_out"])) == (["new"], [], ["deep", "empty"])
    assert "deep can't be read" in memory("pull", "here", status=1)


def test_more_files_than_one_request_holds_are_still_one_revision(memory):
    files = FILES | {f"notes/{number}.md": b"same" for number in range(515)} | {"utf-16": "text".encode("utf-16")}
    write("here", files)
    assert memory("push", "here")["revision"] == 1
    memory("pull", "there")
    assert contents("there") == files
    [revision] = memory("log")["items"]
    assert (revision["active_items"], revision["changes"]) == (520, {"added": 520})
    assert revision["author"] == "keeper"


def test_diff_shows_the_changed_lines(memory, synced, waypost):
    write("here", {"with space.txt": b"no last newline\nand more\n"})
    memory("push", "here")
    assert (
        "modified: with space.txt\n@@ -1 +1,2 @@\n no last newline\n+and more\n"
        in waypost("memory", "diff", "1", "2").out
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_edits_pushes_and_pulls_loses_an_edit(memory, waypost, seed):
    """Each edit appends a line of its own, and a conflict is merged as a person would."""
    chance, lines = random.Random(seed), set()

    def pull_and_merge(folder):
        pulled = json.loads(waypost("memory", "pull", folder, "--json", status=None).out)
        for copy in (Path(folder, name) for name in pulled["conflicts"]):
            copy.with_suffix("").write_text(copy.with_suffix("").read_text() + copy.read_text())
            copy.unlink()

    for folder in ("here", "there"):
        pull_and_merge(folder)
    for step in range(30):
        folder, action = chance.choice(["here", "there"]), chance.choice(["edit", "edit", "push", "pull"])
        if action == "edit":
            with Path(folder, chance.choice("abc")).open("a") as file:
                file.write(f"{step}\n")
            lines.add(str(step))
        elif action == "push":
            waypost("memory", "push", folder, "--delete", status=None)
        else:
            pull_and_merge(folder)
    for folder in ("here", "there", "here"):
        pull_and_merge(folder)
        memory("push", folder)
    assert contents("here") == contents("there")
    assert set(b"".join(contents("here").values()).decode().split()) == lines


def test_an_erased_item_is_named_and_holds_up_no_other(memory, synced, owner_cli):
    [secret] = [item["after"] for item in memory("diff", 0, 1)["items"] if item["after"]["path"] == "with space.txt"]
    owner_cli("erase", secret["blob_id"], "--reason", "It held a key.", "--yes")
    assert memory("pull", "fresh")["erased"] == ["with space.txt"]
    assert contents("fresh").keys() == FILES.keys() - {"with space.txt"}
    write("fresh", {"with space.txt": b"without the key"})
    assert memory("push", "fresh")["written"] == ["with space.txt"]


def test_a_path_that_was_erased_is_not_pushed_back(memory, synced, owner_cli):
    [item] = [item["after"] for item in memory("diff", 0, 1)["items"] if item["after"]["path"] == "with space.txt"]
    owner_cli("erase", item["blob_id"], "--with-paths", "--reason", "Its name held a key.", "--yes")
    for options in ((), ("--delete",), ()):
        pushed = memory("push", "here", *options)
        assert (pushed["changed"], pushed["missing"], pushed["erased"]) == (False, [], ["with space.txt"])


def test_the_old_copy_of_an_erased_item_is_not_pushed_back(memory, synced, owner_cli):
    [item] = [item["after"] for item in memory("diff", 0, 1)["items"] if item["after"]["path"] == "deep/er/data.bin"]
    owner_cli("erase", item["blob_id"], "--reason", "It held a key.", "--yes")
    assert memory("push", "here")["written"] == []
    assert "Erased 0 messages and 1 file" in owner_cli("erase", item["blob_id"], "--reason", "Again.", "--yes").out


def test_a_collection_is_shared_by_name_pulled_by_a_member_and_taken_back(memory, synced, owner_cli):
    owner_cli("agent", "add", "reader", "--preset", "assistant", "--memory")
    owner_cli("agent", "add", "plain", "--preset", "assistant")
    owner_cli("group", "add", "crew", "reader", "plain")
    shared = owner_cli("collection", "share", "Keeper", "--with", "crew", "--write")
    assert shared.out == "keeper is shared with crew (write).\n"
    assert ("No token of plain has memory.read or memory.write" in shared.err, "reader" in shared.err) == (True, False)
    assert "crew (write)" in owner_cli("collection", "list").out
    memory("pull", "theirs", "--profile", "reader", "--collection", "keeper")
    assert contents("theirs") == FILES
    assert owner_cli("collection", "unshare", "keeper", "--with", "crew", "plain").out == "keeper is not shared.\n"
    assert "FORBIDDEN" in memory("pull", "theirs", "--profile", "reader", status=1)
