from collections import Counter

from sqlalchemy import Text

from waypost.core.privacy import columns
from waypost.store.tables import metadata
from waypost.store.tables.base import CUSTOM_PREFIX
from waypost.store.tables.secrets import SecretText

TEXT_COLUMNS = {
    (table.name, column.name)
    for table in metadata.tables.values()
    for column in table.columns
    if isinstance(column.type, Text | SecretText) and not table.name.startswith(CUSTOM_PREFIX)
}
DECLARED = Counter(
    [(table, name) for table, content in columns.CONTENT.items() for name in content]
    + [
        (table, name)
        for kind in (columns.QUOTES, columns.SETTINGS, columns.PLAIN)
        for table, names in kind.items()
        for name in names.split()
    ]
)


def test_every_text_column_is_classified():
    left_out = {column for column in TEXT_COLUMNS - set(DECLARED) if not column[1].endswith(columns.PLAIN_ENDINGS)}
    assert not left_out, "Say in waypost/core/privacy/columns.py what these hold"


def test_what_is_classified_is_a_text_column_and_is_classified_once():
    assert [column for column, count in DECLARED.items() if count > 1 or column not in TEXT_COLUMNS] == []


def test_what_erasing_leaves_fits_its_column():
    for table in columns.CONTENT:
        for name, blank in columns.blanks(table).items():
            assert blank is not None or metadata.tables[table].c[name].nullable, (table, name)
