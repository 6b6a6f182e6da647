"""What a bag, video, dataset or model holds. Each kind imports only what it needs."""

from itertools import pairwise
from pathlib import Path
from typing import Any


def describe(path: Path) -> dict[str, Any]:
    from srl_data.dataset.store import MANIFEST
    from srl_encoder.model import CARD, ModelFolder

    if (path / CARD).is_file() or (str(path) == 'default' and not path.exists()):
        model = ModelFolder(path)
        model.verify()
        return {'kind': 'model'} | model.card.model_dump(
            mode='json', exclude={'sha256', 'looks', 'keypoint_columns'}
        )
    if (path / MANIFEST).is_file():
        from srl_data.dataset.dataset import Dataset

        return Dataset(path).summary()
    from srl_data.sources.recordings import is_bag

    return _describe_bag(path) if is_bag(path) else _describe_video(path)


def _describe_bag(path: Path) -> dict[str, Any]:
    from srl_data.sources.bags import Bag
    from srl_data.sources.recordings import IMAGE_KINDS

    with Bag(path) as bag:
        topics = {
            name: {'type': topic.type, 'count': topic.messages}
            for name, topic in bag.topics.items()
        }
        for name in bag.of_kind(*IMAGE_KINDS):
            for _, _, message in bag.messages([name]):
                topics[name] |= _describe_image(message)
                break
        return {'kind': 'bag', 'topics': topics, 'losses': bag.losses}


def _describe_image(message: Any) -> dict[str, Any]:
    from srl_common import images

    facts: dict[str, Any] = {'encoding': images.encoding_of(message)}
    try:
        height, width = images.decode(message).shape[:2]
    except (images.BrokenFrame, images.UnusableCamera) as error:
        return facts | {'unusable': str(error)}
    return facts | {'width': width, 'height': height}


def _describe_video(path: Path) -> dict[str, Any]:
    from srl_data.sources.recordings import Video

    video = Video(path)
    stamps_s = video.packet_stamps_s()
    first = next(video.shots(), None)
    size = {'width': first.image.width, 'height': first.image.height} if first else {}
    steps_s = sorted(later - earlier for earlier, later in pairwise(stamps_s))
    step_s = steps_s[len(steps_s) // 2] if steps_s else 0
    return {
        'kind': 'video',
        'frames': len(stamps_s),
        **size,
        'duration_s': stamps_s[-1] - stamps_s[0] if stamps_s else 0,
        'rate_hz': 1 / step_s if step_s else None,
    }
