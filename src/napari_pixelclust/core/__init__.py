"""What every layer shares: errors, limits, options, notes, progress and value types."""
