"""Small LeRobot datasets, laid out as LeRobot writes them."""

import json

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.recordings import encode_video, moving_bar

FPS, LENGTH = 10, 12
FRONT, WRIST = 'observation.images.front', 'observation.images.wrist'
JOINTS = ['bar', 'episode', 'elbow', 'grip']
_CHUNK, _FILE = 'chunk-{episode_chunk:03d}', 'episode_{episode_index:06d}'
_SHARED = 'chunk-{chunk_index:03d}/file-{file_index:03d}'
PATHS = {
    'v2.1': (f'data/{_CHUNK}/{_FILE}.parquet', f'videos/{_CHUNK}/{{video_key}}/{_FILE}.mp4'),
    'v3.0': (f'data/{_SHARED}.parquet', f'videos/{{video_key}}/{_SHARED}.mp4'),
}


def bars(episode, count, camera=FRONT):
    """Each shows the number `state[bar]`, which is 5 more from the wrist."""
    return moving_bar(64)[7 * episode + 5 * (camera == WRIST) :][:count]


def write_lerobot(
    path, version='v2.1', episodes=4, cameras=(FRONT,), codec='libx264', frames=None, names=JOINTS
):
    """With no `codec`, images are in the rows. `frames` are the video lengths, by episode.

    A chunk of v2.1 holds three episodes, and so does a file of v3.0.
    """
    data_path, video_path = PATHS[version]
    features = {
        'observation.state': {'dtype': 'float32', 'shape': [4], 'names': names},
        'next.reward': {'dtype': 'float32', 'shape': [1], 'names': None},
        'timestamp': {'dtype': 'float32', 'shape': [1], 'names': None},
    }
    for key in cameras:
        features[key] = {'dtype': 'video' if codec else 'image', 'shape': [32, 128, 3]}
    tables, videos, listed = {}, {}, []
    for number in range(episodes):
        place = {'episode_chunk': number // 3, 'episode_index': number}
        place |= {'chunk_index': 0, 'file_index': number // 3}
        row = {'episode_index': number, 'length': LENGTH}
        row |= {'data/chunk_index': 0, 'data/file_index': number // 3}
        columns = _columns(number)
        for key in cameras:
            pictures = bars(number, (frames or {}).get(number, LENGTH), key)
            if not codec:
                files = (cv2.imencode('.png', picture)[1].tobytes() for picture in pictures)
                columns[key] = [{'bytes': file, 'path': 'frame.png'} for file in files]
                continue
            video = videos.setdefault(video_path.format(video_key=key, **place), [])
            clip = {'chunk_index': 0, 'file_index': number // 3, 'from_timestamp': len(video) / FPS}
            video.extend(pictures)
            clip['to_timestamp'] = len(video) / FPS
            row |= {f'videos/{key}/{name}': value for name, value in clip.items()}
        tables.setdefault(data_path.format(**place), []).append(pa.table(columns))
        listed.append(row)
    for name, parts in tables.items():
        pq.write_table(pa.concat_tables(parts), _made(path / name))
    for name, pictures in videos.items():
        encode_video(_made(path / name), pictures, codec, FPS, {'g': '5'})
    if version == 'v2.1':
        lines = (
            json.dumps({key: row[key] for key in ('episode_index', 'length')}) for row in listed
        )
        _made(path / 'meta/episodes.jsonl').write_text('\n'.join(lines) + '\n')
    else:
        table = pa.Table.from_pylist(listed)
        pq.write_table(table, _made(path / 'meta/episodes/chunk-000/file-000.parquet'))
    info = {'codebase_version': version, 'fps': FPS, 'chunks_size': 3, 'features': features}
    info |= {'data_path': data_path, 'video_path': video_path if codec else None}
    (path / 'meta/info.json').write_text(json.dumps(info))
    return path


def _columns(episode):
    rows = np.arange(LENGTH)
    state = [[7 * episode + row, episode, row / 2, -row] for row in rows.tolist()]
    return {
        'observation.state': pa.array(state, pa.list_(pa.float32(), 4)),
        'next.reward': np.float32(rows / 4),
        'timestamp': np.float32(rows / FPS),
        'episode_index': np.full(LENGTH, episode),
    }


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
