"""Each object's current results and health, and the history of its findings."""
