"""Fills a dataset with episodes that can be rendered by number, in any order and on any machine."""

from collections.abc import Callable, Iterable
from functools import partial

from srl_common.parallel import run_jobs
from srl_data.dataset.episode import StoredEpisode
from srl_data.dataset.store import DatasetWriter, Source

Renderer = Callable[[range], Iterable[StoredEpisode]]


def render_pieces(
    writer: DatasetWriter, source: Source, render: Renderer, episodes: int, piece_episodes: int
) -> None:
    """Write the pieces that `source` still lacks, each in a job of its own."""
    parts = [range(episodes)[at : at + piece_episodes] for at in range(0, episodes, piece_episodes)]
    jobs = [
        partial(_write_piece, writer, source, piece, render, numbers)
        for piece, numbers in enumerate(parts)
        if not writer.has_piece(source, piece)
    ]
    run_jobs(jobs, f'Rendering {source.name}')
    writer.finish(source, len(parts))


def _write_piece(
    writer: DatasetWriter, source: Source, piece: int, render: Renderer, numbers: range
) -> None:
    writer.write_piece(source, piece, render(numbers))
