"""The domain's history: what each node did, the directory as it was, and taking changes back."""
