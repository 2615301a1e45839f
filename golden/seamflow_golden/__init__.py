"""The configuration, and the models that the hardware is checked against."""
