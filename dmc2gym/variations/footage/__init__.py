"""From the files that a user has, or from none, to frames in memory."""
