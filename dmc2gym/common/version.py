"""The release's number."""

VERSION = "1.0.0.dev0"
