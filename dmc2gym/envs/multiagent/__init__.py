"""One body, divided among cooperating agents."""
