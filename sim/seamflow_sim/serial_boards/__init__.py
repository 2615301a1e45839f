"""The host's side of the two boards that have a serial link, and their simulation."""
