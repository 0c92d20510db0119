"""The releases of many workloads, as a table, CSV and JSON. The last two are written a row at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

from rich.text import Text

from release_observer.cli.views.report import text_cell
from release_observer.cli.views.terminal import Part, columns, fitted, line, phase_style, write
from release_observer.client.fleet.audit import COLUMNS
from release_observer.client.session import words
from release_observer.documents import Json
from release_observer.history.wording import short_image


def write_csv(rows: Iterable[Json]) -> None:
    for cells in chain([COLUMNS], ([_cell(row[name]) for name in COLUMNS] for row in rows)):
        text = io.StringIO()
        # Quoted, or a spreadsheet that also splits at semicolons would find a formula inside a name.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        write(text.getvalue())


def write_json(rows: Iterable[Json]) -> None:
    write('{"releases": [')
    for position, row in enumerate(rows):
        # A CI system obeys ##[ anywhere in its log.
        write("," * bool(position) + "\n  " + json.dumps(row).replace("#", "\\u0023"))
    write("\n]}\n")


def table_lines(rows: Iterable[Json], *, namespaces: bool, wide: bool) -> Iterator[Text]:
    table = [_table_row(row, namespaces=namespaces, wide=wide) for row in rows]
    if not table:
        yield line("No such release is on record.")
    elif wide:
        yield from columns([[(heading, "bold") for heading in table[0]], *(list(row.values()) for row in table)])
    else:
        least = [("IMAGE", 10), *[("NAMESPACE", 9)] * namespaces, ("WORKLOAD", 14)]
        yield from fitted(list(table[0]), [list(row.values()) for row in table], least)


def _table_row(row: Json, *, namespaces: bool, wide: bool) -> dict[str, Part]:
    image = row["images"][0]["image"] if row["images"] else "-"
    fate = "RolledBack" if row["rolledBack"] else "Regressed" if row["regressed"] else None
    cells: dict[str, Part] = {
        "STARTED": words.moment(datetime.fromisoformat(row["startTime"])),
        **({"NAMESPACE": row["namespace"]} if namespaces else {}),
        "WORKLOAD": f"{row['kind'].lower()}/{row['workload']}",
        "VERDICT": (fate, "bold red") if fate else (row["phase"] or "Unanswered", phase_style(row["phase"])),
        "IMAGE": image if wide else short_image(image),
    }
    return cells | {name.upper(): row[name] or "-" for name in ("record", "owner", "commit") if wide}


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(f"{image['container']}={image['image']}" for image in value)
    if isinstance(value, bool):
        return str(value).lower()
    return text_cell(value) if isinstance(value, str) else value
