"""From records to a profile of aggregates, and from a scenario to the inputs of a run."""
