"""Recording episodes as mp4 files."""
