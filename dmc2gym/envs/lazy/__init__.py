"""`DMC2GymEnv`, the env in DI-engine's shape, with DI-engine's own options."""
