"""From queries to hits: the prefilter, ranking and evidence. Start at `engine`."""
