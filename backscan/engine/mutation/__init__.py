"""Works out what mutating policies would change. Nothing here writes to a cluster."""
