"""Every figure in docs/benchmarks.md. `make bench` runs them and rewrites the page."""
