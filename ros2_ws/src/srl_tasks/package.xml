<?xml version="1.0"?>
<package format="3">
  <name>srl_tasks</name>
  <version>0.1.0</version>
  <description>The tasks of srl: catching, and Gymnasium environments</description>
  <maintainer email="maintainers@srl.example">The srl contributors</maintainer>
  <license>MIT</license>

  <exec_depend>srl_catcher</exec_depend>
  <exec_depend>srl_common</exec_depend>
  <exec_depend>srl_data</exec_depend>
  <exec_depend>srl_encoder</exec_depend>
  <exec_depend>srl_sim</exec_depend>
  <exec_depend>srl_training</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
