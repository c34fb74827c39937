"""The SQL that SQLite is given, where it differs from what SQLAlchemy would write.

An expression sees a packed column's text, so `LIKE`, a function or a join with a plain column means what it says.
The `unpack` option, which SQLAlchemy passes down to an expression's parts, says that the text is wanted.
"""

from typing import Any

from sqlalchemy import BinaryExpression, BindParameter, Column, ColumnElement, Dialect, Function, ScalarSelect
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler
from sqlalchemy.sql import operators

from waypost.store.sqlite.packing import Packed, PackedId, PackedText

_COMPARISONS = (operators.eq, operators.ne, operators.lt, operators.le, operators.gt, operators.ge)


def holds(element: ColumnElement[Any], kind: type[Packed], dialect: Dialect) -> bool:
    """Whether it is a column or a parameter whose value is packed in this way."""
    return isinstance(element, (Column, BindParameter)) and isinstance(element.type.dialect_impl(dialect), kind)


class Compiler(SQLiteCompiler):
    def get_from_hint_text(self, table: Any, text: str | None) -> str | None:
        """Lets `with_hint` say INDEXED BY, which SQLAlchemy leaves out on SQLite."""
        return text

    def _unpacked(self, element: Any, sql: str, options: dict[str, Any]) -> str:
        return f"unpacked({sql})" if options.get("unpack") and holds(element, Packed, self.dialect) else sql

    def visit_column(self, column: Any, *others: Any, **options: Any) -> str:
        return self._unpacked(column, super().visit_column(column, *others, **options), options)

    def visit_bindparam(self, bindparam: Any, *others: Any, **options: Any) -> str:
        return self._unpacked(bindparam, super().visit_bindparam(bindparam, *others, **options), options)

    def visit_binary(self, binary: Any, *others: Any, **options: Any) -> str:
        left, right = binary.left, binary.right
        if isinstance(right, BindParameter) and right.expanding and holds(right, Packed, self.dialect):
            # A function can't unpack each value of an `IN` list, so the other side is packed as they are.
            if not holds(left, Packed, self.dialect):
                kind: Any = right.type.dialect_impl(self.dialect)
                binary = BinaryExpression(Function(kind.pack.__name__, left), right, binary.operator)
            return super().visit_binary(binary, *others, **options | {"unpack": False})
        if isinstance(right, ScalarSelect) and binary.operator is operators.eq and holds(left, PackedId, self.dialect):
            # So that an index of the column serves for what the subquery finds, too.
            binary = BinaryExpression(left, Function("packed_id", right), operators.eq)
            return super().visit_binary(binary, *others, **options | {"unpack": False})
        # Two packed ids are compared as they are, which lets SQLite use an index.
        are_ids = holds(left, PackedId, self.dialect) and holds(right, PackedId, self.dialect)
        unpack = not (are_ids and binary.operator in _COMPARISONS)
        return super().visit_binary(binary, *others, **options | {"unpack": unpack})

    def visit_function(self, func: Any, *others: Any, **options: Any) -> str:
        return super().visit_function(func, *others, **options | {"unpack": True})

    def visit_case(self, clause: Any, **options: Any) -> str:
        return super().visit_case(clause, **options | {"unpack": True})

    def visit_cast(self, cast: Any, **options: Any) -> str:
        return super().visit_cast(cast, **options | {"unpack": True})

    def visit_alias(self, alias: Any, *others: Any, **options: Any) -> str:
        """A subquery in FROM gives its columns packed, as a table does."""
        return super().visit_alias(alias, *others, **options | {"unpack": False})

    def visit_octet_length_func(self, func: Any, **options: Any) -> str:
        """It is asked in order to decide how much to read, so it must not cost what reading does."""
        [text] = func.clauses
        if not (isinstance(text, Column) and holds(text, PackedText, self.dialect)):
            return f"octet_length{self.function_argspec(func, **options)}"
        name = self.process(text, **options | {"unpack": False})
        return f"iif(typeof({name}) = 'blob', unpacked_length({name}), octet_length({name}))"
