"""The limits that `describe` reports, and the smaller bounds on single fields."""

MAX_JSON_BYTES = 1 << 20
MAX_JSON_DEPTH = 64
# The members of all lists and objects, at any depth.
MAX_JSON_VALUES = 25_000
# A2A's messages pass through protobuf, which takes several times as long for each.
MAX_A2A_JSON_VALUES = 5000
# At its top level, where each one is indexed for search.
MAX_METADATA_KEYS = 4096
MAX_BODY_BYTES = 256 << 10
MAX_SUBJECT_BYTES = 1024
MAX_BLOB_BYTES = 256 << 20
MAX_MESSAGE_ATTACHMENTS = 16
MAX_RECIPIENTS = 64
MAX_OPTIONS = 20
MAX_PAGE_SIZE = 100
MAX_ACK_ITEMS = 100
# Any list with no limit of its own.
MAX_LIST_ITEMS = 1000
MAX_LABEL_BYTES = 256
MAX_URL_BYTES = 8192
# A search walks a word's index entries again each time that a phrase repeats it.
MAX_QUERY_WORD_REPEATS = 16
# A query with more unquoted words than this matches each only as it is typed.
MAX_QUERY_WIDENED_WORDS = 16
# How much is searched: of each file or note, and of one message's attachments together.
MAX_SEARCHED_FILE_BYTES = 256 << 10
MAX_SEARCHED_ATTACHMENT_BYTES = 512 << 10
# Of one memory publication: the searched text of the items whose file an earlier item has too.
MAX_REPEATED_NOTE_BYTES = 256 << 20
MAX_WAIT_SECONDS = 50
MAX_INLINE_MEMORY_CHANGES = 500
MAX_MANIFEST_MEMORY_CHANGES = 100_000
MAX_MANIFEST_BYTES = 64 << 20
MAX_MANIFEST_VALUES = 2_000_000
MAX_MANIFEST_ITEM_BYTES = 4 << 20
# Of the notes that one publication changes a part of, together.
MAX_EDITED_BYTES = 4 << 20
MAX_COLLECTION_ITEMS = 100_000
MAX_PATH_BYTES = 1024
MAX_DUE_SECONDS = 10 * 365 * 86400
MAX_GROUPS = 100
# Of one message, with each group counted as its members. A task that one member claims has no such limit.
MAX_GROUP_RECIPIENTS = 1000
# The different sets of named recipients that a Space's tasks have gone to with `assign: "any"`.
MAX_POOLS = 200
MAX_DEPENDENCIES = 100
# Of one send: its obligations, times those that each of them waits for.
MAX_DEPENDENCY_PAIRS = 1000
MAX_NOTE_BYTES = 4096
MAX_LEASE_SECONDS = 86400
DEFAULT_LEASE_SECONDS = 1800
MAX_LAPSES = 3
OFFER_SECONDS = 60
# A permission request is withdrawn when its asker has not renewed it for this long.
PERMISSION_LEASE_SECONDS = 30
MAX_INPUT_FIELDS = 300
MAX_SHOWN_INPUT_CHARACTERS = 30_000
# In one call, and that one Actor holds.
MAX_RESERVED_PATHS = 200
MAX_RESERVATIONS = 1000
MAX_PATH_DEPTH = 64
MAX_PRIVACY_RULES = 32
INVITATION_SECONDS = 86400
MAX_INVITATION_SECONDS = 365 * 86400
MAX_INVITATION_USES = 1000
# The handles that one link's peer has ever shared.
MAX_OUTSIDERS = 2000

# With the request's address.
MAX_HEADER_BYTES = 64 << 10
MAX_HEADER_LINES = 200
# The body of a call that needs no token: signing in, joining, and OAuth.
MAX_FORM_BYTES = 16 << 10
MAX_SILENT_SECONDS = 30
MAX_CONNECTIONS = 10_000
MAX_SIGNED_OUT_SOCKETS = 64
# At once, for each token.
MAX_OPEN_REQUESTS = 512
MAX_OPEN_WAITS = 128
MAX_OPEN_TRANSFERS = 128

DEFAULT_PAGE_SIZE = 50
TEXT_PART_CHARACTERS = 8000


def file_size(size: float) -> str:
    """For people to read, in commands and pages alike, in the units of the limits above."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.0f} {unit}" if unit == "B" or size >= 100 else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"
