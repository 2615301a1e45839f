"""The registers, and the state machines that decide what the core does next."""
