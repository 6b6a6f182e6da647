<?xml version="1.0"?>
<package format="3">
  <name>srl_catcher</name>
  <version>0.1.0</version>
  <description>Drives a base or an arm to a predicted landing point</description>
  <maintainer email="maintainers@srl.example">The srl contributors</maintainer>
  <license>MIT</license>

  <exec_depend>srl_common</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
