"""The Franka Panda of `pybullet_data`: its links, the limits of its joints, and its kinematics."""

from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from srl_sim.poses import turned

BASE_FRAME = 'panda_link0'
JOINTS = tuple(f'panda_joint{number}' for number in range(1, 8))
# Franka's limits, in rad, rad/s and rad/s². The URDF's ranges are 4° wider than the robot allows.
LOWEST = np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973])
HIGHEST = np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973])
MAX_SPEEDS = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
MAX_ACCELERATIONS = np.array([15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0])
# Of the hand, in m/s and rad/s.
MAX_SPEED, MAX_TURN_RATE = 1.7, 2.5
# The meshes of the frames that `link_frames` gives.
LINKS = (*(f'link{number}' for number in range(8)), 'hand')


class Mesh(NamedTuple):
    plain: Path
    detailed: Path


def folder() -> Path:
    # Not at the top: launch files are also loaded where PyBullet is not installed.
    import pybullet_data

    return Path(pybullet_data.getDataPath(), 'franka_panda')


def mesh_of(link: str) -> Mesh:
    meshes = folder() / 'meshes'
    plain, detailed = (meshes / kind / f'{link}.obj' for kind in ('collision', 'visual'))
    return Mesh(plain, detailed if detailed.exists() else plain)


def link_frames(angles: np.ndarray) -> np.ndarray:
    """The pose of each of `LINKS` in the first one's frame, as 4 × 4 matrices."""
    turns = np.tile(np.eye(4), (len(LINKS), 1, 1))
    turns[1:8, 0, 0] = turns[1:8, 1, 1] = np.cos(angles)
    turns[1:8, 1, 0] = np.sin(angles)
    turns[1:8, 0, 1] = -turns[1:8, 1, 0]
    frames = _origins() @ turns
    for link in range(1, len(LINKS)):
        frames[link] = frames[link - 1] @ frames[link]
    return frames


def jacobian(frames: np.ndarray) -> np.ndarray:
    """From the joints' speeds to the flange's linear and angular velocity."""
    x, y, z = axes = frames[1:8, :3, 2].T
    along_x, along_y, along_z = (frames[-1, :3, 3] - frames[1:8, :3, 3]).T
    linear = (y * along_z - z * along_y, z * along_x - x * along_z, x * along_y - y * along_x)
    return np.array([*linear, *axes])


@cache
def _origins() -> np.ndarray:
    """Each link's pose in the one before it, with the joints at zero."""
    origins = {}
    for joint in ElementTree.parse(folder() / 'panda.urdf').findall('joint'):
        given = next(joint.iter('origin')).attrib
        roll, pitch, yaw = map(float, given['rpy'].split())
        origins[joint.get('name')] = pose = turned(2, yaw) @ turned(1, pitch) @ turned(0, roll)
        pose[:3, 3] = [float(part) for part in given['xyz'].split()]
    hand = origins['panda_joint8'] @ origins['panda_hand_joint']
    return np.array([np.eye(4), *(origins[name] for name in JOINTS), hand])
