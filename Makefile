.PHONY: demo test setup lint bench bench-calendar properties crds tools

demo: setup
	scripts/demo

test: tools
	scripts/test

# Puts `multios` on PATH, as a link to this checkout's build.
setup: tools
	cargo build --locked
	scripts/link

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	git grep --untracked -lzE '^#(!.*[/ ](ba)?sh$$| shellcheck shell=)' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck -x

bench: tools
	cargo build --locked --release
	bench/run

bench-calendar: tools
	cargo bench --locked --bench calendar

# The scheduler's property test, with many more cases than `make test` has time for.
properties:
	PROPTEST_CASES=3000 cargo test --locked --lib no_plan_breaks

crds:
	cargo run -- crds --output crds

tools:
	scripts/setup
