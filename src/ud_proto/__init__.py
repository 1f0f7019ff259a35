"""The sans-IO core of Universal Directory: every rule, and no IO."""
