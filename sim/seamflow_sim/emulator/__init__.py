"""The Ethernet system in Verilator, for those who have no board."""
