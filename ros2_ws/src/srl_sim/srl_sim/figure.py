"""The person's body in the world. It is seen, and touches nothing."""

import numpy as np

from srl_sim.bodies import Bodies
from srl_sim.bullet import Client
from srl_sim.person import LIMBS, Walk
from srl_sim.renderer import Box
from srl_sim.scene import Person


class Figure:
    def __init__(self, client: Client, bodies: Bodies, person: Person) -> None:
        self._client = client
        self._radii = person.height * np.array([radius for radius, _, _ in LIMBS])
        self._lengths = person.height * np.array([length for _, length, _ in LIMBS])
        self._limbs = [
            bodies.limb(radius, length, getattr(person, f'{covering}_color'))
            for radius, length, (_, _, covering) in zip(
                self._radii, self._lengths, LIMBS, strict=True
            )
        ]

    def park(self) -> None:
        for limb in self._limbs:
            self._client.park(limb)

    def pose(self, walk: Walk, time_s: float) -> Box:
        """Returns a box that holds the body."""
        starts, ends = walk.limbs(time_s).swapaxes(0, 1)
        along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
        # Half a turn about the bisector takes the z axis to a limb's direction.
        bisectors = along + np.array([1e-6, 0, 1])
        bisectors /= np.linalg.norm(bisectors, axis=1, keepdims=True)
        for limb, start, axis in zip(self._limbs, starts.tolist(), bisectors.tolist(), strict=True):
            self._client.move(limb, start, (*axis, 0))
        points = np.array([starts, starts + along * self._lengths[:, None]])
        low = (points - self._radii[:, None]).min(axis=(0, 1))
        high = (points + self._radii[:, None]).max(axis=(0, 1))
        return (low + high) / 2, (high - low) / 2
