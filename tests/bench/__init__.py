"""The demo and the benchmarks. `make demo` and `make bench` run them."""
