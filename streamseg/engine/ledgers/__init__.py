"""The ledgers, which number each boundary, give it one verdict and label what it closes."""
