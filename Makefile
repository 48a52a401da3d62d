# Builds, tests and demonstrates awsmux. Needs Rust, Go, Python and Node; `make help` lists the targets.

# Tools and build products live outside the clone, so that a fresh clone reuses them.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/awsmux
export CARGO_TARGET_DIR ?= $(CACHE)/target

PYTHON ?= python3
PULUMI_HOME ?= $(HOME)/.pulumi
WORKERS ?= 2
SEEDS ?= 1-200
# The Cloud Control services that the SDKs get, such as "sqs sns". Not read from the environment.
SERVICES :=

PLUGIN := pulumi-resource-awsmux
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PULUMI_VERSION := $(shell awk '/pulumi\/pkg\/v3 v/ { print $$NF }' sdk-gen/go.mod)
PULUMI_LDFLAGS := -s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)
VENV := $(CACHE)/venv
# Named for the contents, because a fresh clone's files are all newer than the cache.
VENV_READY := $(VENV)/ready-$(firstword $(shell cksum tests/requirements.txt))
SDK_GEN := $(CACHE)/bin/sdk-gen
SDK_SOURCES := sdk/schema.json $(wildcard sdk-gen/*.go sdk-gen/overlays/*/sequence.*) sdk-gen/go.mod
NODE_TOOLS := node_modules/.package-lock.json
NODE_SDK := sdk/pulumi-awsmux.tgz
# Every program is a folder <name>/<language> in one of these.
PROGRAMS := examples/* tests/e2e/programs/*

say = @printf '==> %s\n' "$(1)"
# $(call need,command that must succeed,what to install)
need = @$(1) >/dev/null 2>&1 || { echo "Missing prerequisite: $(2)." >&2; exit 1; }
# $(call place,source,target). A rename leaves a running copy of the old binary intact.
place = @mkdir -p "$(dir $(2))" && cp "$(1)" "$(2).new" && mv "$(2).new" "$(2)"

.DELETE_ON_ERROR:
.PHONY: help demo test lint build release tools sdks schema promise install bench faults demo-build schema-check \
	lint-rust lint-python lint-go lint-node test-rust test-go test-e2e test-oldest venv pulumi sdk-gen \
	programs programs-go programs-node need-rust need-go need-python need-node

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

demo: need-rust need-go need-python ## Roll Config out to 50 accounts x 16 regions of a fake AWS
	@$(MAKE) --no-print-directory -j3 demo-build tools sdk/python-installed
	@AWSMUX_TEST_BINARY=bin/demo/$(PLUGIN) PYTHONPATH=tests "$(VENV)/bin/python" -m bench.demo

test: need-rust need-go need-python need-node lint test-rust test-go schema-check test-e2e test-oldest ## Run linters and all tests

lint: lint-rust lint-python lint-go lint-node ## Run the linters

build: need-rust ## Build bin/pulumi-resource-awsmux
	$(call say,Building the provider. The first time this compiles the AWS SDK and takes many minutes)
	cargo build --locked -p $(PLUGIN)
	$(call place,$(CARGO_TARGET_DIR)/debug/$(PLUGIN),bin/$(PLUGIN))

release: need-rust ## Build the same file, optimised
	$(call say,Building the optimised provider. The first time takes about half an hour on two cores)
	cargo build --locked --release -p $(PLUGIN)
	$(call place,$(CARGO_TARGET_DIR)/release/$(PLUGIN),bin/$(PLUGIN))

demo-build: need-rust
	$(call say,Building the provider without EC2. The first time takes several minutes)
	cargo build --locked -p $(PLUGIN) --no-default-features
	$(call place,$(CARGO_TARGET_DIR)/debug/$(PLUGIN),bin/demo/$(PLUGIN))

tools: venv pulumi ## Set up the Python packages, and the Pulumi CLI unless one is on PATH

sdks: sdk/python $(NODE_SDK) sdk/go ## Build the Python, TypeScript and Go SDKs in sdk/

schema: build ## Write schema/schema.json and docs/reference from the Rust types
	bin/$(PLUGIN) schema > bin/schema.json
	mv bin/schema.json schema/schema.json
	$(PYTHON) schema/reference.py

promise: build tools ## Record what this version promises, in tests/compatibility/releases
	PYTHONPATH=tests "$(VENV)/bin/python" -m compatibility

# `install` and `dist` ship the optimised provider, unless BINARY names one that is already built.
SHIPPED := $(or $(BINARY),bin/$(PLUGIN))
INSTALLED := $(PULUMI_HOME)/plugins/resource-awsmux-v$(VERSION)/$(PLUGIN)
DIST ?= dist

.PHONY: shipped dist dist-sdks test-source-install

shipped: $(if $(BINARY),,release)
	@test "$$("$(if $(findstring /,$(SHIPPED)),,./)$(SHIPPED)" --version)" = $(VERSION) \
		|| { echo "$(SHIPPED) is not awsmux $(VERSION)." >&2; exit 1; }

install: shipped sdk/python ## Install the optimised provider as a Pulumi plugin
	@mkdir -p "$(PULUMI_HOME)/plugins/resource-awsmux-v$(VERSION)"
	@cp "$(SHIPPED)" "$(INSTALLED).new" && mv "$(INSTALLED).new" "$(INSTALLED)"
	@# Pulumi ignores a plugin that has this mark of a failed download.
	@rm -f "$(PULUMI_HOME)/plugins/resource-awsmux-v$(VERSION).partial"
	$(call say,Installed awsmux $(VERSION). In a program's environment run: pip install $(CURDIR)/sdk/python)
	$(call say,To see which accounts it can enter run: $(INSTALLED) doctor)

dist: shipped dist-sdks ## Pack the plugin archive, the wheel and the npm tarball in dist/
	@"$(VENV)/bin/python" scripts/dist.py --out "$(DIST)" plugin "$(SHIPPED)"

dist-sdks: venv sdk/python $(NODE_SDK)
	@"$(VENV)/bin/python" scripts/dist.py --out "$(DIST)" sdks

# Apart from `test`: it needs Pulumi's Python host on PATH, and compiles the last commit again.
test-source-install: need-rust tools
	$(call need,command -v pulumi-language-python,Pulumi's Python host (pulumi-language-python is not on PATH))
	@# The two builds share a target folder, where cargo takes either one's crates for the other's.
	cargo clean --workspace
	trap 'cargo clean --workspace' EXIT; \
		cargo install --git "file://$(CURDIR)" --locked --debug --force --root bin/from-git $(PLUGIN)
	AWSMUX_TEST_CARGO_ROOT=bin/from-git "$(VENV)/bin/pytest" tests/e2e/test_source_install.py

bench: release tools sdk/python-installed ## Measure the optimised provider; options go in BENCH_ARGS
	@PYTHONPATH=tests "$(VENV)/bin/python" -m bench $(BENCH_ARGS)
	@PYTHONPATH=tests "$(VENV)/bin/python" -m bench.isolation

# More workers than cores, because runs spend much of their time backing off.
faults: build tools ## Run the fault campaign; SEEDS=7-9 picks seeds
	AWSMUX_TEST_SEEDS=$(SEEDS) "$(VENV)/bin/pytest" -n 4 tests/e2e/test_fault_campaign.py

# Cloud Control

.PHONY: catalog sdks-full bench-catalog ministack always

CATALOG := provider/cloudcontrol/catalog
MINISTACK_READY := $(CACHE)/ministack/ready-$(firstword $(shell cksum tests/requirements-ministack.txt))
# The test programs use these services.
SDK_SERVICES := $(strip $(SERVICES) $(if $(filter test test-e2e test-oldest lint% programs%,$(MAKECMDGOALS)),lambda sqs))

# The binary prints the services' schema. `make programs` takes whichever one is there.
ifneq ($(and $(SDK_SERVICES),$(filter-out programs% sdk/%,$(MAKECMDGOALS))),)
sdk/schema.json: $(if $(filter install bench,$(MAKECMDGOALS)),release,build)
endif

# Replaced only when it differs, so that the SDKs follow SERVICES and are otherwise left alone.
sdk/schema.json: always
	@mkdir -p sdk
	@$(if $(SDK_SERVICES),bin/$(PLUGIN) schema --services "$(SDK_SERVICES)",cat schema/schema.json) > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

sdks-full: build venv sdk-gen $(NODE_TOOLS) ## Generate and compile SDKs with every type, and measure that
	@SDK_GEN="$(SDK_GEN)" PYTHONPATH=tests "$(VENV)/bin/python" -m bench.sdks

bench-catalog: release tools ## Measure what the catalog costs a run that does not use it
	cargo build --locked --release -p $(PLUGIN) --no-default-features --features ec2
	$(call place,$(CARGO_TARGET_DIR)/release/$(PLUGIN),bin/without-catalog/$(PLUGIN))
	@PYTHONPATH=tests "$(VENV)/bin/python" -m bench.catalog bin/without-catalog/$(PLUGIN)

test-e2e: ministack

ministack: $(MINISTACK_READY)

# It pins another botocore than the tests do.
$(MINISTACK_READY): | need-python
	$(PYTHON) -m venv --clear "$(@D)"
	"$(@D)/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements-ministack.txt
	@touch "$@"

catalog: venv ## Write the Cloud Control catalog from the pinned cfn-lint
	@rm -rf "$(CACHE)/cfn-lint"
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile \
		--target "$(CACHE)/cfn-lint" -r $(CATALOG)/requirements.txt
	"$(VENV)/bin/python" $(CATALOG)/generate.py "$(CACHE)/cfn-lint"

# Checks

lint-rust: need-rust
	$(call need,cargo fmt --version,rustfmt (rustup component add rustfmt))
	$(call need,cargo clippy --version,Clippy (rustup component add clippy))
	$(call say,Linting Rust. The first time this checks the AWS SDK too and takes many minutes)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

lint-python: venv sdk/python
	$(call say,Linting Python)
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/mypy"
	@# One at a time, because every program is a module named __main__.
	for program in $(wildcard $(PROGRAMS:=/python)) tests/bench/programs/*; do \
		"$(VENV)/bin/mypy" "$$program/__main__.py" || exit; done

lint-go: need-go sdk/go
	$(call say,Linting Go)
	@files=$$(gofmt -l sdk-gen examples tests); test -z "$$files" || { echo "Run gofmt on: $$files" >&2; exit 1; }
	go -C sdk-gen vet ./...
	go vet ./... awsmux/sdk/go/...

# Compiling the programs checks their types.
lint-node: programs-node
	$(call say,Linting TypeScript)
	node_modules/.bin/eslint --max-warnings 0 .

test-rust: need-rust
	$(call say,Running the Rust tests. The first time this compiles the AWS SDK and takes many minutes)
	cargo test --locked --workspace

test-go: need-go
	go -C sdk-gen test ./...

schema-check: build
	@bin/$(PLUGIN) schema | diff -u schema/schema.json - \
		|| { echo "schema/schema.json is stale: run 'make schema'." >&2; exit 1; }
	@$(PYTHON) schema/reference.py --check

# AWSMUX_TEST_PULUMI names another Pulumi CLI to test against; options for pytest go in PYTEST_ARGS.
test-e2e: build tools programs
	$(call say,Running the end-to-end tests: the Pulumi CLI against a fake AWS on loopback)
	"$(VENV)/bin/pytest" -n $(WORKERS) $(PYTEST_ARGS)

# The oldest engine that we support, and the tests of what an engine decides.
OLDEST := 3.125.0
OLDEST_HOME := $(CACHE)/pulumi-$(OLDEST)
CORE := baseline baseline_recovery compatibility delete_traps identity language_host lifecycle lifecycle_partial \
	lifecycle_secrets migrate sessions

test-oldest: build venv sdk/python-installed ## Run the core tests on Pulumi 3.125, if micromamba can install it
	$(call say,Running the core tests on Pulumi $(OLDEST))
	@if [ -x "$(OLDEST_HOME)/bin/pulumi" ] || micromamba create --quiet --yes --prefix "$(OLDEST_HOME)" \
		--channel conda-forge pulumi-core=$(OLDEST) pulumi-sdk-python=$(OLDEST); then \
		AWSMUX_TEST_PULUMI="$(OLDEST_HOME)/bin/pulumi" "$(VENV)/bin/pytest" -n $(WORKERS) \
			$(CORE:%=tests/e2e/test_%.py); \
	else echo "Skipped: micromamba is missing, or could not install Pulumi $(OLDEST)."; fi

# Programs are compiled once, to bin/programs, where the test bed starts them.

programs: sdk/python-installed programs-node programs-go

programs-node: sdk/nodejs-installed
	$(call say,Compiling the TypeScript programs)
	node_modules/.bin/tsc

programs-go: need-go sdk/go
	$(call say,Compiling the Go programs)
	for program in $(wildcard $(PROGRAMS:=/go)); do \
		go build -ldflags "-s -w" -o "bin/programs/$$program/main" "./$$program" || exit; done

# Tools

venv: $(VENV_READY)

$(VENV_READY): | need-python
	$(call say,Installing Python packages into $(VENV))
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
	@rm -f "$(VENV)"/ready-* && touch "$@"

pulumi: need-go
	@if ! command -v pulumi >/dev/null && [ "$$(PULUMI_SKIP_UPDATE_CHECK=true \
		"$(CACHE)/bin/pulumi" version 2>/dev/null)" != $(PULUMI_VERSION) ]; then \
		echo "==> No pulumi on PATH. Building $(PULUMI_VERSION) from source takes several minutes"; \
		go -C sdk-gen build -ldflags "$(PULUMI_LDFLAGS)" -o "$(CACHE)/bin/pulumi" \
			github.com/pulumi/pulumi/pkg/v3/cmd/pulumi; \
	fi

sdk-gen: need-go
	$(call say,Building the SDK generator. The first time takes a few minutes)
	go -C sdk-gen build -o "$(SDK_GEN)" .

sdk/python sdk/nodejs sdk/go: $(SDK_SOURCES) | sdk-gen
	"$(SDK_GEN)" -schema sdk/schema.json -out sdk $(notdir $@)

# The SDK reads its version from its installed metadata. It stays out of the venv, which clones share.
sdk/python-installed: sdk/python $(VENV_READY)
	@rm -rf $@
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-build-isolation \
		--target $@ ./sdk/python

$(NODE_TOOLS): package-lock.json | need-node
	$(call say,Installing Node packages)
	npm ci --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel=error

# An archive, because npm links to a folder, and the SDK would then load a second @pulumi/pulumi.
$(NODE_SDK): sdk/nodejs $(NODE_TOOLS)
	$(call say,Compiling the TypeScript SDK)
	node_modules/.bin/tsc --project sdk/nodejs --outDir sdk/nodejs/package --sourceMap false --declarationMap false
	cp sdk/nodejs/package.json sdk/nodejs/README.md sdk/nodejs/package
	tar -czf $@ -C sdk/nodejs package

sdk/nodejs-installed: $(NODE_SDK)
	@rm -rf $@ && mkdir -p $@/pulumi-awsmux
	tar -xzf $< -C $@/pulumi-awsmux --strip-components 1

# The two Go builds share most packages, and side by side each would compile them.
ifneq ($(filter tools,$(MAKECMDGOALS)),)
sdk-gen: | pulumi
endif

need-rust:
	$(call need,cargo --version,Rust (cargo is not on PATH))
	$(call need,$(CC) --version,a C compiler ($(CC) is not on PATH))

need-go:
	$(call need,go version,Go (go is not on PATH))

need-node:
	$(call need,node -e 'process.exit(+(parseInt(process.versions.node) < 20))',Node 20 or later)
	$(call need,npm --version,npm (npm is not on PATH))

need-python:
	$(call need,$(PYTHON) -c 'import sys; sys.exit(sys.hexversion < 0x030B0000)',Python 3.11 or later (set PYTHON to choose one))
	$(call need,$(PYTHON) -c 'import ensurepip',Python's venv module (python3-venv on Debian))
