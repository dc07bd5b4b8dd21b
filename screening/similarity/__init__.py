"""How alike two lines are. Start at `method`, the protocol that the default and the published methods follow."""
