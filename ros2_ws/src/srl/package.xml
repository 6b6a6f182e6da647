<?xml version="1.0"?>
<package format="3">
  <name>srl</name>
  <version>0.1.0</version>
  <description>The srl command, Python API and launch files</description>
  <maintainer email="maintainers@srl.example">The srl contributors</maintainer>
  <license>MIT</license>

  <exec_depend>srl_catcher</exec_depend>
  <exec_depend>srl_common</exec_depend>
  <exec_depend>srl_data</exec_depend>
  <exec_depend>srl_encoder</exec_depend>
  <exec_depend>srl_experiments</exec_depend>
  <exec_depend>srl_sim</exec_depend>
  <exec_depend>srl_tasks</exec_depend>
  <exec_depend>srl_training</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
