"""What every callback shares. It imports no framework.

A `Supervisor` keeps the job's `History`, has a `Judge` put it to the stop policy, looks for requests in a `Mailbox`,
and brings all the `Ranks` to one `Order`. An adapter only translates its trainer's hooks, and saves.
"""
