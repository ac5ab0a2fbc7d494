.PHONY: up test test-agents test-model lint bench dist fuzz

# Runs Proxium. Flags go in ARGS, as in: make up ARGS="--listen 127.0.0.1:9000"
up:
	@scripts/install.sh compiler postgres
	cargo run --profile quick --locked -- up $(ARGS)

test:
	@scripts/install.sh compiler postgres pgbouncer chromium
	cargo test --workspace --locked

# Runs the real Claude Code, Codex and opencode through the gateway, against the simulator;
# and the compose file's services as plain processes.
test-agents:
	@scripts/install.sh compiler postgres chromium agents deploy
	cargo test --workspace --locked --test agents -- --test-threads 2

# Runs the gateway in front of a real model server, llama.cpp.
test-model:
	@scripts/install.sh compiler postgres
	cargo build --workspace --locked
	scripts/test-model.sh target/debug/proxium

lint:
	@scripts/install.sh compiler linters deploy
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- --deny warnings
	@# --all-targets leaves these two out, even if they are named beside it.
	cargo clippy --workspace --test agents --bench peers --locked -- --deny warnings
	scripts/check-layers.sh
	PATH="$$PATH:target/deny/bin" cargo-deny --locked check licenses sources bans
	shellcheck .ci/run scripts/*.sh packaging/npm/*.sh deploy/*.sh
	target/linters/bin/ruff check --no-cache --extend-select ANN001,ANN201 services scripts
	deploy/check.sh
	web/node_modules/.bin/tsc --project web

bench:
	@scripts/install.sh compiler postgres peers
	cargo bench --workspace --locked --bench request --bench reading --bench control --bench tenants --bench hostile --bench held --bench eager --bench laptop
	scripts/bench-peers.sh

# Builds an archive and an npm package in target/packages, for this machine's kind of system.
dist:
	@scripts/install.sh compiler
	scripts/dist.sh

# Fuzzes each parser for SECONDS (default 60).
fuzz:
	scripts/fuzz.sh $(or $(SECONDS),60)
