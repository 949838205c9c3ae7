"""What tests and benchmarks share: machines, a scripted model, and real servers."""
