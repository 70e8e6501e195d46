"""Raw curves made ready: smoothing, the schedule and direction."""
