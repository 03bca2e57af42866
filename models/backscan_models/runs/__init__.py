"""What the database holds about runs: their jobs, steps, requests and plans."""
