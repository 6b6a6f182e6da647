"""The simulated camera, as a driver and a calibration would describe it."""

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from srl_sim.camera import Pinhole
from srl_sim.poses import quaternion
from srl_sim.scene import FIELD_FRAME

CAMERA_FRAME = 'camera_optical_frame'


def camera_info(camera: Pinhole) -> CameraInfo:
    matrix = camera.matrix()
    return CameraInfo(
        header=Header(frame_id=CAMERA_FRAME),
        height=camera.height_px,
        width=camera.width_px,
        distortion_model='plumb_bob',
        d=camera.distortion,
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(matrix @ np.eye(3, 4)).ravel(),
    )


def camera_transform(camera: Pinhole) -> TransformStamped:
    x, y, z = camera.position.astype(float).tolist()
    turn = Quaternion(**dict(zip('xyzw', quaternion(camera.axes.T), strict=True)))
    return TransformStamped(
        header=Header(frame_id=FIELD_FRAME),
        child_frame_id=CAMERA_FRAME,
        transform=Transform(translation=Vector3(x=x, y=y, z=z), rotation=turn),
    )
