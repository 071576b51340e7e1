"""The scene loop, the decoder chain and the scheduler."""
