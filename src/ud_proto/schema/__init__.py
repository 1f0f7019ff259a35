"""Base and standard definitions, the compiler, and the rules for changing the schema."""
