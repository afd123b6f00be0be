"""Plumbing that every layer uses: array types, checks on values, errors, files and extras."""
