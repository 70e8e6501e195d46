"""A run's plan and schedule, from its configs."""
