"""`make soak`: the replicated platform under load for a long time. docs/drills.md says what it checks."""
