"""A batch of several tasks: an ordinary engine for each, under one clock and one native step."""
