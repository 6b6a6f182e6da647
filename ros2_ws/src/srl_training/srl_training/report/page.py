"""Sections of text, tables and plots, written as one HTML file and as JSON."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from srl_common.files import atomic_write, write_json
from srl_training.plots import Plot

HTML, JSON = 'report.html', 'report.json'


@dataclass(frozen=True)
class Section:
    """`rows` make a table. `data` holds the numbers behind the plots, and goes only to the JSON.

    A `lead` is a sentence that stands out above the paragraphs.
    """

    title: str
    paragraphs: Sequence[str] = ()
    rows: Sequence[dict[str, Any]] = ()
    figures: Sequence[Plot] = ()
    data: Any = None
    lead: str = ''


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    environment.filters |= {'cell': cell, 'png': _png}
    with atomic_write(folder / HTML) as file:
        page = environment.get_template('page.html').render(title=title, sections=sections)
        file.write(page.encode())
    figures = {
        section.title: {
            'text': [*filter(None, [section.lead]), *section.paragraphs],
            'table': section.rows,
            'data': section.data,
        }
        for section in sections
    }
    write_json(folder / JSON, figures)


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return 'yes' if value else 'no'
    if isinstance(value, int | float):
        return (
            f'{value:,.0f}'
            if abs(value) >= 1000
            else f'{value:.4g}'
            if value >= 10
            else f'{value:.3g}'
        )
    return '–' if value is None else str(value)


def _png(plot: Plot) -> str:
    return f'data:image/png;base64,{base64.b64encode(plot._repr_png_()).decode()}'
