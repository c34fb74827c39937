import pytest

from tests.support.wire import bearer, http, refused

LETTER = b'{"subject": "S", "body": {"text": "B"}, "metadata": {"value": %s}}'


def nested(depth):
    return {"deeper": nested(depth - 1)} if depth > 1 else {}


def post(agent, content, path="/v0/messages"):
    return agent.request("POST", path, content=content)


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("priority", {"priority": "high"}),
        ("priority", {"priority": None}),
        ("body.html", {"body": {"text": "", "html": ""}}),
        ("body", {"body": None}),
        ("body.text", {"body": {"text": True}}),
        ("subject", {"subject": ["S"]}),
        ("subject", {"subject": "a\0b"}),
        ("metadata", {"metadata": {"deep": ["a\0b"]}}),
        ("metadata", {"metadata": {"a\0b": 1}}),
        ("metadata", {"metadata": [1]}),
        ("kind", {"kind": "urgent"}),
        ("recipient_ids", {"recipient_ids": [True]}),
        ("recipient_ids", {"recipient_ids": ["owner", ""]}),
        ("due_in_seconds", {"due_in_seconds": -1}),
        ("due_in_seconds", {"due_in_seconds": True}),
        ("due_in_seconds", {"due_in_seconds": "soon"}),
        ("due_in_seconds", {"due_in_seconds": 10**30}),
        ("thread_id", {"thread_id": "../a"}),
        ("content_type", {"attachments": [{"filename": "a", "text": "", "content_type": "a/b\r\nc: d"}]}),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_stored(owner, alice, field, fields):
    with refused("INVALID_ARGUMENT", field):
        alice.send(**fields)
    assert owner.inspect("submissions") == []


def test_a_null_optional_field_is_not_given(alice):
    optional = "recipient_ids kind thread_id in_reply_to source attachment_ids attachments metadata expect ack"
    assert alice.send(request_id="k", **dict.fromkeys(optional.split())) == alice.send(request_id="k")


def test_json_may_be_nested_64_deep(alice):
    assert alice.get(alice.send(metadata=nested(63))).metadata == nested(63)
    for depth in (64, 300):
        with refused("RESOURCE_LIMIT", "nesting"):
            alice.send(metadata=nested(depth))


def test_numbers_of_any_size_are_kept_or_refused_clearly(alice):
    numbers = {"large": -(10**400), "small": 5e-324, "edge": 2**53, "float": 1.7976931348623157e308}
    assert alice.get(alice.send(metadata=numbers)).metadata == numbers
    for operation, fields in [
        ("mail.list", {"wait_seconds": -1}),
        ("mail.list", {"wait_seconds": 10**400}),
        ("memory.read", {"collection_id": alice.collection_id, "revision": 2**63}),
    ]:
        with refused("INVALID_ARGUMENT"):
            alice.call(operation, **fields)


@pytest.mark.parametrize("transport", ["http"])
class TestOverHttp:
    @pytest.mark.parametrize(
        "content",
        [
            *(
                LETTER % value
                for value in (b'{"a": 1, "a": 2}', b"NaN", b"-Infinity", b"1e999", b'"\\udc00"', b'"\xff"')
            ),
            LETTER % (b"9" * 5000),
            LETTER % b"1" + b"{}",
            (LETTER % b"1").decode().encode("utf-16"),
            b"{",
            b"[]",
            b"null",
            b"subject=S",
        ],
        ids=lambda content: str(content[-16:]),
    )
    def test_what_is_not_strict_json_is_refused_in_the_envelope(self, alice, content):
        answer = post(alice, content)
        error = answer.json()["error"]
        assert (answer.status_code, answer.json()["ok"]) == (400, False)
        assert error == {"code": "INVALID_ARGUMENT", "message": error["message"], "retryable": False, "details": {}}
        assert alice.subjects(box="sent") == []

    def test_a_body_may_be_1_mib_and_no_more_however_it_is_sent(self, alice):
        full = LETTER % b"1" + b" " * ((1 << 20) - len(LETTER % b"1"))
        assert post(alice, full).status_code == 200
        assert [post(alice, content).status_code for content in (full + b" ", iter([full, b" "]))] == [413, 413]

    def test_an_empty_body_is_an_empty_object_and_a_bom_is_no_fault(self, alice):
        assert [post(alice, content, "/v0/mail").status_code for content in (b"", b"\xef\xbb\xbf{}\r\n")] == [200, 200]

    def test_every_answer_echoes_the_request_id_and_is_never_cached(self, alice):
        answers = [
            alice.request("POST", "/v0/messages", json={"request_id": "k", "subject": "S", "body": {"text": ""}}),
            alice.request("POST", "/v0/messages", json={"request_id": "k"}),
            alice.request("GET", "/v0/nothing"),
            alice.request("GET", "/v0/messages"),
            http.get(f"{alice.url}/v0/describe"),
        ]
        assert [answer.status_code for answer in answers] == [200, 400, 404, 404, 401]
        assert [answer.json()["request_id"][:4] for answer in answers] == ["k", "k", "req_", "req_", "req_"]
        assert {(a.headers["cache-control"], a.headers["x-content-type-options"]) for a in answers} == {
            ("no-store", "nosniff")
        }

    def test_a_path_id_may_be_repeated_in_the_body_if_it_agrees(self, alice):
        message_id = alice.send().message_id
        path = f"/v0/messages/{message_id}/open"
        statuses = [
            alice.request("POST", path, json={"message_id": each}).status_code for each in (message_id, "other")
        ]
        assert statuses == [200, 400]

    def test_a_token_is_taken_from_the_authorization_header_alone(self, alice):
        url = f"{alice.url}/v0/describe"
        assert http.get(url, headers={"authorization": f"bearer  {alice.token}"}).status_code == 200
        for headers in ({"authorization": alice.token}, bearer(alice.token[:-1]), {"authorization": b"Bearer \xff"}):
            assert http.get(url, headers=headers).status_code == 401
        assert http.get(url, params={"token": alice.token}).status_code == 401

    def test_health_and_openapi_are_public(self, alice):
        assert http.get(f"{alice.url}/health").json()["data"] == {"status": "ok", "api_version": "0.1"}
        assert "/v0/messages" in http.get(f"{alice.url}/openapi.json").json()["paths"]
