"""The fence and the goal, for RViz. An arm's fence is a box."""

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from srl_catcher.controller import Controller, State


def draw_markers(controller: Controller, odometry_frame: str) -> MarkerArray:
    """Nothing is drawn while the field's pose is unknown."""
    field, fence = controller.field, controller.limits.fence
    limits = controller.limits
    plane, margin = (
        (limits.plane_height, limits.height_margin) if limits.drive == 'arm' else (0.0, 0.0)
    )
    square = [fence * (1 + 1j) * 1j**turn for turn in range(5)]
    corners = [(corner, z) for z in sorted({plane - margin, plane + margin}) for corner in square]
    has_goal = controller.state in (State.DRIVING, State.FENCED)
    markers = []
    for name, kind, points, size, (red, green) in (
        ('fence', Marker.LINE_STRIP, corners, fence / 100, (1.0, 0.6)),
        ('goal', Marker.SPHERE_LIST, [(controller.goal, plane)] * has_goal, fence / 12, (0.1, 0.9)),
    ):
        marker = Marker(header=Header(frame_id=odometry_frame), ns=name, type=kind)
        if field:
            placed = [(field.place(point), z) for point, z in points]
            marker.points = [Point(x=point.real, y=point.imag, z=z) for point, z in placed]
        marker.action = Marker.ADD if marker.points else Marker.DELETE
        marker.scale.x = marker.scale.y = marker.scale.z = size
        marker.color = ColorRGBA(r=red, g=green, a=1.0)
        markers.append(marker)
    return MarkerArray(markers=markers)
