"""Search gives what a plain reading of the texts gives: on either engine, and before and after indexing."""

import asyncio
import random
import re
from contextlib import closing

import pytest
import Stemmer

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.search import until_indexed
from waypost.contract.operations import agent, owner
from waypost.core.mail import sharing
from waypost.core.search import catching_up, checking, common_words, indexing
from waypost.jobs import indexing as indexing_job
from waypost.maintenance.check import check
from waypost.service import Service
from waypost.settings import load_settings
from waypost.store.postgres import search as postgres_search
from waypost.store.sqlite import search as sqlite_search
from waypost.store.tables.mail import Message

WORDS = "the the the of of to to a plan plans planned planet use using user policy policies Größe GROSSE café cafe"
WORDS = [*WORDS.split(), "设", "备", "清", "deploy", "deployment", "v12", "v123", "it's", "100%"]
stem = Stemmer.Stemmer("english").stemWord


def plain(text):
    return re.findall(r"[a-z0-9]+|[设备清]", text.lower().translate(str.maketrans({"ö": "o", "ß": "ss", "é": "e"})))


def has(text, term):
    words, wanted = plain(text), plain(term)
    if term.startswith('"') or len(wanted) > 1:
        return any(words[at : at + len(wanted)] == wanted for at in range(len(words)))
    [word] = wanted
    return any(stem(each) == stem(word) or (len(word) >= 3 and each.startswith(word)) for each in words)


class Mailbox:
    """A server in this process, whose index follows only when it is told to."""

    def __init__(self, service):
        self.service, self.texts, self.chance = service, {}, random.Random(0)

    async def call(self, caller, operation, **fields):
        space = {"space_id": self.space_id} if operation.for_owner else {}
        return await self.service.call(caller, operation, operation.parse(fields | space))

    async def set_up(self):
        self.admin = await self.service.sign_ins.by_secret(self.service.store.folder.admin_secret())
        self.space_id = (
            (await self.service.call(self.admin, owner.LIST_SPACES, owner.LIST_SPACES.parse({}))).spaces[0].space_id
        )
        made = await self.call(self.admin, owner.CREATE_AGENT, display_name="writer", preset="teammate")
        self.writer = await self.service.authenticate(made.token)

    def prose(self, count):
        # A space would break a run of Chinese.
        return re.sub("(?<=[设备清]) (?=[设备清])", "", " ".join(self.chance.choices(WORDS, k=count)))

    async def send(self, count):
        texts = [self.prose(12) for _ in range(count)]
        fields = {"recipient_ids": ["owner"], "subject": ""}
        for text in texts:
            sent = await self.call(
                self.writer, agent.SEND, request_id=str(len(self.texts)), body={"text": text}, **fields
            )
            self.texts[sent.message_id] = text

    async def erase(self, message_id):
        await self.call(self.admin, owner.ERASE, message_id=message_id, reason="Test")
        self.texts[message_id] = ""

    def term(self):
        word = self.chance.choice(WORDS)
        return self.chance.choice([word, word, word[:3], f'"{self.prose(self.chance.randint(1, 4))}"'])

    async def compare(self, searches):
        hits = 0
        for _ in range(searches):
            terms = [self.term() for _ in range(self.chance.randint(1, 2))]
            expected = [each for each, text in reversed(self.texts.items()) if all(has(text, term) for term in terms)]
            found, cursor = [], None
            while True:
                page = await self.call(self.writer, agent.LIST_MAIL, query=" ".join(terms), limit=17, cursor=cursor)
                found += [item.message_id for item in page.items]
                if not (cursor := page.next_cursor):
                    break
            assert found == expected, terms
            hits += bool(found)
        assert searches / 2 < hits < searches


@pytest.fixture
def run(new_store, tmp_path, monkeypatch):
    monkeypatch.delattr(indexing_job, "run")
    monkeypatch.setattr(common_words, "STRETCH_BITS", 4)
    monkeypatch.setattr(common_words, "SAMPLE_DOCUMENTS", 10)
    # So that some starts are spelled out, and others not.
    monkeypatch.setattr(sqlite_search, "_MOST_SPELLED_OUT", 2)
    # So that the small store has blocks of keys, and documents with and without too many pairs.
    monkeypatch.setattr(sqlite_search, "_BLOCK_BITS", 2)
    monkeypatch.setattr(sqlite_search, "_FENCE_STEP", 3)
    monkeypatch.setattr(postgres_search, "_MOST_PAIRS", 10)
    # So that some matches are found by walking, some in the index, and some by both.
    monkeypatch.setattr(postgres_search, "_KEYS_IN_A_WALK", 6)
    monkeypatch.setattr(postgres_search, "_MOST_KEYS_FOR_A_MATCH", 5)
    settings = load_settings(data=tmp_path, send_limit_per_hour=0, database_url=new_store().get("database_url"))

    async def serving(story):
        service = Service(settings)
        async with service.running():
            mailbox = Mailbox(service)
            await mailbox.set_up()
            await story(mailbox)

    def run(story):
        asyncio.run(serving(story))
        assert check(settings).faults == []

    return run


@pytest.mark.both_engines
def test_random_mail_and_queries_get_the_answers_of_a_plain_reading(run):
    async def story(mailbox):
        await mailbox.send(70)
        await mailbox.compare(30)
        await catching_up.catch_up(mailbox.service.store, mailbox.space_id)
        await mailbox.send(10)
        for message_id in list(mailbox.texts)[5::35]:
            await mailbox.erase(message_id)
        await mailbox.compare(150)

    run(story)


@pytest.mark.both_engines
def test_a_batch_that_was_prepared_before_an_erasure_is_made_anew(run):
    async def story(mailbox):
        store = mailbox.service.store
        await mailbox.send(3)
        batch = await store.read(lambda tx: indexing.next_batch(tx, "mail", mailbox.writer.space_number))
        prepared = await store.read(lambda tx: indexing.prepare(tx, "mail", list(batch.sizes)))
        await mailbox.erase(next(iter(mailbox.texts)))
        for _ in ("by this server", "and by another"):
            await store.write(lambda tx: indexing.write(tx, batch, prepared), mailbox.space_id)

    run(story)


def test_the_batch_that_is_kept_while_writes_keep_coming_changes_no_answer(run, monkeypatch):
    monkeypatch.setattr(sqlite_search.SqliteIndex, "most_in_a_batch", 5)

    async def story(mailbox):
        store, kept = mailbox.service.store, {}

        async def waiting():
            return await store.read(lambda tx: indexing.next_batch(tx, "mail", mailbox.writer.space_number))

        for _ in range(15):
            await mailbox.send(mailbox.chance.randint(1, 9))
            if mailbox.chance.random() < 0.4:
                await mailbox.erase(
                    mailbox.chance.choice([each for each in mailbox.texts if mailbox.texts[each]][-12:])
                )
            kept = await catching_up.catch_up(store, mailbox.space_id, kept, keeps_last=True)
            assert await waiting() == (kept["mail"].batch if kept else None)
        await mailbox.send(2)
        kept = await catching_up.catch_up(store, mailbox.space_id, kept, keeps_last=True)
        assert list(kept) == ["mail"]
        await mailbox.compare(60)
        assert await catching_up.catch_up(store, mailbox.space_id, kept) == {}
        assert await waiting() is None

    run(story)


def test_a_document_leaves_the_index_without_a_merge_also_once_it_was_shared(run, tmp_path):
    def entries_with(connection, part):
        return connection.execute("SELECT count(*) FROM search_mail_data WHERE instr(block, ?)", (part,)).get

    async def story(mailbox):
        await mailbox.send(40)
        mailbox.prose = lambda _: "the of to zqsecretmarker"
        await mailbox.send(1)
        await catching_up.catch_up(mailbox.service.store, mailbox.space_id)

        def remove(tx):
            assert entries_with(tx.connection, b"secretmarker") == 1
            last = indexing.mark_of(tx, "mail", mailbox.writer.space_number).through
            sharing.share(tx, tx.one(Message, position=last), "act_reader")
            with indexing.around_change(tx, "mail", [last]):
                tx.connection.execute("UPDATE messages SET body = '' WHERE position = ?", (last,))
            assert list(checking.faults(tx, mailbox.service.store.blobs)) == []

        await mailbox.service.store.write(remove, mailbox.space_id)
        with closing(mailbox.service.store.engine.connect()) as connection:
            assert entries_with(connection, b"secretmarker") == 0

    run(story)


@pytest.mark.both_engines
def test_phrases_and_words_are_found_anywhere_in_a_long_body(server, alice, bob):
    filler = " ".join(f"w{number}" for number in range(30_000))
    alice.send("bob", subject="together", text=f"{filler} {'again ' * 300} again last words {'z' * 900}")
    alice.send("bob", subject="apart", text=f"{filler} words again, then last {'z' * 899}y {'x' * 40_000}")
    until_indexed(server)
    for query, subjects in {
        '"again last words"': ["together"],
        '"words last"': [],
        "words last": ["apart", "together"],
        '"w29998 w29999"': ["apart", "together"],
        '"w29999 w29998"': [],
        '"together w0"': [],
        "w29 xxx": ["apart"],
        "w30000": [],
        "z" * 899: ["apart", "together"],
        "z" * 900: ["together"],
        f'"{"z" * 899}"': [],
    }.items():
        assert bob.subjects(query=query) == subjects, query


@pytest.mark.both_engines
def test_erasing_leaves_no_word_of_a_file_or_note_in_the_index(start_server):
    server = start_server()
    owner, place = Owner(server), Place.of(server)
    alice = owner.add("alice", memory=True)
    words = ["quixotically", "vexillology", "zeppelinesque", "jabberwocking"]
    sent = alice.send(
        "owner", text=words[0], attachments=[{"filename": "a.txt", "text": f"{'filler ' * 2000}{words[1]}"}]
    )
    alice.publish(0, {f"{words[2]}/note.md": words[3], "other.md": "Kept"})
    until_indexed(server)
    assert all(place.holders_of(word[2:-3]) for word in words)

    owner.call("erase", message_id=sent.message_id, reason="Test")
    [note] = alice.memory(query=words[3]).items
    owner.call("erase", blob_id=note.blob_id, with_paths=True, reason="Test")
    for word in [*words, "alice"]:
        page = alice.mail(query=word)
        assert (page.items, "notes" in page, owner.inspect("blobs", query=word)) == ([], False, [])
    assert [place.holders_of(word[2:-3]) for word in words] == [[]] * len(words)
    assert len(alice.memory(query="kept").items) == 1
    place.succeeds("check")


def test_the_index_catches_up_after_a_burst_that_nothing_follows(start_server):
    server = start_server()
    alice = Owner(server).add("alice")
    for number in range(6):
        alice.send("owner", text=f"word{number} " * 40_000)
    until_indexed(server)
    Place.of(server).succeeds("check")
