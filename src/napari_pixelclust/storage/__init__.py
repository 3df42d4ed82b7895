"""Atomic writes, and the versioned JSON in which users' work is stored."""
