"""What every step works with: a run's jobs, its pinned policies and its writer."""
