"""What the encoder node is held against. Usage: echo_node.py empty|raw|jpeg|h264"""

import sys

import rclpy
from rclpy.executors import SingleThreadedExecutor

rclpy.init()
node = rclpy.create_node('echo')
if sys.argv[1] != 'empty':
    from geometry_msgs.msg import PointStamped
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import CompressedImage, Image

    compressed = sys.argv[1] != 'raw'
    points = node.create_publisher(PointStamped, 'landing_point', 100)
    node.create_subscription(
        CompressedImage if compressed else Image,
        'camera/image_raw' + '/compressed' * compressed,
        lambda image: points.publish(PointStamped(header=image.header)),
        QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT),
    )
executor = SingleThreadedExecutor()
executor.add_node(node)
executor.spin()
