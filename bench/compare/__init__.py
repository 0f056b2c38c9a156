"""The driver of scripts/compare: times padfuse beside other libraries. See docs/benchmarking.md."""
