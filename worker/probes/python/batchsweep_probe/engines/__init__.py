"""A subclass of `engine.Engine` for each way to run a model."""
