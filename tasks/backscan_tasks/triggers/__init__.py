"""What opens runs for workers: the schedule, and requests."""
