"""What every driver shares: the clock, the bounds on callers, and memory tuning."""
