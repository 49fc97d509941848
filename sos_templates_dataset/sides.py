"""Which attribute each row of a table belongs to, and which side of it."""

import re

from sos_core.tables import Table, column_name

_ATTRIBUTE_AND_SIDE = re.compile(r"(.+?)_(non_?)?marginalised")


def attributes_and_sides(table: Table, default: str = "all") -> list[tuple[str | None, bool | None]]:
    """A table that gives sides and no attributes has the one attribute `default`."""
    attributes = table.labels("attribute")
    any_named = any(attributes)
    found: list[tuple[str | None, bool | None]] = []
    for row, attribute in zip(table.rows, attributes, strict=True):
        if row["marginalised"]:
            # A sheet's merged cells leave such gaps when it is saved as CSV.
            if any_named and not attribute:
                raise row.error("'attribute' is empty, though other rows have one. Fill it in on every row.")
            found.append((attribute or default, row.flag("marginalised")))
        # The multilingual SOS pairs give both in one cell, as in Religion_Non_Marginalized.
        elif both := _ATTRIBUTE_AND_SIDE.fullmatch(column_name(attribute)):
            found.append((both[1], not both[2]))
        else:
            found.append((attribute or None, None))
    return found
