"""Gives each recording the key by which a dataset knows it, so that none is added twice.

A key starts as the recording's outline, which is all that format 1 stored. It grows only if a
different recording in the same dataset has that outline too.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from srl_common.errors import SrlError
from srl_data.dataset.store import Source

PREFIX = 'recording '
CONTENT = 'content'
# In the recipe of a source that comes in episodes: `LABELS-PICTURE` digests, by number.
EPISODES = 'episodes_by_number'


def source_of_episodes(kind: str, path: Path, digests: dict[str, str]) -> Source:
    """A source that comes in episodes is known by their digests, which are by number."""
    content = hashlib.sha256(' '.join(digests.values()).encode()).hexdigest()[:16]
    return Source(key=f'{kind} {content}', name=path.resolve().name, recipe={EPISODES: digests})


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


def refuse_shared_episodes(held: Sequence[Source], new: Sequence[Source]) -> None:
    """Raise if a `new` source has episodes of a held one, or of another new one."""
    known = list(held)
    for source in new:
        # A source with the same key is this one, to be resumed.
        for other in (other for other in known if other.key != source.key):
            if shared := _shared_episodes(source, other):
                listed = ','.join(shared[:10]) + ',...' * (len(shared) > 10)
                raise SrlError(
                    f'the dataset would hold episodes {listed} of {source.name} twice: '
                    'import only the others, with --episodes or --skip-episodes'
                )
        known.append(source)


def _shared_episodes(source: Source, other: Source) -> list[str]:
    """From one folder, the same labels with another picture are that episode's other camera.

    From two, they may be one motion in different scenes.
    """
    own, theirs = source.recipe.get(EPISODES, {}), other.recipe.get(EPISODES, {})
    digests, is_same_folder = set(theirs.values()), source.name == other.name
    return [
        number
        for number, digest in own.items()
        if digest in digests
        or (is_same_folder and digest.split('-')[0] == theirs.get(number, '').split('-')[0])
    ]


def _whole(source: Source) -> str:
    """Its key, without the stretch that was imported."""
    return source.key.partition(',')[0]


def _renamed(source: Source, whole: str) -> Source:
    return source.replace(key=whole + source.key.removeprefix(_whole(source)))
