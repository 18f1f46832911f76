"""The prober, its vantage points and the load generator."""
