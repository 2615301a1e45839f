"""What the models and the hardware agree on: the configuration, number formats and registers."""
