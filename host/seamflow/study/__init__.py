"""How many bits are needed: fixed against float (`comparison`), and accuracy against cost (`sweep`)."""
