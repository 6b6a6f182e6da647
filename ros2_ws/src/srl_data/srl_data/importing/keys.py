"""Gives each recording the key by which a dataset knows it, so that none is added twice.

A key starts as the recording's outline, which is all that format 1 stored. It grows only if a
different recording in the same dataset has that outline too.
"""

from collections.abc import Callable, Sequence

from srl_data.dataset.store import Source

PREFIX = 'recording '
CONTENT = 'content'


def settle_key(
    source: Source, known: Sequence[Source], has_frames_of: Callable[[Source], bool]
) -> Source:
    """`has_frames_of` decides for a known source that has no digest of its content."""
    content = source.recipe.get(CONTENT)
    if content is None:
        return source
    alike = [other for other in known if _whole(other) == _whole(source)]
    for other in known:
        if other.recipe.get(CONTENT) == content:
            return _renamed(source, _whole(other))
    if any(CONTENT not in other.recipe and has_frames_of(other) for other in alike):
        recipe = {key: value for key, value in source.recipe.items() if key != CONTENT}
        return source.replace(recipe=recipe)
    return _renamed(source, PREFIX + content) if alike else source


def _whole(source: Source) -> str:
    """Its key, without the stretch that was imported."""
    return source.key.partition(',')[0]


def _renamed(source: Source, whole: str) -> Source:
    return source.replace(key=whole + source.key.removeprefix(_whole(source)))
