"""A send's stored answer in about 45 bytes instead of 470.

Its id and time are in its submission's row already, and most of the rest is the same for every send. Each such piece
becomes one control character, which JSON never holds unescaped. An answer that was stored whole expands to itself.
"""

_ID, _TIME = "\x01", "\x02"
# These are on users' disks: add to the end, but never change or remove one.
_PHRASES = (
    f'{{"submission_state":"committed","resource_id":"msg_{_ID}","message_id":"msg_{_ID}","thread_id":"thr_',
    f'","committed_at":"{_TIME}","delivered":false,"honest_note":"',
    "Stored. Nobody has collected or read it yet.",
    " To wait for the answer, call waypost_commitments (POST /v0/obligations/list) with "
    f'{{\\"message_id\\": \\"msg_{_ID}\\", \\"wait_seconds\\": ',
    f'{{"obligation_id":"obl_{_ID}_',
    '","recipient_id":"act_',
    '","state":"DELIVERY_PENDING"',
    ',"status":"closed","last_read_at":',
    ',"status":"open","last_read_at":',
    '","obligations":[',
    "Stored. Nobody has claimed it yet.",
    '","brief_note":"',
)
_CODES = [(phrase, chr(place)) for place, phrase in enumerate(_PHRASES, start=0x0E)]


def _pieces(submission_id: str, created_at: str) -> list[tuple[str, str]]:
    return [(submission_id.removeprefix("sub_"), _ID), (created_at, _TIME), *_CODES]


def abbreviated(answer: str, submission_id: str, created_at: str) -> str:
    for piece, code in _pieces(submission_id, created_at):
        answer = answer.replace(piece, code)
    return answer


def expanded(answer: str, submission_id: str, created_at: str) -> str:
    for piece, code in reversed(_pieces(submission_id, created_at)):
        answer = answer.replace(code, piece)
    return answer
