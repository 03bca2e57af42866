"""The Celery tasks, and the messages that wake workers."""
