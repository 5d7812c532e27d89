"""Learning a property from descriptors, with honest scores, intervals and a domain."""
