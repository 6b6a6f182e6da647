"""What catching declares to training: its outputs, its scored windows and its augmentations."""

from typing import Any

from srl_common.task import Camera, Extra, ScoredAt, Target, Task, Window, ahead
from srl_encoder.landing import LANDING, TIME_TO_TOUCHDOWN
from srl_sim.scene import FIELD_FRAME, PATH_S, Scene

# A ball that jumps, rests, is carried or swings is not in flight.
IN_FLIGHT: dict[str, Any] = {
    'augmentations': ('jumps', 'other_motions', 'occlusions'),
    'always_moves': True,
}


def landing_task(window: Window, unit: str, frame_id: str, scored_lead_s: float) -> Task:
    return Task(
        window=window,
        target=Target(names=('x', 'y'), unit=unit, frame_id=frame_id, role=LANDING),
        extras=(Extra(name=TIME_TO_TOUCHDOWN, minimum=0),),
        scored_at=ScoredAt(extra=TIME_TO_TOUCHDOWN, value_s=scored_lead_s),
        withholds_unsure=True,
        **IN_FLIGHT,
    )


def scene_task(scene: Scene) -> Task:
    """Only the plain landing point is scored at one lead time; the others, on all windows."""
    (width_px, height_px), unit = scene.frame_px, scene.unit
    camera = Camera(width_px=width_px, height_px=height_px)
    window = Window(frames=scene.window.frames, gap_s=scene.window.gap_s, cameras=(camera,))
    task = landing_task(window, unit, FIELD_FRAME, scene.scored_lead_s)
    if scene.target == 'landing':
        return task
    if scene.target == 'landing-time':
        target = task.target.replace(names=('x', 'y', TIME_TO_TOUCHDOWN), units=(unit, unit, 's'))
        return task.replace(target=target, extras=(), scored_at=None)
    names = [ahead(axis, horizon_s) for horizon_s in PATH_S for axis in 'xyz']
    target = task.target.replace(names=names, role='', horizon_s=PATH_S[-1])
    return Task(window=window, target=target, **IN_FLIGHT)
