"""Pin and clock constraints of the board designs."""
