# Run from the repository's root, after `mkdir -p runs`: that folder is each service's /data.
x-common: &common
  init: true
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
    # The camera and the base are on the host, and Fast DDS reaches them through shared memory.
    network_mode: host
    ipc: host
    environment: [ROS_DOMAIN_ID]
    command: ros2 launch srl catch_real.launch.py model:=model params_file:=robot.yaml
