"""The options of an env: their types, their checks, and the presets of published agents."""
