# Build from the repository's root. EXTRAS picks the image: "" for a robot (no TensorFlow or
# PyBullet), "sim" to simulate, "sim train paper" to train.
ARG DISTRIBUTION=jazzy
FROM ros:$DISTRIBUTION
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# ROS's repository keeps only the newest build of a package, so a pinned version soon vanishes.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        build-essential python3-dev python3-venv "ros-$ROS_DISTRO-cv-bridge" \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/srl
ENV PATH=/opt/venv/bin:$PATH
COPY pyproject.toml ./
COPY docker/requirements.py docker/
ARG EXTRAS=""
ARG MORE_REQUIREMENTS=""
# hadolint ignore=SC2086
RUN python3 -m venv --system-site-packages /opt/venv \
    && { /opt/venv/bin/python docker/requirements.py $EXTRAS; echo "$MORE_REQUIREMENTS"; } \
        | /opt/venv/bin/pip install --no-cache-dir --requirement /dev/stdin

COPY launch launch
COPY ros2_ws/src ros2_ws/src
WORKDIR /opt/srl/ros2_ws
# hadolint ignore=SC1091
RUN . "/opt/ros/$ROS_DISTRO/setup.bash" \
    && /opt/venv/bin/python -m colcon build \
    && install --directory --owner 1000 --group 1000 /data

# compose.yaml may name any user, who then has no home for ROS's logs and the caches.
ENV HOME=/tmp
USER 1000
WORKDIR /data
ENTRYPOINT ["/bin/bash", "-c", "source /opt/srl/ros2_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["srl", "--help"]
