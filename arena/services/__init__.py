"""Use cases. One that takes a `Transaction` leaves the commit to its caller."""
