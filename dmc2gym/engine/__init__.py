"""The rules that every face shares: actions, observations, frame skip and episode ends."""
