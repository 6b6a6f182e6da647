PYTHON ?= python3
BIN := .venv/bin
DEFAULT_MODEL := ros2_ws/src/srl_encoder/srl_encoder/default_model
COMPILING := PyBullet has no wheel for this Python, so pip compiles it. That takes some minutes, \
	and needs the packages build-essential and python3-dev.

# .venv has its own ROS. A sourced one would put its modules, libraries and pytest plugins first.
ifdef AMENT_PREFIX_PATH
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH
unexport RMW_IMPLEMENTATION ROS_DISCOVERY_SERVER ROS_STATIC_PEERS
unexport FASTRTPS_DEFAULT_PROFILES_FILE FASTDDS_DEFAULT_PROFILES_FILE
endif

.PHONY: demo test test-quick test-workspace lint bench install default-model constraints

demo: .venv/installed
	$(BIN)/srl demo

# OpenBLAS's threads spin while they wait, which is slow beside another worker.
test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-quick: .venv/installed-dev
	$(BIN)/pytest -m 'not slow'

test-workspace:
	PYTHON='$(PYTHON)' .ci/workspace

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# On a quiet machine. The paper preset's long search is apart, in benchmarks/reproduction.py.
bench: .venv/installed-dev
	$(BIN)/python benchmarks/network.py
	$(BIN)/python benchmarks/topics.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/import_speed.py
	$(BIN)/python benchmarks/reference.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@$(BIN)/python -c 'import sys; sys.version_info < (3, 12) or print("$(COMPILING)")'
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[sim,train,ros]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

# The model that ships in the package. Nothing else uses these seeds.
default-model: .venv/installed
	$(BIN)/srl generate distractor -o runs/default/data --throws 12000 --seed 9001 --append
	$(BIN)/srl generate webcam -o runs/default/data --throws 5000 --seed 9005 --append
	$(BIN)/srl generate objects -o runs/default/data --throws 500 --seed 9003 --append
	$(BIN)/srl generate empty -o runs/default/data --throws 500 --seed 9004 --append
	$(BIN)/srl search runs/default/data -o runs/default/model --tolerance 3 --effort 10 --overwrite
	mkdir -p $(DEFAULT_MODEL)
	cd runs/default/model && cp model.json *.tflite weights.npz trained-frames.npy '$(CURDIR)/$(DEFAULT_MODEL)'

# Pins what is installed now.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
