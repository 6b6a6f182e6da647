<?xml version="1.0"?>
<package format="3">
  <name>srl_training</name>
  <version>0.1.0</version>
  <description>Networks and the search for the smallest state</description>
  <maintainer email="maintainers@srl.example">The srl contributors</maintainer>
  <license>MIT</license>

  <exec_depend>srl_common</exec_depend>
  <exec_depend>srl_data</exec_depend>
  <exec_depend>srl_encoder</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
