"""What an API server accepts and stores, worked out without one."""
