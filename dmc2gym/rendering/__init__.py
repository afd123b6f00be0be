"""Pictures of a simulator's envs."""
