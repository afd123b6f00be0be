"""The suite's tasks: a catalogue of their names and sizes, and one kernel module a domain."""
