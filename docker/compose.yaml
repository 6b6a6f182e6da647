# Run from the repository's root, after `mkdir -p runs`: that folder is each service's /data.
x-common: &common
  init: true
  user: '${SRL_USER:-1000:1000}'
  stop_signal: SIGINT
  volumes: ['../runs:/data']

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile

services:
  sim:
    <<: *common
    build: {<<: *build, args: {EXTRAS: sim}}
    shm_size: 256m
    command: ros2 launch srl catch_sim.launch.py

  train:
    <<: *common
    profiles: [train]
    build:
      <<: *build
      args: {EXTRAS: sim train paper, MORE_REQUIREMENTS: 'tensorflow[and-cuda]'}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    command: srl search data -o model --tolerance 3

  robot:
    <<: *common
    profiles: [robot]
    build: *build
    network_mode: host
    ipc: host
    environment:
      ROS_DOMAIN_ID:
      # UDP reaches the host's drivers whoever runs them. Shared memory reaches only its own user's.
      FASTDDS_DEFAULT_PROFILES_FILE: &profile
        /opt/srl/ros2_ws/install/srl/share/srl/params/${SRL_DDS_PROFILE:-fastdds_udp.xml}
      FASTRTPS_DEFAULT_PROFILES_FILE: *profile
    command: ros2 launch srl catch_real.launch.py model:=model params_file:=robot.yaml
