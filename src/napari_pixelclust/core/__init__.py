"""What every layer shares: kernels, threads, progress, errors and value types."""
