"""The faces: classic Gym, Gymnasium, vector and DI-engine's, each thin over the engine."""
