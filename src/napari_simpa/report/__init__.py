"""Pictures, trial runs and the report: what is made from a whole run."""
