"""Simulation, synthesis and the tools behind them."""
