# Each target sets up what it needs in .venv.

PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS 2 is used as it is; without one, rclpy comes from wheels.
ROS_EXTRA := $(if $(ROS_DISTRO),,ros)
# Its messages are built against NumPy 1.
ROS_NUMPY := $(if $(ROS_DISTRO),'numpy<2')
comma := ,

.PHONY: demo test field-test bench lint docs install clean

demo: .venv/.flies ## Fly the head-on scenario on real ROS 2 nodes
	$(BIN)/swarm fly headon

test: .venv/.tests ## Run the tests; PYTEST_ARGS picks some
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

field-test: .venv/.tests ## Fly a fleet in network namespaces, in real time; needs root and an idle computer
	$(BIN)/python -m pytest -m field -s $(PYTEST_ARGS)

bench: .venv/.tests ## Rerun the benchmarks, or those that ONLY names; needs an idle computer
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bench]' $(ROS_NUMPY)
	$(BIN)/python test/benchmarks/run.py $(ONLY)

lint: .venv/.tests ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.tests ## Generate docs/reference.md
	$(BIN)/python test/manual/reference.py

install: .venv/.flies ## Set up .venv/bin/swarm, without torch

clean:
	rm -rf .venv build dist install log src/*.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv

.venv/.flies: setup.py | $(BIN)/pip
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(if $(ROS_EXTRA),[ros])' $(ROS_NUMPY)
	@touch $@

.venv/.tests: setup.py | $(BIN)/pip
	@echo "Installing into .venv, with torch, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --disable-pip-version-check \
		--editable '.[$(if $(ROS_EXTRA),ros$(comma))train,rl,cluster,test,lint]' $(ROS_NUMPY)
	@touch $@ .venv/.flies
