"""What feeds the engine from memory during a pass, and takes its results away."""
