"""SimVP and TAU."""
