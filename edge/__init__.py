"""The sled's program: dive loop, dive store, uplink and model updates."""
