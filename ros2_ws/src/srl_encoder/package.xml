<?xml version="1.0"?>
<package format="3">
  <name>srl_encoder</name>
  <version>0.1.0</version>
  <description>Runs a learned state encoder on a camera stream</description>
  <maintainer email="maintainers@srl.example">The srl contributors</maintainer>
  <license>MIT</license>

  <exec_depend>srl_common</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
