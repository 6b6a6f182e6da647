"""What a recording, a LeRobot dataset or a DeepLabCut project holds, for `srl inspect`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from srl_common import images
from srl_data.sources.bags import Bag
from srl_data.sources.base import UnknownRate
from srl_data.sources.deeplabcut import LabelledPictures, is_deeplabcut
from srl_data.sources.lerobot.folder import LeRobotFolder, is_lerobot
from srl_data.sources.pictures import PictureFolder, read_picture
from srl_data.sources.recordings import IMAGE_KINDS, BagRecording, is_bag
from srl_data.sources.stamps import log_lags_s
from srl_data.sources.videos import Video, usual_rate_hz


def describe_source(path: Path) -> dict[str, Any]:
    if is_lerobot(path):
        return _describe_lerobot(LeRobotFolder(path))
    if is_deeplabcut(path):
        labelled = LabelledPictures(path)
        return {'kind': 'deeplabcut', 'episodes': len(labelled.files), 'names': labelled.names}
    if is_bag(path):
        return _describe_bag(path)
    return _describe_pictures(PictureFolder(path)) if path.is_dir() else _describe_video(path)


def _describe_lerobot(folder: LeRobotFolder) -> dict[str, Any]:
    features: dict[str, dict[str, Any]] = {}
    for key, feature in folder.features.items():
        facts: dict[str, Any] = {'type': feature.dtype, 'shape': list(feature.shape)}
        features[key] = facts
        if feature.is_numeric:
            facts['names'] = feature.element_names
        elif feature.is_depth:
            facts['unusable'] = 'a depth image, not a picture'
        elif feature.dtype == 'video':
            clips = [episode.clips.get(key) for episode in folder.episodes]
            facts['episodes_without_video'] = sum(not (c and c.path.is_file()) for c in clips)
    return {
        'kind': 'lerobot',
        'version': folder.info.codebase_version,
        'robot': folder.info.robot_type,
        'episodes': len(folder.episodes),
        'frames': sum(episode.length for episode in folder.episodes),
        'rate_hz': folder.info.fps,
        'features': features,
    }


def _describe_bag(path: Path) -> dict[str, Any]:
    with Bag(path) as bag:
        topics: dict[str, dict[str, Any]] = {
            name: {'type': topic.type, 'count': topic.messages}
            for name, topic in bag.topics.items()
        }
        for name, _, message in bag.first_messages(bag.of_kind(*IMAGE_KINDS), 1):
            topics[name] |= _describe_camera(bag, name, message)
        for name, lag_s in log_lags_s(bag, bag.topics).items():
            topics[name]['log_less_stamp_s'] = round(lag_s, 4) + 0.0
        return {'kind': 'bag', 'topics': topics, 'losses': bag.losses}


def _describe_camera(bag: Bag, topic: str, message: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {'encoding': images.encoding_of(message)}
    if images.lost_colour(message):
        facts['colour'] = 'lost in compression'
    if images.video_codec(message):
        frame = next(BagRecording(bag, topic).undecoded_frames(), None)
        if frame is None:
            return facts | {'unusable': 'no message can be decoded'}
        message = frame.image
    try:
        height, width = images.decode(message).shape[:2]
    except (images.BrokenFrame, images.UnusableCamera) as error:
        return facts | {'unusable': str(error)}
    return facts | {'width': width, 'height': height}


def _describe_pictures(folder: PictureFolder) -> dict[str, Any]:
    facts: dict[str, Any] = {'kind': 'pictures', 'frames': len(folder.files)}
    for file in folder.files:
        with suppress(images.BrokenFrame):
            height, width = images.decode(read_picture(file)).shape[:2]
            facts |= {'width': width, 'height': height}
            break
    else:
        facts['unusable'] = 'no picture can be decoded'
    try:
        stamps_s = folder.stamps_s
    except UnknownRate as error:
        return facts | {'duration_s': None, 'rate_hz': None, 'note': str(error)}
    return facts | {'duration_s': float(np.ptp(stamps_s)), 'rate_hz': usual_rate_hz(stamps_s)}


def _describe_video(path: Path) -> dict[str, Any]:
    video = Video(path)
    try:
        stamps_s = video.packet_stamps_s()
        duration_s = float(stamps_s.max(initial=0))
        timing: dict[str, Any] = {'duration_s': duration_s, 'rate_hz': usual_rate_hz(stamps_s)}
    except UnknownRate as error:
        # Any rate will do to count and measure the frames.
        video = Video(path, rate_hz=1)
        stamps_s = video.packet_stamps_s()
        timing = {'duration_s': None, 'rate_hz': None, 'note': str(error)}
    first = next(video.undecoded_frames(), None)
    size = {'width': first.image.width, 'height': first.image.height} if first else {}
    return {'kind': 'video', 'frames': len(stamps_s), **size, **timing, 'losses': video.losses}
