"""Tables of text, laid out for a terminal or as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

# In HTML, the rows of a table past this many are folded away.
_OPEN_ROWS = 15


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns hold names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1


def as_text(summary: Sequence[str], tables: Sequence[Table]) -> str:
    return "\n\n".join(["\n".join(summary), *map(_text_table, tables)])


def _text_table(table: Table) -> str:
    rows = [[_on_one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [table.title]
    for row in rows:
        cells = [
            cell.ljust(width) if place < table.n_names else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  ".join(cells))
    return "\n".join(lines)


def _on_one_line(text: str) -> str:
    """A line break or a terminal's escape code in a class name would break the table."""
    return text if text.isprintable() else repr(text)


def as_html(summary: Sequence[str], tables: Sequence[Table]) -> str:
    parts = [f"<p>{escape(sentence)}</p>" for sentence in summary]
    for table in tables:
        parts.append(f"<h4>{escape(table.title)}</h4>")
        parts.append(_html_table(table, table.rows[:_OPEN_ROWS]))
        if folded := table.rows[_OPEN_ROWS:]:
            opener = f"<summary>{len(folded):,} more</summary>"
            parts.append(f"<details>{opener}{_html_table(table, folded)}</details>")
    # Without these classes, a notebook would typeset a name such as "$x$" as maths.
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *parts, "</div>"])


def _html_table(table: Table, rows: Sequence[Sequence[str]]) -> str:
    head = _html_row(table.header, "th", table.n_names)
    body = "\n".join(_html_row(row, "td", table.n_names) for row in rows)
    return f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def _html_row(row: Sequence[str], tag: str, n_names: int) -> str:
    cells = []
    for place, text in enumerate(row):
        side = "left" if place < n_names else "right"
        cells.append(f'<{tag} style="text-align:{side};padding:2px 8px">{escape(text)}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"
