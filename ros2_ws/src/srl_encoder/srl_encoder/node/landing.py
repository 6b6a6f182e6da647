"""Turns a landing model's outputs into the landing topics."""

from geometry_msgs.msg import Point, PointStamped, PoseWithCovarianceStamped
from rclpy.node import Node
from std_msgs.msg import Header

from srl_common.ros import LOSSLESS
from srl_common.task import Target
from srl_encoder.estimate import Estimate
from srl_encoder.landing import LANDING


class LandingTopics:
    def __init__(self, node: Node) -> None:
        self._points = node.create_publisher(PointStamped, 'landing_point', LOSSLESS)
        self._poses = node.create_publisher(PoseWithCovarianceStamped, 'landing_estimate', LOSSLESS)

    def publish(self, estimate: Estimate, header: Header) -> None:
        x, y = estimate.prediction[:2].tolist()
        point = Point(x=x, y=y)
        self._points.publish(PointStamped(header=header, point=point))
        pose = PoseWithCovarianceStamped(header=header)
        pose.pose.pose.position = point
        pose.pose.covariance.reshape(6, 6)[:2, :2] = estimate.covariance[:2, :2]
        self._poses.publish(pose)


def role_topics(node: Node, target: Target) -> LandingTopics | None:
    """The further topics that a target's role gives it."""
    return LandingTopics(node) if target.role == LANDING else None
