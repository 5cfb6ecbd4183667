"""`make bench`: Tickwire beside its peers. docs/benchmarks.md gives the method."""
