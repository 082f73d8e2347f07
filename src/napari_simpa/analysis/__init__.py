"""Everything after the sampler, for both models and for imported tables."""
