PYTHON ?= python3
BIN := .venv/bin
VERSIONS ?= 1.29 1.32 newest
ORACLES ?= tests/analysis tests/actions tests/decode tests/lab
# Give each worker a core, or the labs fall behind their clocks. Each file stays with one worker and its lab.
WORKERS ?= 2
PARALLEL := -n $(WORKERS) --dist loadfile --no-loadscope-reorder

.PHONY: demo test quick shuffled golden lint wheel-check e2e versions hpa-long drains-long rollouts-long helm-long windows-long headlines-long classroom-long lessons exercises exercise-commands-long pictures

demo: .venv/app  ## open the cockpit on the built-in cluster
	@$(BIN)/cockpit lab

test: .venv/dev
	$(BIN)/pytest $(PARALLEL) --durations 15 -m 'not alone'
	$(BIN)/pytest -rs -m alone tests/analysis/hpa

quick: lint  ## lint, and every test that needs no cluster
	$(BIN)/pytest -q -m 'not cluster' -n $(WORKERS) --dist worksteal

shuffled: .venv/dev  ## every test in a random order; SEED=N repeats the order that printed that seed
	$(BIN)/pytest $(PARALLEL) --random-order $(if $(SEED),--random-order-seed=$(SEED))

golden: .venv/dev  ## rewrite the golden screens; read the diff before committing it
	COCKPIT_REWRITE_SCREENS=1 $(BIN)/pytest -q tests/widgets/test_golden_screens.py

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 15 $(BIN)/mypy
	nice -n 15 $(BIN)/lint-imports --no-logo

wheel-check: .venv/dev  ## install the wheel outside the checkout and open the lab from it
	$(BIN)/python -m tests.wheel_check

e2e: .venv/dev  ## against the current context, which must be a disposable kind-style cluster
	$(BIN)/pytest -s tests/e2e

versions: .venv/dev  ## the tests that compare with Kubernetes itself, on each of VERSIONS
	$(BIN)/python -m tests.versions '$(VERSIONS)' $(ORACLES)

hpa-long: .venv/dev  ## many more random HPAs against the real controller
	COCKPIT_LONG=1 $(BIN)/pytest -s tests/analysis/hpa tests/simulation/test_controller.py

drains-long: .venv/dev  ## 1,000 random drains against the real controllers and scheduler
	COCKPIT_LONG=1 $(BIN)/pytest -s tests/analysis/test_replacements.py

rollouts-long: .venv/dev  ## 300 random rollouts against the real controllers, and 40 guarded releases
	COCKPIT_LONG=1 $(BIN)/pytest -s tests/rollout --ignore tests/rollout/test_helm.py

helm-long: .venv/dev  ## ten bad and ten good upgrades by the real Helm, under `watch --guard`
	COCKPIT_LONG=1 $(BIN)/pytest -s tests/rollout/test_helm.py

windows-long: .venv/dev  ## 100 random windows against the real controllers, a cut at each write of one, and 40 with troubles
	COCKPIT_LONG=1 $(BIN)/pytest -s tests/window/test_oracle.py
	COCKPIT_LONG=1 $(BIN)/pytest -n 6 -rP tests/window -k a_cut_at_any_write
	COCKPIT_LONG=1 $(BIN)/pytest tests/window/test_left_alone.py

headlines-long: .venv/dev  ## the panes' headlines against their rows, in 3,000 random Snapshots and every recorded one
	COCKPIT_LONG=1 $(BIN)/pytest tests/present/test_headlines.py

classroom-long: .venv/dev  ## a kept lab that ends in each way, and the shell over a window and a lesson
	COCKPIT_LONG=1 $(BIN)/pytest tests/classroom

lessons: .venv/dev  ## every bundled scenario on the fast lab, three times running
	COCKPIT_LONG=1 $(BIN)/pytest -v tests/drill/test_running.py -k bundled

exercises: .venv/dev  ## every bundled exercise, with its shortcuts and other solutions, on WORKERS labs at once
	COCKPIT_LONG=1 $(BIN)/pytest -v -n $(WORKERS) --dist worksteal tests/drill/test_bundled_exercises.py

exercise-commands-long: .venv/dev  ## an exercise by keys, and on a cluster that is not known for a lab
	COCKPIT_LONG=1 $(BIN)/pytest tests/drill/test_exercise_commands.py

bench-%: .venv/dev  ## runs tests/benchmarks/%.py
	$(BIN)/python -m tests.benchmarks.$*

pictures: .venv/dev  ## draw the README's picture and the tutorials'; look at them before committing them
	$(BIN)/python -m tests.docs.pictures

.venv/app: pyproject.toml
	@echo "Installing into .venv, once. This can take a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/app
