"""Memory In Memory (Wang et al., 2019, arXiv 1811.07490)."""
