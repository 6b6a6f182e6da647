PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DEFAULT_MODEL := ros2_ws/src/srl_encoder/srl_encoder/default_model
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt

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
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-workspace:
	.ci/workspace

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About two hours, on a quiet machine. The paper preset's long search is apart, in benchmarks/reproduction.py.
bench: .venv/installed-dev
	$(BIN)/python benchmarks/network.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/topics.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/import_speed.py
	$(BIN)/python benchmarks/reference.py

install: .venv/installed

# PyBullet returns pictures as arrays only if it is compiled beside NumPy.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet numpy setuptools
	@echo "Compiling PyBullet takes some minutes, and needs a C++ compiler and Python's headers."
	$(INSTALL) --no-build-isolation pybullet
	$(INSTALL) --editable '.[sim,train,ros]'
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --quiet --editable '.[all,dev]'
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
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip > constraints.txt
